"""An item's index: the most that it may plausibly be worth, given how long there is to profit from finding out."""

import math

from ennui.policies.auto.constants import CAUTION, FORGETTING, OPTIMISM, SKEW, SLOT_HORIZON, TRIAL_CLICKS
from ennui.policies.auto.delay import catch_up, still_awaited
from ennui.policies.auto.estimate import estimate_rate, estimate_signed
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import Record
from ennui.policies.auto.wear import score_curves
from ennui.policies.auto.windows import mark, overrule

LEAST_HORIZON = 20_000.0  # a slot that has just begun will go on for a while
BLIND_TRIAL = 20.0  # the length of a first try until a reward has shown their scale
WINDOW_CLICKS = 2.0  # the shortest window should hold about this many


@inner
def settle(slot: Record, history: Record) -> None:
    """Turn the exposure whose clicks should have arrived into evidence."""
    catch_up(slot, history)
    exposure = max(history.exposure - still_awaited(slot, history.pending) - history.settled, 0.0)
    if slot.rewards == 0 or (exposure < 1e-6 and history.new_reward == 0):
        return
    if not slot.signed:
        memory = math.exp(-FORGETTING * history.fading * exposure)
        score_curves(slot, history, exposure, history.new_reward, memory)
    history.settled += exposure
    history.reward += history.new_reward
    history.new_reward = 0.0
    unmarked = history.settled - (history.mark_exposure[history.marks - 1] if history.marks else 0.0)
    strength = slot.spread**2 if slot.signed else history.mean
    if unmarked >= 1 and unmarked * strength >= WINDOW_CLICKS * slot.noise:
        mark(history)


@inner
def assess(slot: Record, history: Record, surveying: bool) -> None:
    settle(slot, history)
    brevity = estimate_signed(slot, history, surveying) if slot.signed else estimate_rate(slot, history, surveying)
    horizon = 1 / (brevity + 1 / (SLOT_HORIZON * (slot.clock + LEAST_HORIZON)))
    bonus = slot.boldness * history.deviation * math.sqrt(OPTIMISM * math.log1p(horizon / history.evidence))
    history.index = history.mean + bonus + (0.0 if slot.signed else SKEW * bonus * bonus / history.mean)
    overrule(slot, history)
    history.assessed_exposure = history.exposure
    history.in_flight = max(history.exposure - history.settled, 0.0) + history.unconfirmed
    history.owed = trial(slot) - history.exposure - history.unconfirmed


@inner
def trial(slot: Record) -> float:
    """The exposure that an item gets on its first try, whatever happens."""
    if slot.rewards == 0:
        return BLIND_TRIAL
    length: float = TRIAL_CLICKS * slot.noise / (slot.spread**2 * 4 if slot.signed else slot.fresh.index)
    return min(length, 50 * BLIND_TRIAL)


@inner
def priority(slot: Record, history: Record, added: float) -> float:
    """The index, less the optimism that exposure in flight is already testing. So a burst spreads over candidates."""
    growth = 1 + (history.in_flight + added) / history.evidence
    value: float = history.mean + (history.index - history.mean) / math.sqrt(growth)
    value -= CAUTION * history.deviation * math.log(growth)
    if history.owed > added:
        value = max(value, slot.fresh.index + 1e-3 * slot.fresh.deviation)
        if history.revived:
            return math.inf
    return value
