"""Comparisons of two rates that stay valid however often they are looked at."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.experiments.tally import Counts

MIN_BUCKETS: Final = 20  # with fewer viewers than this, their spread says too little
TYPICAL_LIFT: Final = 0.25  # sets where the interval is tightest; any value is valid
UNSEEN_REWARDS: Final = 6  # added to each variance, so that few clicks or none never pass for certainty


@dataclass(frozen=True)
class Estimate:
    """A variant's reward per trial, in units of the experiment's typical reward (1 for clicks)."""

    rate: float
    variance: float
    magnitude: float  # the mean of |reward|
    trials: float
    buckets: int


def estimate(counts: Counts, variant: int, trials: NDArray[np.int64]) -> Estimate | None:
    """`trials` are its requests, or its impressions, in each bucket.

    The variance is the jackknife's over buckets, which stays honest when one viewer makes most of the requests.
    """
    buckets = int(np.count_nonzero(trials))
    if buckets < MIN_BUCKETS or not counts.reward.any() or counts.magnitude.sum() <= 0:
        return None
    # The second is never the greater, unless the refund of a huge value has left only rounding in the squares.
    typical_reward = max(counts.squares.sum() / counts.magnitude.sum(), counts.magnitude.sum() / counts.served.sum())
    reward, total = counts.reward[variant] / typical_reward, float(trials.sum())
    rate = reward.sum() / total
    shifts = (reward - rate * trials) / (total - trials)
    variance = np.square(shifts).sum() + UNSEEN_REWARDS / total**2
    magnitude = counts.magnitude[variant] / typical_reward / total
    return Estimate(float(rate), float(variance), float(magnitude), total, buckets)


def beats(one: Estimate, other: Estimate, alpha: float) -> bool:
    return one.rate - other.rate > _boundary(one, other, alpha) * math.sqrt(one.variance + other.variance)


def lift_interval(variant: Estimate, control: Estimate, alpha: float) -> tuple[float, float] | None:
    """Fieller's interval, which excludes 0 just when one beats the other. None while the control's rate may be 0."""
    z = _boundary(variant, control, alpha)
    if abs(control.rate) <= z * math.sqrt(control.variance):
        return None
    ratio = variant.rate / control.rate
    doubt = z**2 * control.variance / control.rate**2
    reach = z / abs(control.rate) * math.sqrt(variant.variance * (1 - doubt) + ratio**2 * control.variance)
    low, high = (ratio - reach) / (1 - doubt) - 1, (ratio + reach) / (1 - doubt) - 1
    return (low, high) if control.rate > 0 else (-high, -low)


def _boundary(one: Estimate, other: Estimate, alpha: float) -> float:
    """What takes the place of 1.96: Robbins's normal mixture, which chance ever crosses with probability `alpha`."""
    variance = one.variance + other.variance
    information = max((TYPICAL_LIFT * (one.magnitude + other.magnitude) / 2) ** 2 / variance, 1e-9)
    z = math.sqrt((1 + 1 / information) * (math.log1p(information) - 2 * math.log(alpha)))
    # As with Student's t, allow for a variance that is itself estimated.
    z *= 1 + (z**2 + 1) / (4 * (min(one.buckets, other.buckets) - 1))
    # A small variant that has yet to meet a keen viewer looks both worse and steadier than it is, so never assume
    # less spread than the two show when pooled. At an even split this changes nothing.
    imbalance = one.trials / other.trials
    pooled = one.variance * imbalance + other.variance / imbalance
    return z * math.sqrt(max(pooled / variance, 1))
