"""The posterior of one item's rate.

    rate = level × wear × Π weight(condition)        clicks in a bucket ~ Poisson(rate × impressions × share arrived)

- `level` is the item's own, drawn from a prior that its description sets (priors.py).
- `wear` is `floor + (1 − floor) · 2^(−x / life)`, where x is the item's use or its age (wear.py), unless the rate has
  changed all at once (changes.py).
- The conditions are position, repeat, an earlier click and silence; the context; and how the item suits the page and
  the reader (exposure.py, weights.py).

Under a gamma prior each curve and each change has a closed form, and the posterior is their average. The level is then
worked out again on a grid, under the shape that the slot's items really have. population.py fits all that the items
share. It is void where items affect one another, or where a rate depends on something that no condition records.
"""

import math
from typing import Final

from ennui.compiled import inner
from ennui.evidence.fast_math import exp, log
from ennui.evidence.levels import fit_log_level
from ennui.policies.auto.changes import CLICKS, LEAST_CLICKS, score_changes
from ennui.policies.auto.state import CURVES, HEALING, LIVES, POINTS, SHAPE_CELLS, Belief, Model, Posterior
from ennui.policies.auto.wear import INTACT, SPEEDS, score_curves

LOWEST_CELL: Final = -4.5  # of the prior's shape, in deviations
CELL_WIDTH: Final = 0.2


@inner
def shape_cell(deviations: float) -> tuple[int, float]:
    """The cell below, and how far it is to the next."""
    place = min(max((deviations - LOWEST_CELL) / CELL_WIDTH, 0.0), SHAPE_CELLS - 1.001)
    return int(place), place - int(place)


@inner
def weigh_levels(model: Model, item: Posterior, centre: float, spread: float, clicks: float, exposure: float) -> None:
    """Set the level's posterior on a grid that covers it."""
    log_level, log_variance = fit_log_level(centre, spread, clicks, exposure)
    width = 8.5 * math.sqrt(log_variance) / POINTS
    lowest = min(log_level - width * POINTS * 0.42, log(model.limit + model.offset) - width * (POINTS - 1))
    for point in range(POINTS):
        item.levels[point] = exp(lowest + width * point)
        item.deviations[point] = (lowest + width * point - centre) / spread
        item.mass[point] = clicks * (lowest + width * point) - exposure * item.levels[point]
    best, total, first, second = -math.inf, 0.0, 0.0, 0.0
    for point in range(POINTS):
        cell, beyond = shape_cell(item.deviations[point])
        item.mass[point] += model.log_shape[cell] * (1 - beyond) + model.log_shape[cell + 1] * beyond
        best = max(best, item.mass[point])
    for point in range(POINTS):
        item.mass[point] = exp(item.mass[point] - best)
        total += item.mass[point]
    for point in range(POINTS):
        item.mass[point] /= total
        first += item.mass[point] * item.levels[point]
        second += item.mass[point] * item.levels[point] ** 2
    item.level, item.level_variance = first, max(second / first**2 - 1, width**2 / 12)


@inner
def _set_gamma_prior(item: Posterior, centre: float, spread: float) -> None:
    """A gamma's tail is too light, so above the mean it takes the log-normal's slope at the item's own rate."""
    clicks = exposure = 0.0
    for place in range(item.count):
        clicks += item.weight[place] * item.clicks[place]
        exposure += item.weight[place] * item.exposure[place]
    item.shape, mean = 1 / spread**2, exp(centre + spread**2 / 2)
    item.weighted_clicks = max(clicks, -item.shape / 2)
    above = max((item.shape + item.weighted_clicks) / (item.shape + exposure * mean), 1.0)
    item.rate = item.shape / mean * (1 + log(above)) / above


@inner
def _average_curves(model: Model, item: Posterior) -> tuple[float, float]:
    """Returns the level's mean, and the prior odds of the curves that have left the item intact."""
    total = level = wearing = ageing = intact = most = 0.0
    shape, floor, item.curve = item.shape + item.weighted_clicks, model.constants.floor, 0
    for curve in range(CURVES):
        odds = item.likelihood[curve] * model.curve_prior[curve]
        total += odds
        level += odds * shape / (item.rate + item.worn[curve])
        intact += model.curve_prior[curve] * (item.left[curve] > INTACT)
        # Averaged as roots, so that a faint chance of quick wear does not cut a long horizon short.
        speed = odds * math.sqrt(SPEEDS[curve] * max(1 - floor / item.left[curve], 0.0))
        wearing, ageing = wearing + speed * (curve < LIVES), ageing + speed * (curve >= LIVES)
    if last_change(item):
        for curve in range(CURVES):
            if item.likelihood[curve] * model.curve_prior[curve] > most and item.left[curve] <= INTACT:
                item.curve, most = curve, item.likelihood[curve] * model.curve_prior[curve]
    item.curve_odds, item.wearing, item.ageing = total, (wearing / total) ** 2, (ageing / total) ** 2
    return level / total, intact


@inner
def last_change(item: Posterior) -> int:
    """The last place that has odds of a change; 0 if none has."""
    return item.count if item.total_clicks >= LEAST_CLICKS * item.shape else 0


@inner
def estimate(model: Model, belief: Belief, item: Posterior) -> None:
    """Set the belief's mean and deviation from the item's counts, and leave the posterior's parts in `item`."""
    centre, spread, change_shape = model.centre + belief.shift, model.spread * exp(belief.widening), model.change_shape
    if belief.prior_rate > 0:
        centre, spread = log(belief.prior_rate) - 0.5 / change_shape, 1 / math.sqrt(change_shape)
    _set_gamma_prior(item, centre, spread)
    item.scale = score_curves(model.constants.floor, item)
    level, intact = _average_curves(model, item)
    shape = item.shape + item.weighted_clicks
    exposure = max(shape / level - item.rate, 0.0)
    weigh_levels(model, item, centre, spread, item.weighted_clicks, exposure)
    is_sample = belief.prior_rate == 0 and belief.exposure > belief.in_flight  # of the slot's prior
    belief.level_clicks, belief.level_exposure = item.weighted_clicks, exposure * is_sample
    if last_change(item):
        score_changes(model, item, intact)

    total, first, shape = item.curve_odds, 0.0, shape * item.level / level
    for curve in range(CURVES):
        level = shape / (item.rate + item.worn[curve])
        item.began[curve] = level * item.likelihood[curve] * model.curve_prior[curve] / item.curve_odds
        item.worn[curve] = level * item.left[curve]  # now the rate that it leaves
        first += item.likelihood[curve] * model.curve_prior[curve] * item.worn[curve]
    for change in range(3):
        for place in range(1, last_change(item) + 1):
            total += item.odds[change, place]
            first += item.odds[change, place] * item.rate_after[change, place]
    mean, between, upward = first / total, 0.0, 0.0
    for curve in range(CURVES):
        square = item.likelihood[curve] * model.curve_prior[curve] * (item.worn[curve] - mean) ** 2
        between, upward = between + square, upward + 2 * square * (item.worn[curve] > mean)
    for change in range(3):
        for place in range(1, last_change(item) + 1):
            odds, rate = item.odds[change, place], item.rate_after[change, place]
            clicks_after = max(item.before[CLICKS, item.count] - item.before[CLICKS, place], 0.0)
            within = rate**2 / (change_shape + clicks_after) * (change != HEALING)
            between += odds * ((rate - mean) ** 2 + within)
    item.total_odds, item.upward_variance = total, upward / total / mean**2
    belief.mean, belief.deviation = mean, math.sqrt(mean**2 * item.level_variance + between / total)
