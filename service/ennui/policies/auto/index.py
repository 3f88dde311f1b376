"""An item's index: the most that it may plausibly be worth, given how long there is to profit from finding out."""

import math

from ennui.policies.auto.conditions import absorb_conditions, restate
from ennui.policies.auto.constants import (
    CAUTION,
    FORGETTING,
    HUMILITY,
    LEAST_HORIZON,
    OPTIMISM,
    OPTIMISM_GROWTH,
    SKEW,
    SLOT_HORIZON,
    TRIAL_CLICKS,
)
from ennui.policies.auto.delay import INSTANT, still_awaited
from ennui.policies.auto.estimate import estimate_rate, estimate_signed
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import Record
from ennui.policies.auto.recovery import judge_retest
from ennui.policies.auto.tide import read_tide
from ennui.policies.auto.wear import score_curves
from ennui.policies.auto.windows import mark, overrule

FEW_REWARDS = 20  # until then, the slot's plain average is the prior
BLIND_TRIAL = 20.0  # the length of a first try until a reward has shown their scale
LONGEST_TRIAL = 1000.0
LARGEST_STAKE = 150.0  # a deviation is given up for each time this much is in flight, per unit of evidence
WINDOW_CLICKS = 2.0  # the shortest window should hold about this many


@inner
def fade_unconfirmed(slot: Record, history: Record) -> None:
    if history.unconfirmed > 0:
        history.unconfirmed *= math.exp((history.stamp - slot.now) / slot.delay.mean)
    history.stamp = slot.now


@inner
def settle(slot: Record, history: Record) -> None:
    """Turn the exposure whose clicks should have arrived into evidence."""
    fade_unconfirmed(slot, history)
    if slot.rewards == 0:
        return
    if not slot.signed:
        restate(slot, history)
    # A reward that comes at once shows that the other answers of this instant are on their way in.
    now = slot.now + (2 * INSTANT if history.answered_at == slot.now else 0.0)
    exposure = max(history.exposure - still_awaited(slot.delay, history.waiting, now) - history.settled, 0.0)
    if exposure < 1e-6 and history.new_reward == 0:
        return
    unmarked = history.settled - (history.mark_exposure[history.marks - 1] if history.marks else 0.0)
    strength = slot.spread**2 if slot.signed else max(history.mean, slot.fresh.mean)
    if unmarked >= 1 and unmarked * strength >= WINDOW_CLICKS * slot.noise and history.settled_at < slot.now:
        mark(history)
    if not slot.signed:
        read_tide(slot, history, exposure)
        absorb_conditions(history, exposure)
        memory = math.exp(-FORGETTING * history.fading * exposure)
        score_curves(slot, history, exposure, history.new_reward, memory)
    history.settled += exposure
    history.reward += history.new_reward
    history.new_reward, history.settled_at = 0.0, slot.now


@inner
def assess(slot: Record, history: Record, surveying: bool) -> None:
    settle(slot, history)
    needed = judge_retest(slot, history) if history.retesting else 0.0
    brevity = estimate_signed(slot, history, surveying) if slot.signed else estimate_rate(slot, history, surveying)
    horizon = 1 / (brevity + 1 / (SLOT_HORIZON * (slot.clock + LEAST_HORIZON)))
    reach = math.log1p(horizon / history.evidence)
    deviations = math.sqrt(reach * (OPTIMISM + OPTIMISM_GROWTH * reach))
    bonus = slot.boldness * (1 + HUMILITY * slot.ignorance) * deviations * history.deviation
    history.index = history.mean + bonus + (0.0 if slot.signed else SKEW * bonus * bonus / history.mean)
    overrule(slot, history)
    history.assessed_exposure = history.exposure
    history.in_flight = max(history.exposure - history.settled, 0.0) + history.unconfirmed
    history.owed = max(trial(slot), history.least_trial) - history.exposure - history.unconfirmed
    if history.retesting:
        history.owed = needed - history.in_flight
    elif history.owed <= 0:
        history.revived = 0


@inner
def trial(slot: Record) -> float:
    """The exposure that an item gets on its first try, whatever happens."""
    if slot.rewards == 0:
        return BLIND_TRIAL
    length: float = TRIAL_CLICKS * slot.noise / (slot.spread**2 * 8 if slot.signed else slot.fresh.index)
    return min(length, LONGEST_TRIAL)


@inner
def priority(slot: Record, history: Record, added: float) -> float:
    """The index, less the optimism that exposure in flight is already testing. So a burst spreads over candidates."""
    growth = 1 + (history.in_flight + added) / history.evidence
    value = history.mean + (history.index - history.mean) / math.sqrt(growth)
    value -= history.deviation * (CAUTION * math.log(growth) + (growth - 1) / LARGEST_STAKE)
    if history.owed > added:
        value = max(value, slot.fresh.index + 1e-3 * slot.fresh.deviation)
        if history.retesting:
            value = max(value, history.peak)
        if history.revived:
            return math.inf
    return float(value)
