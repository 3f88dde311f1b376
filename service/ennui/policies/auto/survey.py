"""What is learned across items. A survey visits every history in turn, a few events apart, and then sets the priors."""

import math

from ennui.policies.auto.constants import LEAST_PROMISE, MOST_LIFT, PROMISE, SIGNED_PROMISE, SKEW, SPREAD, SPREAD_WEIGHT
from ennui.policies.auto.delay import fit_delay, still_awaited
from ennui.policies.auto.index import FEW_REWARDS, assess
from ennui.policies.auto.kernel import as_bool, inner
from ennui.policies.auto.layout import Record
from ennui.policies.auto.tide import fit_tide
from ennui.policies.auto.wear import fit_curves
from ennui.policies.auto.weights import POSITION_EXPONENT, REPEAT_EXPONENT, fit_clicked, fit_weights

LONGEST_MEMORY = 2e7  # in exposure
TINY = 1e-30


@inner
def fit_slot(slot: Record) -> None:
    """Refit what belongs to the audience: the delay, the noise, the weights and the recent earnings."""
    if slot.rewards == 0:
        return
    served = slot.exposure - slot.ticked_at
    fit_delay(slot.delay, slot.now - slot.began_at, math.exp(-2 * served / min(slot.exposure + 1, LONGEST_MEMORY)))
    awaited = still_awaited(slot.delay, slot.waiting, slot.now)
    arrived = max(slot.awaited + served - awaited, 0.0)
    settling = arrived / (slot.awaited + served + TINY)
    slot.awaited += served - arrived
    slot.ticked_at = slot.exposure
    slot.earned_exposure += arrived
    memory = math.exp(-2 * arrived / min(slot.exposure + 1, LONGEST_MEMORY))
    # With signed rewards the earnings set the threshold, so they are kept steadier.
    recency = memory**0.1 if slot.signed else memory * memory
    slot.earned *= recency
    slot.trying *= recency
    slot.earned_exposure *= recency

    settled = max(slot.exposure - slot.awaited, 1.0)
    explained = slot.reward**2 / settled if slot.signed else slot.explained
    unexplained = max(slot.squares - explained, slot.squares * (0.01 + 1 / slot.rewards))
    slot.noise = max(unexplained / (settled if slot.signed else slot.sampled), TINY)
    if slot.rewards <= FEW_REWARDS:
        if slot.signed:
            slot.centre, slot.spread = slot.reward / settled, math.sqrt(slot.noise) / 2
        else:
            slot.centre = math.log(max(slot.reward / settled, TINY)) - slot.spread**2 / 2
    if not slot.signed:
        if slot.rewards > FEW_REWARDS:
            fit_tide(slot, served)
        fit_weights(slot.positions, POSITION_EXPONENT, slot.noise, settling, memory**1.5)
        fit_weights(slot.repeats, REPEAT_EXPONENT, slot.noise, settling, memory**1.5)
        fit_clicked(slot.clicked, slot.noise, settling, memory)


@inner
def finish_survey(slot: Record) -> None:
    if slot.rewards > FEW_REWARDS:
        unit = math.sqrt(slot.noise) if slot.signed else 1.0
        guess = unit / 3 if slot.signed else SPREAD
        variance = slot.spread**2
        slot.centre += min(max(slot.centre_score / (slot.centre_weight + 0.5), -unit / 2), unit / 2)
        if not slot.signed:
            slot.centre = min(max(slot.centre, math.log(slot.largest) - 25), math.log(slot.largest) + 1)
        step = (slot.spread_score + SPREAD_WEIGHT * (guess**2 - variance)) / (slot.spread_weight + SPREAD_WEIGHT)
        spread = math.sqrt(variance + min(max(step / 2, -variance / 3), variance / 2))
        slot.spread = max(spread, unit / 50) if slot.signed else min(max(spread, 0.05), 1.5)
        slot.hazard = (slot.falls + 0.1) / (slot.at_risk + 1e5)
        slot.ignorance = math.sqrt(SPREAD_WEIGHT / (slot.spread_weight + SPREAD_WEIGHT))
        fit_curves(slot)
    slot.centre_score = slot.centre_weight = slot.spread_score = slot.spread_weight = slot.falls = slot.at_risk = 0.0


@inner
def bonus_for(slot: Record, index: float) -> float:
    """The optimism, before skew, that would give an untried item this index."""
    room: float = max(index - slot.fresh.mean, TINY)
    return room if slot.signed else math.sqrt(1 + 4 * SKEW * room / slot.fresh.mean) - 1


@inner
def price_fresh_items(slot: Record) -> None:
    """Set an untried item's index. It should be near what trying items has earned, and optimism is bent that way."""
    fresh = slot.fresh
    fresh.born = fresh.shown_at = slot.clock
    slot.boldness = 1.0
    assess(slot, fresh, as_bool(False))
    if slot.rewards <= FEW_REWARDS or slot.earned_exposure <= 0:
        return
    earned, bonus = slot.earned / slot.earned_exposure, bonus_for(slot, fresh.index) + TINY
    if slot.signed:
        rarity = min(max((earned - fresh.mean) / slot.spread, 1.0), 4.0)  # rarer finds leave more room above them
        most = earned + SIGNED_PROMISE * rarity**1.7 * math.sqrt(slot.noise) / (slot.clock + 1) ** (1 / 3)
        slot.boldness = min(max(bonus_for(slot, most) / bonus, 0.2), 1.0)
    else:
        most = earned * (1 + PROMISE / (slot.reward / slot.noise) ** (1 / 3))
        excess = 1 - min(max(bonus_for(slot, most) / bonus, 0.2), 1.0)
        shortfall = min(max(bonus_for(slot, LEAST_PROMISE * earned) / bonus - 1, 0.0), MOST_LIFT)
        slot.boldness += shortfall - excess * min(slot.trying / (slot.earned_exposure + slot.awaited), 1.0)
    assess(slot, fresh, as_bool(False))
