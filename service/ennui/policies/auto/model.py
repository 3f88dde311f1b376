"""The posterior of one item's rate.

    rate = level × wear × Π weight(condition)        clicks in a bucket ~ Poisson(rate × impressions arrived)

- `level` is the item's own, drawn from the slot's prior for fresh items.
- `wear` is `floor + (1 − floor) · 2^(−x / life)`, where x is impressions or age, or else 1. The slot has odds on each.
- At the start of any bucket, or now, the rate may instead have *fallen* to a share of what it was, or have been
  *renewed*: drawn again around the item's level.

Under a gamma prior each of these hypotheses has a closed form, and the posterior is their average. The level is then
worked out again on a grid, under the shape that the slot's items really have. exposure.py applies the weights.
This is void where items affect one another, or a rate depends on something that no condition records.
"""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, as_int, inner
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.fast_math import LN_2, exp, log
from ennui.policies.auto.state import CURVES, LIVES, SHAPE_CELLS, Belief, Model, Work

FALL, RENEWAL = 0, 1
FLOOR: Final = Constants().floor
LONGEST_WEAR: Final = 22  # half-lives, as powers of two
LONGEST_AGE: Final = 25
SPEEDS: Final = math.log(2) * np.append(0, 2.0 ** (np.arange(LIVES) - np.array([[LONGEST_WEAR], [LONGEST_AGE]])))
INTACT: Final = 0.6  # a curve above this is much like no wear

# WEAR[p, d] is the curve at x / life = 2^(d − LONGEST_AGE + p / PHASES). So all the lives of one x lie side by side.
PHASES, DOUBLINGS = 16, 44
_RATIOS = 2.0 ** (np.arange(DOUBLINGS + LIVES + 3) - LONGEST_AGE + (np.arange(PHASES)[:, None] + 0.5) / PHASES)
WEAR: Final = FLOOR + (1 - FLOOR) * 2.0**-_RATIOS
LOG_WEAR: Final = np.log(WEAR)

LOWEST_CELL, CELL_WIDTH = -4.5, 0.2  # of the prior's shape, in deviations
POINTS: Final = 16


@inner
def _locate(x: float) -> tuple[int, int]:
    place = int(PHASES / LN_2 * log(min(max(x, 1.0), 2.0 ** (DOUBLINGS - 1))))
    return place & PHASES - 1, place >> 4


@inner
def wear(work: Work, place: int, curve: int) -> float:
    if curve == 0:
        return 1.0
    phase, doubling = _locate(work.impressions[place] if curve <= LIVES else work.age[place])
    return float(WEAR[phase, doubling + (curve - 1) % LIVES + (LONGEST_AGE - LONGEST_WEAR) * (curve <= LIVES)])


@inner
def _add_bucket(worn: Floats, fit: Floats, x: float, shift: int, exposure: float, clicks: float) -> None:
    phase, doubling = _locate(x)
    curves, logs = WEAR[phase, doubling + shift :], LOG_WEAR[phase, doubling + shift :]
    for life in range(LIVES):
        worn[life] += exposure * curves[life]
        fit[life] += clicks * logs[life]


@inner
def score_curves(work: Work, shape: float, rate: float) -> tuple[float, float]:
    """Set each curve's worn exposure, and its likelihood as a share of the best. Returns the clicks and that best."""
    worn, fit, clicks = work.worn, work.likelihood, 0.0
    for curve in range(CURVES):
        worn[curve] = fit[curve] = 0.0
    for place in range(work.count):
        exposure, own = work.weight[place] * work.exposure[place], work.weight[place] * work.clicks[place]
        worn[0] += exposure
        clicks += own
        _add_bucket(worn[1:], fit[1:], work.impressions[place], as_int(LONGEST_AGE - LONGEST_WEAR), exposure, own)
        _add_bucket(worn[1 + LIVES :], fit[1 + LIVES :], work.age[place], as_int(0), exposure, own)
    clicks, best = max(clicks, -shape / 2), -math.inf
    for curve in range(CURVES):
        fit[curve] -= (shape + clicks) * log(rate + worn[curve])
    for curve in range(CURVES):
        best = max(best, fit[curve])
    for curve in range(CURVES):
        fit[curve] = exp(fit[curve] - best)
    return clicks, best


@inner
def log_gamma(x: float) -> float:
    """Stirling's series, which is within 0.02 from 0.5 up."""
    return (x - 0.5) * log(x) - x + 0.9189385332 + 1 / (12 * x)


@inner
def hazards(model: Model, work: Work, place: int, worn_share: float) -> tuple[float, float]:
    """The prior odds of a fall and of a renewal between the middles of this bucket and the one before."""
    steps = max(work.age[place] - work.age[place - 1], 0.0)
    fall = model.fall_hazard * (work.impressions[place] - work.impressions[place - 1])
    return fall, min((model.renewal_hazard + model.recovery_hazard * worn_share) * steps, 4.0)


@inner
def _score_change(
    work: Work,
    change: int,
    place: int,
    odds: float,
    past: float,
    shape: float,
    mean: float,
    after: float,
    exposure: float,
) -> None:
    rate = shape / mean + exposure
    work.change_odds[change, place] = odds * exp(past + shape * log(shape / mean) - after * log(rate))
    work.change_rate[change, place] = after / rate
    work.change_variance[change, place] = after / rate**2


@inner
def score_changes(model: Model, work: Work, shape: float, rate: float, curve: int, scale: float, rest: float) -> None:
    """Set the odds of a change at each bucket's start, and the rate after it.

    What came before the change is explained by no wear or by `curve`, whichever fits better. The odds are on the scale
    of the curves' likelihoods, whose logarithm is `scale`. `rest` is the logarithm of the prior odds behind `curve`.
    """
    new_shape, depth, sums = model.constants.change_shape, model.constants.fall_depth, work.before
    clicks = exposure = worn = fit = 0.0
    for place in range(work.count):
        own, own_exposure = work.weight[place] * work.clicks[place], work.weight[place] * work.exposure[place]
        left = wear(work, place, curve)
        clicks, exposure, worn, fit = (
            clicks + own,
            exposure + own_exposure,
            worn + own_exposure * left,
            fit + own * log(left),
        )
        sums[0, place], sums[1, place], sums[2, place], sums[3, place], sums[4, place] = (
            clicks,
            exposure,
            worn,
            fit,
            left,
        )
    scale += log_gamma(max(shape + clicks, shape / 2)) + log_gamma(new_shape)
    for last in range(work.count - 1):
        before, after = max(shape + sums[0, last], shape / 2), max(new_shape + clicks - sums[0, last], new_shape / 2)
        steady = -before * log(rate + sums[1, last])
        wearing = rest + sums[3, last] - before * log(rate + sums[2, last])
        level = before / (rate + (sums[1, last] if steady > wearing else sums[2, last]))
        left = 1.0 if steady > wearing else sums[4, last]
        past = max(steady, wearing) + log_gamma(before) + log_gamma(after) - scale
        fall, renewal = hazards(model, work, last + 1, 1 - left)
        _score_change(
            work, FALL, last + 1, fall, past, new_shape, level * left * depth, after, exposure - sums[1, last]
        )
        _score_change(work, RENEWAL, last + 1, renewal, past, new_shape, level, after, exposure - sums[1, last])


@inner
def weigh_levels(model: Model, work: Work, centre: float, spread: float, clicks: float, exposure: float) -> float:
    """Set the level's posterior on a grid that covers it, and return its mean."""
    precision = 1 / spread**2
    middle = centre if clicks <= 0 else min(math.log(clicks / (exposure + 1e-9)), centre + clicks / precision)
    for _ in range(3):  # Newton's steps towards the mode under a log-normal prior
        expected = exposure * math.exp(middle)
        middle += min(max((clicks - expected - precision * (middle - centre)) / (expected + precision), -2.0), 2.0)
    width = 9 / math.sqrt(exposure * math.exp(middle) + precision) / POINTS
    log_level = min(middle - width * POINTS * 0.4, math.log(model.limit + model.offset) - width * (POINTS - 1))
    for point in range(POINTS):
        work.level[point] = exp(log_level + width * point)
        work.deviations[point] = (log_level + width * point - centre) / spread
        work.mass[point] = clicks * (log_level + width * point) - exposure * work.level[point]
    best = -math.inf
    for point in range(POINTS):
        cell = min(max((work.deviations[point] - LOWEST_CELL) / CELL_WIDTH, 0.0), SHAPE_CELLS - 1.001)
        low, high = model.log_shape[int(cell)], model.log_shape[int(cell) + 1]
        work.mass[point] += low + (high - low) * (cell - int(cell))
        best = max(best, work.mass[point])
    total = mean = 0.0
    for point in range(POINTS):
        work.mass[point] = exp(work.mass[point] - best)
        total += work.mass[point]
    for point in range(POINTS):
        work.mass[point] /= total
        mean += work.mass[point] * work.level[point]
    return mean


@inner
def estimate(model: Model, belief: Belief, work: Work) -> tuple[float, float, float, float]:
    """Set the belief's mean and deviation, and leave the posterior's parts in `work`.

    Returns the level's mean and squared coefficient of variation, and those between hypotheses: all, and upwards.
    """
    constants, count = model.constants, work.count
    centre, spread = model.centre, model.spread
    if belief.prior_rate > 0:
        spread = 1 / math.sqrt(constants.change_shape)
        centre = math.log(belief.prior_rate) - spread**2 / 2
    # A gamma's tail is too light, so its mean is moved half way to the item's own.
    shape, mean, clicks, exposure = 1 / spread**2, math.exp(centre + spread**2 / 2), 0.0, 0.0
    for place in range(count):
        clicks, exposure = clicks + work.clicks[place], exposure + work.exposure[place]
    rate = shape / math.sqrt(mean * max((shape + clicks) / (shape / mean + exposure), mean))
    clicks, scale = score_curves(work, shape, rate)

    total = first = level = wearing = ageing = most = intact = 0.0
    likeliest = as_int(0)
    work.left[0] = 1.0
    for family in range(2):
        phase, doubling = _locate(work.age[count] if family else work.impressions[count])
        for life in range(LIVES):
            work.left[1 + family * LIVES + life] = WEAR[
                phase, doubling + life + (LONGEST_AGE - LONGEST_WEAR) * (1 - family)
            ]
    for curve in range(CURVES):
        odds, began = work.likelihood[curve] * model.curve_prior[curve], (shape + clicks) / (rate + work.worn[curve])
        left = work.left[curve]
        work.present[curve] = began * left
        total += odds
        level += odds * began
        first += odds * began * left
        intact += model.curve_prior[curve] * (left > INTACT)
        # Averaged as roots, so that a faint chance of quick wear does not cut a long horizon short.
        speed = odds * math.sqrt(SPEEDS[curve] * max(1 - FLOOR / left, 0.0))
        wearing, ageing = wearing + speed * (curve <= LIVES), ageing + speed * (curve > LIVES)
    for curve in range(CURVES):
        if work.likelihood[curve] * model.curve_prior[curve] > most and work.left[curve] <= INTACT:
            likeliest, most = curve, work.likelihood[curve] * model.curve_prior[curve]
    level /= total
    work.wearing, work.ageing = (wearing / total) ** 2, (ageing / total) ** 2
    work.curve = likeliest if most > 0.1 * total else 0
    own_level = weigh_levels(model, work, centre, spread, clicks, max((shape + clicks) / level - rate, 0.0))
    level_variance = 0.0
    for point in range(POINTS):
        level_variance += work.mass[point] * (work.level[point] / own_level - 1) ** 2

    intact += 0.01
    if count > 1:
        score_changes(model, work, shape, rate, likeliest, scale - log(intact), log((1.02 - intact) / intact / 3))
    work.total = total
    first *= own_level / level
    for place in range(1, count):
        for change in (FALL, RENEWAL):
            work.total += work.change_odds[change, place]
            first += work.change_odds[change, place] * work.change_rate[change, place]
    mean = first / work.total
    between = upwards = 0.0
    for curve in range(CURVES):
        gap = work.present[curve] * own_level / level - mean
        square = work.likelihood[curve] * model.curve_prior[curve] * gap * gap
        between, upwards = between + square, upwards + 2 * square * (gap > 0)
    for place in range(1, count):
        for change in (FALL, RENEWAL):
            gap, within = work.change_rate[change, place] - mean, work.change_variance[change, place]
            between += work.change_odds[change, place] * (gap * gap + within)
            upwards += work.change_odds[change, place] * (2 * gap * gap * (gap > 0) + within)
    between, upwards = between / work.total, upwards / work.total
    work.level_mean = own_level

    # A renewal since the last bucket has left no trace.
    if count:
        renewal = hazards(model, work, count, max(1 - mean / own_level, 0.0))[1]
        chance, gap = renewal / (1 + renewal), own_level - mean
        renewed = chance * ((1 - chance) * gap * gap + own_level**2 / constants.change_shape)
        mean, between, upwards = mean + chance * gap, between + renewed, upwards + renewed
    belief.mean, belief.deviation = mean, math.sqrt(mean**2 * level_variance + between + 1e-12 * mean**2)
    return own_level, level_variance, between / mean**2, upwards / mean**2
