"""The conditions that an impression is served in.

Each factor has a few knots, and an impression is shared between the two nearest its value. So sums over impressions
give their total weight under any function that is linear between the knots, whenever that function is learned.
"""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, Singles, as_int, inner
from ennui.evidence.events import CLICKED_BEFORE, HANDICAP_STEP, REWARD, Event
from ennui.evidence.signals import LEVELS, SIGNALS, USUAL_SLOPES, level_of

POSITION_KNOTS: Final = np.array([0, 1, 2, 3, 4, 9, 49])
REPEAT_KNOTS: Final = np.array([0, 1, 2, 4, 8, 20])

# Where each factor's knots start in a vector of conditions.
POSITION: Final = 0
REPEAT: Final = POSITION + len(POSITION_KNOTS)
CLICKED: Final = REPEAT + len(REPEAT_KNOTS)  # not yet clicked by this viewer, and clicked
SILENT: Final = CLICKED + 2  # in a silence, and late in one; silences.py fills these in afterwards
LATE: Final = SILENT + 1
# The rest count an impression by its whole worth: in all, and at the levels of signals.py.
WORTH: Final = LATE + 1
SIGNAL: Final = WORTH + 1
CONDITIONS: Final = SIGNAL + len(LEVELS)


def _places(knots: Floats) -> Floats:
    """For each value of a byte, its place among the knots, on a logarithmic scale."""
    return np.minimum(np.interp(np.log1p(np.arange(256)), np.log1p(knots), range(len(knots))), len(knots) - 1 - 1e-9)


POSITION_PLACES: Final = _places(POSITION_KNOTS)
REPEAT_PLACES: Final = _places(REPEAT_KNOTS)
USUAL_WORTH: Final = np.arange(1, 257) ** -0.85
GUESSED_WEIGHTS: Final = np.ones(CONDITIONS)  # until a slot has learned its own
GUESSED_WEIGHTS[POSITION:SILENT] = [*(POSITION_KNOTS + 1.0) ** -0.6, *(REPEAT_KNOTS + 1.0) ** -0.4, 1, 0.5]
WORTHS: Final = np.exp(-HANDICAP_STEP * np.arange(256))


@inner
def _share(conditions: Singles, first: int, place: float, amount: float) -> None:
    knot = int(place)
    conditions[first + knot] += amount * (1 - (place - knot))
    conditions[first + knot + 1] += amount * (place - knot)


@inner
def add_conditions(conditions: Singles, event: Event, lift: float) -> None:
    """Conditions come together: an item that suits its reader is put high and repeated, and repeats are put low.

    So that none takes the credit for another, each counts an impression by what the others are usually worth.
    """
    for signal in range(SIGNALS if event.signals else 0):
        level = level_of(as_int(event.signals), signal)
        lift *= math.exp(USUAL_SLOPES[signal] * LEVELS[level]) if level >= 0 else 1.0
    placed, worth = lift * USUAL_WORTH[event.position], lift * WORTHS[event.handicap]
    if event.kind == REWARD:
        lift = placed = worth = 1.0
    _share(conditions, POSITION, POSITION_PLACES[event.position], lift)
    _share(conditions, REPEAT, REPEAT_PLACES[event.repeat], placed)
    conditions[CLICKED + (event.flags & CLICKED_BEFORE != 0)] += 1
    conditions[WORTH] += worth
    for signal in range(SIGNALS if event.signals else 0):
        level = level_of(as_int(event.signals), signal)
        if level >= 0:
            conditions[SIGNAL + level] += worth


@inner
def count_of(conditions: Singles) -> float:
    return float(conditions[CLICKED] + conditions[CLICKED + 1])


@inner
def weight_of(weights: Floats, places: Floats, value: int) -> float:
    """Of one position or repeat, given its factor's weights and places."""
    knot = int(places[value])
    return float(weights[knot] + (weights[knot + 1] - weights[knot]) * (places[value] - knot))
