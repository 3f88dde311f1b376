"""An item's present rate, from its own history and from what the slot's other items have shown.

Both estimates set the history's `mean`, `deviation` and `evidence`, and return how long what is learned about the item
stays useful, as an inverse. With `surveying`, they also count the item towards the slot's priors.
"""

import math

from ennui.policies.auto.constants import (
    AGE_HORIZON,
    FALL_DEPTH,
    FALL_HORIZON,
    PRIOR_MEMORY,
    WEAR_FLOOR,
    WEAR_HORIZON,
)
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CURVES, LIVES, Record
from ennui.policies.auto.wear import INTACT, SPEEDS, support_curves, trace_curves


@inner
def count_towards_prior(slot: Record, offset: float, variance: float) -> None:
    """Add a Newton step's terms for the centre and spread. The items tried last tell most about the next one."""
    known = max(1 - variance / slot.spread**2, 0.0)
    memory = 1 - known / PRIOR_MEMORY
    slot.centre_score = slot.centre_score * memory + offset
    slot.centre_weight = slot.centre_weight * memory + known
    slot.spread_score = slot.spread_score * memory + offset * offset + variance - slot.spread**2
    slot.spread_weight = slot.spread_weight * memory + known * known


@inner
def estimate_signed(slot: Record, history: Record, surveying: bool) -> float:
    """Rewards that can be negative: a normal prior, and only the windows to notice wear."""
    prior = slot.noise / slot.spread**2
    history.evidence = prior + history.settled
    history.mean = (prior * slot.centre + history.reward) / history.evidence
    history.deviation = math.sqrt(slot.noise / history.evidence)
    history.fading = 0.0
    if surveying:
        count_towards_prior(slot, history.mean - slot.centre, history.deviation**2)
    return 0.0


@inner
def fresh_rate(slot: Record, clicks: float, exposure: float) -> float:
    """The mean of a variational fit to a Poisson count under the log-normal prior."""
    precision = 1 / slot.spread**2
    log_rate = slot.centre + 0.5 / precision
    if clicks > 0 and exposure > 0:
        log_rate = max(log_rate, min(math.log(clicks / exposure), log_rate + clicks / precision))
    for _ in range(30):
        expected = exposure * math.exp(log_rate)
        shape = precision + expected
        step = (clicks - expected - precision * (log_rate - 0.5 / shape - slot.centre)) / shape
        log_rate += min(max(step, -2.0), 2.0)
        if abs(step) < 0.02:
            break
    return math.exp(log_rate)


@inner
def estimate_rate(slot: Record, history: Record, surveying: bool) -> float:
    """Clicks and other rewards of one sign: average over the wear curves, and over a sudden fall at each window."""
    per_click = 1 / slot.noise
    clicks, likelihood = history.kept_reward * per_click, slot.likelihood

    # A gamma prior that touches the log-normal one near this item's rate gives each curve a closed form.
    worn = history.worn[0] * history.unworn * per_click
    rate = fresh_rate(slot, clicks, worn)
    prior = 1 / (slot.spread**2 * rate)
    shape = (prior + worn) * rate

    best = -math.inf
    for curve in range(CURVES):
        likelihood[curve] = history.fit[curve] * per_click - shape * math.log(prior + history.worn[curve] * per_click)
        best = max(best, likelihood[curve])
    trace_curves(slot, history.shown, slot.clock - history.born)
    total = first = second = wearing = ageing = start = 0.0
    intact = 0.003  # the chance that the item has not yet worn much, as a fall supposes
    for curve in range(CURVES):
        likelihood[curve] = math.exp(max(likelihood[curve] - best, -200.0))
        odds = likelihood[curve] * slot.curve_prior[curve]
        began = shape / (prior + history.worn[curve] * per_click)
        present = began * slot.curve[curve]
        total += odds
        intact += slot.curve_prior[curve] * (slot.curve[curve] > INTACT)
        start += odds / began
        first += odds * present
        second += odds * present * present
        # Averaged as roots, so that a faint chance of quick wear does not cut a long horizon short.
        speed = odds * math.sqrt(SPEEDS[curve] * max(1 - WEAR_FLOOR / slot.curve[curve], 0.0))
        if curve <= LIVES:
            wearing += speed
        else:
            ageing += speed
    wearing, ageing = (wearing / total) ** 2, (ageing / total) ** 2

    fallen = 0.0
    for window in range(history.marks):
        size = history.settled - history.mark_exposure[window]
        if 4 * slot.slack < size < history.worn[0]:
            span = history.mark_exposure[window] - (history.mark_exposure[window - 1] if window else 0.0)
            evidence = prior + (history.worn[0] - (1 - FALL_DEPTH) * size) * per_click
            fit = (history.reward - history.mark_reward[window]) * per_click * math.log(FALL_DEPTH)
            odds = intact * slot.hazard * span * math.exp(min(fit - shape * math.log(evidence) - best, 200.0))
            present = FALL_DEPTH * shape / evidence
            fallen += odds
            start += odds * evidence / shape
            first += odds * present
            second += odds * present * present
    total += fallen

    history.mean = first / total
    history.deviation = math.sqrt(max(second / total * (1 + 1 / shape) - history.mean**2, 1e-12 * history.mean**2))
    history.evidence = slot.noise * history.mean / history.deviation**2
    history.fading = wearing
    if history.worn[0] > 0:
        history.unworn = min(max((shape * start / total - prior) / (history.worn[0] * per_click), 0.01), 1.0)
    if surveying:
        count_towards_prior(slot, math.log(rate) - 0.5 / shape - slot.centre, 1 / shape)
        if clicks > 0:
            support_curves(slot, fallen / intact, clicks)
        slot.falls += fallen / total
        slot.at_risk += history.settled
    uncertainty = history.deviation / history.mean
    return float((wearing / WEAR_HORIZON + ageing / AGE_HORIZON) / uncertainty + slot.hazard / FALL_HORIZON)
