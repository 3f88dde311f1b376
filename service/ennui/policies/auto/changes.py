"""The odds that an item's rate changed all at once, at the start of each bucket or since the last.

It may have *fallen* to a share of what it was, *healed* after such a fall, or been *renewed*: drawn again around its
level. After a fall or a renewal the rate has a gamma prior, and wears no further.
"""

from typing import Final

from ennui.compiled import inner
from ennui.evidence.fast_math import exp, log
from ennui.policies.auto.state import FALL, HEALING, RENEWAL, Model, Posterior
from ennui.policies.auto.wear import left_by

CLICKS, EXPOSURE, WORN, FIT = range(4)  # of the buckets before each place
LEAST_CLICKS: Final = 1.2  # per click that the prior is worth; with fewer, no change can be told from chance
MOST_ODDS: Final = 2.0  # that one stretch of time gives a change beforehand


@inner
def log_gamma(x: float) -> float:
    """Stirling's series, which is within 0.02 from 0.5 up."""
    return (x - 0.5) * log(x) - x + 0.9189385332 + 1 / (12 * x)


@inner
def _sum_before(model: Model, item: Posterior) -> None:
    clicks = exposure = worn = fit = 0.0
    for place in range(1, item.count + 1):
        weight, left = item.weight[place - 1], left_by(model.constants.floor, item, place - 1, item.curve)
        clicks += weight * item.clicks[place - 1]
        exposure += weight * item.exposure[place - 1]
        worn += weight * item.exposure[place - 1] * left
        fit += weight * item.clicks[place - 1] * log(left)
        item.before[CLICKS, place], item.before[EXPOSURE, place] = clicks, exposure
        item.before[WORN, place], item.before[FIT, place], item.path[place - 1] = worn, fit, left
        item.at_risk[FALL, place] = (item.impressions[place - 1] + item.impressions[place]) / 2
        item.at_risk[RENEWAL, place] = item.age[place] - item.age[place - 1]


@inner
def score_changes(model: Model, item: Posterior, intact: float) -> None:
    """What came before a change is explained by no wear, whose prior odds are `intact`, or else by `item.curve`."""
    _sum_before(model, item)
    count, sums, shape = item.count, item.before, model.change_shape
    clicks, exposure = sums[CLICKS, count], sums[EXPOSURE, count]
    scale = item.scale + log_gamma(item.shape + item.weighted_clicks) + log_gamma(shape)
    steady_prior, wearing_prior = log(intact + 0.01), log((1.01 - intact) / 3)
    for place in range(1, count + 1):
        before = max(item.shape + sums[CLICKS, place], item.shape / 2)
        after = max(shape + clicks - sums[CLICKS, place], shape / 2)
        steady = steady_prior - before * log(item.rate + sums[EXPOSURE, place])
        wearing = wearing_prior + sums[FIT, place] - before * log(item.rate + sums[WORN, place])
        level = before / (item.rate + (sums[EXPOSURE, place] if steady > wearing else sums[WORN, place]))
        present = level if steady > wearing else level * item.path[place - 1]
        common = max(steady, wearing) + log_gamma(before) + log_gamma(after) - scale
        for change, mean in ((FALL, present * model.constants.fall_depth), (RENEWAL, level)):
            rate = shape / mean + exposure - sums[EXPOSURE, place]
            prior = min(model.hazards[change] * item.at_risk[change, place], MOST_ODDS)
            item.odds[change, place] = prior * exp(common + shape * log(shape / mean) - after * log(rate))
            item.rate_after[change, place] = after / rate
        item.rate_after[HEALING, place] = present
    _score_healing(model, item)


@inner
def _score_healing(model: Model, item: Posterior) -> None:
    """Against the falls so far: do the later buckets fit the rate before them better than the rate after?"""
    sums, count, fallen, high, low = item.before, item.count, 1e-200, 1e-200, 1e-200
    for place in range(1, count + 1):
        clicks, exposure = sums[CLICKS, count] - sums[CLICKS, place], sums[EXPOSURE, count] - sums[EXPOSURE, place]
        item.at_risk[HEALING, place] = item.at_risk[RENEWAL, place] * fallen / (fallen + item.curve_odds)
        prior = min(model.hazards[HEALING] * item.at_risk[RENEWAL, place], MOST_ODDS)
        likelihood = exp(min(clicks * log(high / low) - exposure * (high - low) / fallen, 100.0))
        item.odds[HEALING, place] = prior * fallen * likelihood if high > low else 0.0
        odds, present = item.odds[FALL, place], item.rate_after[HEALING, place]
        item.rate_after[HEALING, place] = high / fallen
        fallen, high, low = fallen + odds, high + odds * present, low + odds * item.rate_after[FALL, place]
