"""The rule's memory: one `SLOT` record, and a `HISTORY` and a `RANK` for each item tried.

Exposure counts impressions, each weighted by its position, its viewer's remaining interest and the slot's tide.
"""

from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Any  # Numba reads a record's fields as attributes
Records: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

SPANS: Final = 10
DELAY_BINS: Final = 133
LIVES: Final = 15  # half-lives, doubling
CURVES: Final = 1 + 2 * LIVES  # no wear, then wear by exposure, then wear by age
WINDOWS: Final = 10
WAVES: Final = 4
CONDITIONS: Final = WAVES + 3
CLASSES: Final = 64  # positions, or repeats, that are told apart

KEPT: Final = 0
RETIRED: Final = 1


def _record(floats: str, integers: str = "", **others: Any) -> np.dtype[np.void]:
    scalars = [(name, "f8") for name in floats.split()] + [(name, "i8") for name in integers.split()]
    return np.dtype(scalars + list(others.items()), align=True)


def _floats(length: int) -> tuple[str, int]:
    return "f8", length


WAITING: Final = _record("", "count", start=_floats(SPANS), end=_floats(SPANS), exposure=_floats(SPANS))

DELAY: Final = _record(
    "mean",
    counts=_floats(DELAY_BINS),
    slower=_floats(DELAY_BINS + 1),  # the share of clicks that come later than each bin's start
    area=_floats(DELAY_BINS + 1),  # its integral
)

HISTORY: Final = _record(
    " exposure"  # served, and seen if views are confirmed
    " settled"  # the part of it whose clicks should have arrived
    " reward"
    " new_reward"  # not yet in the evidence
    " unconfirmed"
    " stamp"  # the time that `unconfirmed` is correct for
    " answered_at settled_at"  # the times of the latest instant reward, and of the latest evidence
    " born recent_clock shown_at run_began"  # on the slot's clock
    " assessed_exposure"
    " mean deviation index"  # of the present rate; the index ignores what is in flight
    " estimated_index"  # before the windows had their say
    " evidence in_flight owed"  # in exposure; `owed` is what is left of the first try
    " bound bound_size bound_reward"  # the window with the least bound
    " unworn fading"  # the share of its fresh rate that it has averaged, and how fast it is wearing out
    " kept_reward"  # the reward behind the curves' evidence, which fades
    " shown"  # impressions, which wear an item whatever their weight
    " peak"  # the highest rate that it has proved
    " retest_rate retest_exposure retest_reward"  # as the retest began
    " retired_exposure",
    "state marks revived retesting",
    waiting=WAITING,
    worn=_floats(CURVES),  # exposure, as each curve would have worn it
    fit=_floats(CURVES),  # the sum of reward · ln(curve)
    recent=_floats(CONDITIONS),  # of the exposure that has yet to settle
    usual=_floats(CONDITIONS),  # of the evidence
    mark_exposure=_floats(WINDOWS),  # the totals at the start of each window
    mark_reward=_floats(WINDOWS),
    revived_at="f8",  # what was served earlier is no part of this history
    least_trial="f8",  # in exposure
)

RANK: Final = _record("key", "item")  # apart from the histories, so that ranking reads little memory

WEIGHTS: Final = _record(
    "exponent",
    weight=_floats(CLASSES),
    reward=_floats(CLASSES),
    expected=_floats(CLASSES),  # had the weight been 1
    awaited=_floats(CLASSES),  # the part of it whose clicks are still to come
)

TIDE: Final = _record(
    "level height offset at fitted_at",  # the height is the level's logarithm
    phase=_floats(WAVES),
    usual_phase=_floats(WAVES),
    mean_phase=_floats(WAVES),
    estimate=_floats(WAVES),
    applied=_floats(WAVES),
    covariance=("f8", (WAVES, WAVES)),
    departure=_floats(WAVES),  # scratch
    gain=_floats(WAVES),  # scratch
)

CLUMP: Final = _record("clicks silent_exposure silent_seconds began_exposure began_at ended_exposure ended_at")

SLOT: Final = _record(
    " now"
    " clock"  # impressions seen
    " exposure"
    " confirmed offered"  # views, and the impressions that needed one
    " reward largest"
    " sampled squares explained"  # sums of r, r² and r · its forecast, with busy items counting for less
    " noise"  # a reward's variance: per unit of its mean, or outright when rewards are signed
    " earned earned_exposure trying"  # lately
    " centre spread"  # of fresh rates: of their logarithms, unless rewards are signed
    " hazard"  # of a sudden fall, per exposure
    " centre_score centre_weight spread_score spread_weight falls at_risk"  # sums of the survey under way
    " boldness"  # the share of optimism that the slot's earnings justify
    " threshold lowest_shown lowest_before"
    " began_at ticked_at awaited"
    " ignorance"  # of the prior itself, from 1 down to 0
    " nominee_claim retested_at retest_cost retests recoveries"
    " slack"  # see clumps.py
    " staleness"  # the impressions that a worker has not yet seen when it decides
    " crowding",  # how many untried items the workers must spread over so as not to collide
    "rows events next_tick cursor rewards signed shown changes nominee",
    clump=CLUMP,
    delay=DELAY,
    waiting=WAITING,
    curve_prior=_floats(CURVES),
    curve_support=_floats(CURVES),  # the survey's log likelihood of each curve being the typical one
    curve=_floats(CURVES),  # scratch
    likelihood=_floats(CURVES),  # scratch
    positions=WEIGHTS,
    repeats=WEIGHTS,
    clicked=WEIGHTS,
    tide=TIDE,
    fresh=HISTORY,  # an item with no history
)

RETIREMENT: Final = _record("at size reward bound threshold", "item")
