"""What is learned across items, by expectation-maximisation.

A sweep visits each item and adds its posterior to the sums. `refit_prior` then sets the slot's beliefs from them.
"""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, Table, as_bool, as_int, inner
from ennui.evidence.conditions import (
    CLICKED,
    CONDITIONS,
    DAY_SECONDS,
    HOUR,
    POSITION,
    POSITION_KNOTS,
    REPEAT,
    REPEAT_KNOTS,
    SILENT,
    WEEKDAY,
    count_of,
)
from ennui.evidence.records import Bucket, History, Totals
from ennui.evidence.silences import silent_share
from ennui.policies.auto.exposure import FACTORS, TINY, arrived_share, factor_weight
from ennui.policies.auto.fast_math import log
from ennui.policies.auto.model import CELL_WIDTH, FALL, INTACT, LOWEST_CELL, POINTS, RENEWAL, wear
from ennui.policies.auto.state import CURVES, LIVES, SHAPE_CELLS, Belief, Model, Sums, Work

FEW_REWARDS: Final = 16  # until then, the slot's plain average is the prior
GUESSED_WEIGHTS: Final = np.ones(CONDITIONS)
GUESSED_WEIGHTS[POSITION:HOUR] = [*(POSITION_KNOTS + 1.0) ** -0.6, *(REPEAT_KNOTS + 1.0) ** -0.4, 1, 0.5]
_DEVIATIONS = LOWEST_CELL + CELL_WIDTH * np.arange(SHAPE_CELLS)
NORMAL: Final = np.exp(-(_DEVIATIONS**2) / 2) * CELL_WIDTH / math.sqrt(2 * math.pi)


def _kinship() -> Floats:
    """The chance of each curve for one item (columns), given the curve that is typical of its slot (rows)."""
    near = np.exp(-0.5 * (np.arange(LIVES)[:, None] - np.arange(LIVES)) ** 2)
    kinship = np.full((CURVES, CURVES), 2e-4)
    kinship[0, 0] += 1
    kinship[1:, 1:] += np.kron(np.eye(2), near / near.sum(axis=1, keepdims=True))
    return np.asarray(kinship / kinship.sum(axis=1, keepdims=True))


KINSHIP: Final = _kinship()
TYPICAL_ODDS: Final = np.concatenate([[0.3], np.tile(0.35 * 0.85 ** np.arange(LIVES) / 6, 2)])


@inner
def _add_level(model: Model, work: Work) -> None:
    sums, first, second = model.sums, 0.0, 0.0
    for point in range(POINTS):
        deviations = work.deviations[point]
        first += work.mass[point] * deviations
        second += work.mass[point] * deviations**2
        cell = min(max((deviations - LOWEST_CELL) / CELL_WIDTH, 0.0), SHAPE_CELLS - 1.001)
        sums.shape[int(cell)] += work.mass[point] * (1 - (cell - int(cell)))
        sums.shape[int(cell) + 1] += work.mass[point] * (cell - int(cell))
    known = min(max(1 - (second - first * first), 0.0), 1.0)
    sums.items += 1
    sums.centre_score += first
    sums.centre_weight += known
    sums.spread_score += second - 1
    sums.spread_weight += known * known


@inner
def _add_curves(model: Model, work: Work, clicks: float, changed: float) -> None:
    """`changed` is the likelihood of a sudden change, which goes with any curve that has not yet worn much."""
    for curve in range(CURVES):
        work.likelihood[curve] += changed * (1.0 if work.left[curve] > INTACT else 0.01)
    for typical in range(CURVES):
        chance = TINY
        for curve in range(CURVES):
            chance += KINSHIP[typical, curve] * work.likelihood[curve]
        work.worn[typical] = chance
    for typical in range(CURVES):
        model.sums.curve_support[typical] += log(work.worn[typical]) * clicks / (clicks + 3)


@inner
def _fit_buckets(work: Work) -> None:
    """Set each bucket's rate under the likeliest hypothesis."""
    changed_at, most, rate, clicks, worn = work.count, work.total / 2, 0.0, 0.0, TINY
    for place in range(1, work.count):
        for change in (FALL, RENEWAL):
            most -= work.change_odds[change, place]
            if most < 0 and changed_at == work.count:
                changed_at, rate = place, work.change_rate[change, place]
    for place in range(changed_at):
        work.fitted[place] = wear(work, place, work.curve if changed_at == work.count else as_int(0))
        clicks, worn = clicks + work.clicks[place], worn + work.exposure[place] * work.fitted[place]
    level = work.level_mean if clicks < 20 and changed_at == work.count else max(clicks, 0.5) / (worn + 1)
    for place in range(work.count):
        work.fitted[place] = level * work.fitted[place] if place < changed_at else rate


@inner
def _add_conditions(model: Model, totals: Totals, history: History, buckets: Table[Bucket], work: Work) -> None:
    sums, rewards, clicks = model.sums, count_of(history.rewarded), 0.0
    for knot in range(CONDITIONS):
        sums.rewarded[knot] += history.rewarded[knot]
    for place in range(work.count):
        clicks += max(work.clicks[place], 0.0)
    # What came before a renewal is taken at its word.
    earlier = 0.0
    for number in range(history.first_bucket, work.first):
        earlier += abs(buckets[number].reward) / model.size * (buckets[number].first_at >= history.revived_at)
    per_click = (rewards + 1) / ((clicks + earlier * model.size / work.dispersion) + model.size / work.dispersion)
    for number in range(history.first_bucket, work.first + work.count):
        bucket, place = buckets[number], number - work.first
        if count_of(bucket.conditions) == 0 or bucket.first_at < history.revived_at:
            continue
        expected = per_click * (
            work.fitted[place] * work.exposure[place] if place >= 0 else abs(bucket.reward) / work.dispersion
        )
        for factor in range(len(FACTORS) - 1):
            start, stop = as_int(FACTORS[factor]), as_int(FACTORS[factor + 1])
            share = expected / factor_weight(model, bucket, start, stop)
            for knot in range(start, stop):
                sums.expected[knot] += share * bucket.conditions[knot]
        late = silent_share(totals, bucket, as_bool(True))
        if late > 0 and arrived_share(model, totals, bucket) > 0.5:
            heard = 1 - silent_share(totals, bucket, as_bool(False)) * (1 - model.weights[SILENT])
            sums.expected[SILENT + 1] += expected * late / heard


@inner
def add_to_sums(
    model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, work: Work
) -> None:
    """For the item that `estimate` has just left in `work`."""
    sums, clicks, changed = model.sums, 0.0, 0.0
    _fit_buckets(work)
    for place in range(work.count):
        expected = work.fitted[place] * work.exposure[place]
        clicks += work.clicks[place]
        sums.reward += work.clicks[place] * work.dispersion
        sums.exposure += work.exposure[place] * work.dispersion
        if work.count > 3:
            share = (expected / (expected + 100)) ** 2 * (place < work.count - 2 or belief.in_flight == 0)
            excess = ((work.clicks[place] - expected) ** 2 - expected) / (expected**2 + 1e-9)
            sums.excess += share * min(excess, 9 / (expected + 1e-9) + 0.25)
            sums.excess_weight += share
        if place:
            worn_share = max(1 - work.fitted[place - 1] / work.level_mean, 0.0)
            steps, renewed = work.age[place] - work.age[place - 1], work.change_odds[RENEWAL, place] / work.total
            steps *= min(clicks / 3, 1.0) if clicks > 0 else 0.0
            renewed *= min(clicks / 3, 1.0) if clicks > 0 else 0.0
            by_chance = model.renewal_hazard / (model.renewal_hazard + model.recovery_hazard * worn_share)
            sums.falls += work.change_odds[FALL, place] / work.total
            sums.renewals += renewed * by_chance
            sums.recoveries += renewed * (1 - by_chance)
            sums.at_risk += steps
            sums.worn_at_risk += steps * worn_share
            changed += work.change_odds[FALL, place] + work.change_odds[RENEWAL, place]
    sums.impressions += work.impressions[work.count]
    sums.renewals += belief.renewals
    sums.recoveries += belief.recoveries
    sums.at_risk += belief.at_risk
    sums.worn_at_risk += belief.worn_at_risk
    _add_conditions(model, totals, history, buckets, work)
    if belief.prior_rate == 0 and work.count and work.worn[0] > 0:
        _add_level(model, work)
    if clicks > 1.5 and work.count > 1:
        _add_curves(model, work, clicks, changed)


@inner
def _fit_levels(model: Model, sums: Sums) -> None:
    """Newton's steps for the centre and the spread. The shape is the items' own, blurred and blended with a normal."""
    constants, variance = model.constants, model.spread**2
    model.centre += min(max(model.spread * sums.centre_score / (sums.centre_weight + 0.5), -0.5), 0.5)
    model.centre = min(max(model.centre, math.log(model.size) - 25), math.log(model.size) + 1)
    guess = constants.spread * (1 - model.offset / (model.offset + math.exp(model.centre)))
    score = variance * sums.spread_score + constants.spread_items * (guess**2 - variance)
    step = score / (sums.spread_weight + constants.spread_items) / 2
    model.spread = min(max(math.sqrt(variance + min(max(step, -variance / 3), variance / 2)), 0.03), 1.5)
    total = first = second = 0.0
    for cell in range(SHAPE_CELLS):
        sums.shape[cell] += constants.shape_items * NORMAL[cell]
        total += sums.shape[cell]
        first += sums.shape[cell] * _DEVIATIONS[cell]
        second += sums.shape[cell] * _DEVIATIONS[cell] ** 2
    middle, width = first / total, math.sqrt(second / total - (first / total) ** 2)
    for cell in range(SHAPE_CELLS):
        place, mass = (middle + width * _DEVIATIONS[cell] - LOWEST_CELL) / CELL_WIDTH, 1e-9 * NORMAL[cell]
        for near in range(max(int(place) - 2, 0), min(int(place) + 4, SHAPE_CELLS)):
            mass += sums.shape[near] * max(1 - abs(near - place) / constants.blur, 0.0)
        model.log_shape[cell] = math.log(mass)


@inner
def _fit_curves(model: Model, sums: Sums) -> None:
    best, total = -math.inf, 0.0
    for curve in range(CURVES):
        best, model.curve_prior[curve] = max(best, sums.curve_support[curve]), 0.0
    for typical in range(CURVES):
        odds = TYPICAL_ODDS[typical] * math.exp(sums.curve_support[typical] - best)
        total += odds
        for curve in range(CURVES):
            model.curve_prior[curve] += odds * KINSHIP[typical, curve]
    for curve in range(CURVES):
        model.curve_prior[curve] /= total


@inner
def fit_declining(weights: Floats, sums: Sums, start: int, stop: int, guess_clicks: float) -> None:
    """Rewards over their forecast at each knot. The guess for a knot follows the one before, and the first is 1."""
    weights[start] = (sums.rewarded[start] + guess_clicks) / (sums.expected[start] + guess_clicks)
    for knot in range(start + 1, stop):
        guess = weights[knot - 1] * GUESSED_WEIGHTS[knot] / GUESSED_WEIGHTS[knot - 1]
        weights[knot] = (sums.rewarded[knot] + guess_clicks * guess) / (sums.expected[knot] + guess_clicks)
    for knot in range(stop - 1, start - 1, -1):
        weights[knot] = min(max(weights[knot] / weights[start], 1e-3), 4.0)


@inner
def fit_seasonal(weights: Floats, sums: Sums, start: int, stop: int, guess_clicks: float, trust: float) -> None:
    """The same for a cycle, whose average weight is 1. One day's rise and fall may have been the items' own."""
    rewarded = expected = guess_clicks
    for knot in range(start, stop):
        rewarded, expected = rewarded + sums.rewarded[knot], expected + sums.expected[knot]
    for knot in range(start, stop):
        ratio = (sums.rewarded[knot] + guess_clicks) / (sums.expected[knot] * rewarded / expected + guess_clicks)
        weights[knot] = 1 + trust * (ratio - 1)


@inner
def refit_prior(model: Model, totals: Totals) -> None:
    sums, constants = model.sums, model.constants
    if totals.rewards > FEW_REWARDS:
        _fit_levels(model, sums)
    elif sums.exposure > 0:
        model.centre = math.log(max(sums.reward, model.size / 4) / (sums.exposure + 1)) - model.spread**2 / 2
    _fit_curves(model, sums)
    guess, steps = constants.change_items, totals.step - totals.first_step + 1000
    model.fall_hazard = (sums.falls + 0.1) / (sums.impressions + 0.1 * constants.fall_life)
    model.renewal_hazard = (sums.renewals + guess) / (sums.at_risk + guess * steps / constants.renewals)
    model.recovery_hazard = (sums.recoveries + guess) / (sums.worn_at_risk + guess * steps / constants.recoveries)
    model.overdispersion = max(sums.excess, 0.0) / (sums.excess_weight + 3)

    fit_declining(model.weights, sums, as_int(POSITION), as_int(REPEAT), constants.condition_clicks)
    fit_declining(model.weights, sums, as_int(REPEAT), as_int(CLICKED), constants.condition_clicks)
    fit_declining(model.weights, sums, as_int(CLICKED), as_int(HOUR), 1.0)
    for start, stop, days in ((HOUR, WEEKDAY, 1), (WEEKDAY, SILENT, 7)):
        cycles = (totals.now - totals.first_at) / (DAY_SECONDS * days * constants.cycles)
        fit_seasonal(model.weights, sums, start, stop, 5 * constants.condition_clicks, cycles**2 / (1 + cycles**2))
    silent = (sums.rewarded[SILENT + 1] + constants.silence_clicks) / (
        sums.expected[SILENT + 1] + constants.silence_clicks
    )
    model.weights[SILENT] = min(max(silent, 1e-3), 1.0)
    model.second_clicks, model.second_offers = sums.rewarded[CLICKED + 1], sums.expected[CLICKED + 1]
    for knot in range(CONDITIONS):
        model.measured[knot] = sums.expected[knot]
