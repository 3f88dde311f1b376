"""What is learned across items. A survey visits every history in turn, a few events apart, and then sets the priors."""

import math

from ennui.policies.auto.constants import PROMISE, SIGNED_PROMISE, SKEW, SPREAD, SPREAD_WEIGHT
from ennui.policies.auto.delay import fit_delay, still_awaited
from ennui.policies.auto.index import assess
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import DELAY_BINS, Record
from ennui.policies.auto.wear import fit_curves
from ennui.policies.auto.weights import CLICKED_EXPONENT, POSITION_EXPONENT, REPEAT_EXPONENT, fit_weights

FEW_REWARDS = 20  # until then, the slot's plain average is the prior
LONGEST_MEMORY = 2e7  # in exposure
TINY = 1e-30


@inner
def fit_slot(slot: Record) -> None:
    """Refit what belongs to the audience: the delay, the noise, the weights and the recent earnings."""
    if slot.rewards == 0:
        return
    fit_delay(slot)
    awaited = still_awaited(slot, slot.pending)
    served = slot.clock - slot.ticked_at
    arrived = max(slot.awaited + served - awaited, 0.0)
    settling = arrived / (slot.awaited + served + TINY)
    slot.awaited += served - arrived
    slot.ticked_at = slot.clock
    slot.earned_exposure += arrived
    memory = math.exp(-2 * arrived / min(slot.clock + 1, LONGEST_MEMORY))
    slot.earned *= memory * memory
    slot.earned_exposure *= memory * memory
    for span in range(DELAY_BINS):
        slot.delay_counts[span] *= memory

    settled = max(slot.clock - slot.awaited, 1.0)
    unexplained = max(slot.squares - max(slot.explained, 0.0), slot.squares * (0.01 + 1 / slot.rewards))
    slot.noise = max(unexplained / (settled if slot.signed else slot.reward), TINY)
    if slot.rewards <= FEW_REWARDS:
        if slot.signed:
            slot.centre, slot.spread = slot.reward / settled, math.sqrt(slot.noise) / 2
        else:
            slot.centre = math.log(max(slot.reward / settled, TINY)) - slot.spread**2 / 2
    if not slot.signed:
        fit_weights(slot.positions, POSITION_EXPONENT, slot.noise, settling, memory)
        fit_weights(slot.repeats, REPEAT_EXPONENT, slot.noise, settling, memory)
        fit_weights(slot.clicked, CLICKED_EXPONENT, slot.noise, settling, memory)


@inner
def finish_survey(slot: Record) -> None:
    if slot.rewards > FEW_REWARDS:
        unit = math.sqrt(slot.noise) if slot.signed else 1.0
        guess = unit / 3 if slot.signed else SPREAD
        variance = slot.spread**2
        slot.centre += min(max(slot.centre_score / (slot.centre_weight + 0.5), -unit / 2), unit / 2)
        step = (slot.spread_score + SPREAD_WEIGHT * (guess**2 - variance)) / (slot.spread_weight + SPREAD_WEIGHT)
        spread = math.sqrt(variance + min(max(step / 2, -variance / 3), variance / 2))
        slot.spread = max(spread, unit / 50) if slot.signed else min(max(spread, 0.05), 1.5)
        slot.hazard = (slot.falls + 0.1) / (slot.at_risk + 1e5)
        fit_curves(slot)
    slot.centre_score = slot.centre_weight = slot.spread_score = slot.spread_weight = slot.falls = slot.at_risk = 0.0


@inner
def price_fresh_items(slot: Record) -> None:
    """Set an untried item's index. If the prior promises far more than trying items has earned, rein optimism in."""
    fresh = slot.fresh
    fresh.born = fresh.shown_at = slot.clock
    slot.boldness = 1.0
    assess(slot, fresh, bool(0))
    if slot.rewards > FEW_REWARDS and slot.earned_exposure > 0:
        earned = slot.earned / slot.earned_exposure
        if slot.signed:
            room = earned + SIGNED_PROMISE * math.sqrt(slot.noise) / (slot.clock + 1) ** (1 / 3) - fresh.mean
            slot.boldness = min(max(room / (fresh.index - fresh.mean + TINY), 0.2), 1.0)
        else:
            room = earned * (1 + PROMISE / (slot.reward / slot.noise) ** (1 / 3)) / fresh.mean - 1
            allowed = math.sqrt(1 + 4 * SKEW * max(room, 0.0)) - 1
            wanted = math.sqrt(1 + 4 * SKEW * (fresh.index / fresh.mean - 1)) - 1
            slot.boldness = min(max(allowed / (wanted + TINY), 0.2), 1.0)
        assess(slot, fresh, bool(0))
