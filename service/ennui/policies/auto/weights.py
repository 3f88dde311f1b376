"""What an impression is worth in each condition: the rewards that came, over those that its item's rate forecast."""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, Table, as_bool, as_int, inner
from ennui.evidence.conditions import (
    CLICKED,
    CONDITIONS,
    GUESSED_WEIGHTS,
    LATE,
    POSITION,
    REPEAT,
    SIGNAL,
    SILENT,
    WORTH,
    count_of,
)
from ennui.evidence.records import Bucket, History, Totals
from ennui.evidence.signals import LEVEL_STARTS, LEVELS, SIGNALS, USUAL_SLOPES
from ennui.evidence.silences import silent_share
from ennui.policies.auto.exposure import FACTORS, arrived_share, factor_weight, heard_share, signal_weight
from ennui.policies.auto.priors import shrunk
from ennui.policies.auto.state import Model, Posterior, Sums

# For each signal: its slope if it means anything, the doubt about that, and the chance that it does not.
GUESSED_SLOPES: Final = np.array([0.9, -0.4, -0.3, 1.0, 0.8])
SLOPE_DOUBTS: Final = np.array([0.5, 0.25, 0.2, 0.5, 0.4])
MEANINGLESS: Final = np.array([0.2, 0.96, 0.9, 0.4, 0.2])
SLOPE_ERROR: Final = 0.08  # a bucket does not say which signals came together, so each takes on a little of the others
LONGEST_STEP: Final = 4
BUSY: Final = 20  # rewards


@inner
def add_conditions(model: Model, totals: Totals, history: History, buckets: Table[Bucket], item: Posterior) -> None:
    """Rewards are counted here, not summed, so that their size and sign play no part.

    A bucket from before a renewal has no fitted rate, and is taken at its word.
    """
    sums, clicks = model.sums, 0.0
    for place in range(item.count):
        clicks += item.fitted[place] * item.exposure[place]
    for knot in range(CONDITIONS):
        sums.rewarded[knot] += history.rewarded[knot]
        item.expected[knot] = 0.0
    first = history.first_bucket
    while first < item.first and buckets[first].first_at < history.revived_at:
        first += 1
    for number in range(first, item.first):
        clicks += abs(buckets[number].reward) / item.dispersion
    # A busy item's forecasts are scaled to its rewards, or a slight misfit would pass for its position's weight.
    rewards_a_click = (count_of(history.rewarded) + BUSY) / (clicks + BUSY * model.size / item.dispersion)
    total = clicks * rewards_a_click
    for number in range(first, item.first + item.count):
        bucket, place = buckets[number], number - item.first
        if count_of(bucket.conditions) == 0:
            continue
        clicks = item.fitted[place] * item.exposure[place] if place >= 0 else abs(bucket.reward) / item.dispersion
        for start, stop in FACTORS:
            share = clicks * rewards_a_click / factor_weight(model, bucket, start, stop)[0]
            for knot in range(start, stop):
                item.expected[knot] += share * bucket.conditions[knot]
        for signal in range(SIGNALS if totals.signalled and bucket.conditions[WORTH] else 0):
            share = clicks * rewards_a_click / signal_weight(model, bucket, signal)
            for knot in range(SIGNAL + LEVEL_STARTS[signal], SIGNAL + LEVEL_STARTS[signal + 1]):
                item.expected[knot] += share * bucket.conditions[knot]
        late = silent_share(totals, bucket, as_bool(True))
        if late > 0 and arrived_share(model, totals, bucket) > 0.5:
            sums.expected[LATE] += clicks * rewards_a_click * late / heard_share(model, totals, bucket)
    for knot in range(SILENT):
        sums.expected[knot] += item.expected[knot]
        sums.absorbed[knot] += (
            item.expected[knot] ** 2 * model.weights[knot] / (count_of(history.rewarded) + item.shape)
        )
    if totals.signalled:
        _add_signals(model, history, item, total)


@inner
def _add_signals(model: Model, history: History, item: Posterior, total: float) -> None:
    """A slope is measured only by what the item's own level, and then the slot's centre, could not explain as well."""
    sums, unknown = model.sums, item.shape / (total + item.shape)
    sums.centre_score += count_of(history.rewarded) - total
    sums.centre_precision += total * unknown
    for signal in range(SIGNALS):
        first_moment = 0.0
        for level in range(LEVEL_STARTS[signal], LEVEL_STARTS[signal + 1]):
            sums.expected[SIGNAL + level] += item.expected[SIGNAL + level]
            moment = item.expected[SIGNAL + level] * model.weights[SIGNAL + level] * LEVELS[level]
            first_moment += moment
            sums.precisions[signal] += moment * LEVELS[level]
        sums.precisions[signal] -= first_moment**2 / (total + item.shape)
        sums.with_centre[signal] += first_moment * unknown


@inner
def fit_slope(model: Model, signal: int) -> None:
    sums, score, before = model.sums, 0.0, model.slopes[signal]
    for level in range(LEVEL_STARTS[signal], LEVEL_STARTS[signal + 1]):
        knot = SIGNAL + level
        score += LEVELS[level] * (sums.rewarded[knot] - sums.expected[knot] * model.weights[knot])
    overlap = sums.with_centre[signal] / (sums.centre_precision + 1)
    score -= overlap * sums.centre_score
    precision = max(sums.precisions[signal] - overlap * sums.with_centre[signal], 0.0)
    trust = 1 / (1 + precision * SLOPE_ERROR**2)
    slope, model.slope_variances[signal] = shrunk(
        trust * (score + before * precision),
        trust * precision,
        GUESSED_SLOPES[signal],
        SLOPE_DOUBTS[signal],
        MEANINGLESS[signal],
    )
    model.slopes[signal] = slope = min(max(slope, before - 0.5), before + 0.5)
    for level in range(LEVEL_STARTS[signal], LEVEL_STARTS[signal + 1]):
        model.weights[SIGNAL + level] = math.exp((slope - USUAL_SLOPES[signal]) * LEVELS[level])


@inner
def fit_declining(weights: Floats, sums: Sums, start: int, stop: int, guess_clicks: float) -> None:
    """The first is 1, and none is more. The guess for each continues the power law through the one before."""
    first, weights[start] = (sums.rewarded[start] + guess_clicks) / (sums.expected[start] + guess_clicks), 1.0
    for knot in range(start + 1, stop):
        guess = GUESSED_WEIGHTS[knot]
        if knot > start + 1:
            guess = weights[knot - 1] ** (math.log(guess) / math.log(GUESSED_WEIGHTS[knot - 1]))
        weight = (sums.rewarded[knot] / first + guess_clicks * guess) / (sums.expected[knot] + guess_clicks)
        # An item that keeps its position hides that position's weight in its level, so a plain step falls short.
        step = 1 / max(1 - sums.absorbed[knot] / (sums.expected[knot] + guess_clicks), 1 / LONGEST_STEP)
        weights[knot] = min(max(weights[knot] * (weight / weights[knot]) ** step, 1e-3), 1.0)


@inner
def refit_weights(model: Model) -> None:
    sums, weights, constants = model.sums, model.weights, model.constants
    fit_declining(weights, sums, as_int(POSITION), as_int(REPEAT), constants.condition_clicks)
    fit_declining(weights, sums, as_int(REPEAT), as_int(CLICKED), constants.condition_clicks)
    fit_declining(weights, sums, as_int(CLICKED), as_int(SILENT), 1.0)
    for signal in range(SIGNALS):
        fit_slope(model, signal)
    guess = constants.silence_clicks
    late = (sums.rewarded[LATE] + guess * constants.silence_weight) / (sums.expected[LATE] + guess)
    weights[SILENT] = min(max(late**1.5, 1e-3), 1.0)  # the forecasts were lowered by these very silences
    for knot in range(CONDITIONS):
        model.rewarded[knot], model.expected[knot] = sums.rewarded[knot], sums.expected[knot]
