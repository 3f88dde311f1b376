"""The likelihood of an item's clicks under each curve of wear, with its level integrated out."""

import math
from typing import Final

import numpy as np

from ennui.compiled import inner
from ennui.evidence.fast_math import LN_2, exp, log
from ennui.policies.auto.state import CURVES, LIVES, Posterior

LONGEST_LIVES: Final = (22, 25)  # by use and by age, as powers of two
SPEEDS: Final = (LN_2 * 2.0 ** (np.arange(LIVES) - np.array(LONGEST_LIVES)[:, None])).ravel()
SPEEDS[0] = 0
INTACT: Final = 0.6  # a curve above this is much like no wear

# _DECAY[p, d] is 2^(−x / life) at x / life = 2^(d − 25 + p / 16). So all the lives of one x lie side by side.
_PHASES, _DOUBLINGS = 16, 44
_DECAY: Final = 2.0 ** -(
    2.0 ** (np.arange(_DOUBLINGS + LIVES + 3) - 25 + (np.arange(_PHASES)[:, None] + 0.5) / _PHASES)
)


@inner
def _locate(item: Posterior, place: int, family: int) -> tuple[int, int]:
    x = min(max(item.age[place] if family else item.use[place], 1.0), 2.0 ** (_DOUBLINGS - 1))
    position = int(_PHASES / LN_2 * log(x))
    return position & 15, (position >> 4) + 25 - LONGEST_LIVES[family]


@inner
def left_by(floor: float, item: Posterior, place: int, curve: int) -> float:
    """The share of its level that one curve leaves the item."""
    if curve == 0:
        return 1.0
    phase, doubling = _locate(item, place, curve // LIVES)
    return float(floor + (1 - floor) * _DECAY[phase, doubling + curve % LIVES])


@inner
def trace_curves(floor: float, item: Posterior, place: int) -> None:
    """The same for all of them, into `item.left`."""
    for family in range(2):
        phase, doubling = _locate(item, place, family)
        decay, left = _DECAY[phase, doubling:], item.left[family * LIVES :]
        for life in range(LIVES):
            left[life] = floor + (1 - floor) * decay[life]
    item.left[0] = 1.0


@inner
def mean_rate(floor: float, item: Posterior, place: int) -> float:
    """In one bucket, over the curves' posterior."""
    trace_curves(floor, item, place)
    rate = 0.0
    for curve in range(CURVES):
        rate += item.began[curve] * item.left[curve]
    return rate


@inner
def score_curves(floor: float, item: Posterior) -> float:
    """Set each curve's worn exposure and likelihood, and what it leaves now. Returns the likelihoods' log scale.

    With a level ~ Gamma(a, b), and C clicks in all, the likelihood is  Π left^clicks / (b + Σ left · exposure)^(a + C).
    """
    worn, fit, left = item.worn, item.likelihood, item.left
    for curve in range(CURVES):
        worn[curve] = fit[curve] = 0.0
    for place in range(item.count):
        exposure, clicks = item.weight[place] * item.exposure[place], item.weight[place] * item.clicks[place]
        trace_curves(floor, item, place)
        for curve in range(CURVES):
            worn[curve] += exposure * left[curve]
        if clicks:
            for curve in range(CURVES):
                fit[curve] += clicks * log(left[curve])
    shape, rate, best = item.shape + item.weighted_clicks, item.rate, -math.inf
    for curve in range(CURVES):
        fit[curve] -= shape * log(rate + worn[curve])
    for curve in range(CURVES):
        best = max(best, fit[curve])
    for curve in range(CURVES):
        fit[curve] = exp(fit[curve] - best)
    trace_curves(floor, item, item.count)
    return best
