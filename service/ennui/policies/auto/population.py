"""What is learned across items, by expectation-maximisation.

A sweep visits each item and adds its posterior to the sums. `refit_prior` then sets the slot's beliefs from them.
"""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, inner
from ennui.evidence.fast_math import exp, log
from ennui.evidence.records import Totals
from ennui.policies.auto.changes import CLICKS, EXPOSURE
from ennui.policies.auto.exposure import TINY, is_signed
from ennui.policies.auto.model import CELL_WIDTH, LOWEST_CELL, last_change, shape_cell
from ennui.policies.auto.state import (
    BEST_LEVELS,
    CURVES,
    FALL,
    HEALING,
    LIVES,
    POINTS,
    RENEWAL,
    SHAPE_CELLS,
    Belief,
    Model,
    Posterior,
    Sums,
)
from ennui.policies.auto.wear import INTACT, mean_rate, trace_curves

FEW_REWARDS: Final = 16  # until then, the slot's plain average is the prior
RARE_REWARDS: Final = 3e-3  # an impression; below this, hints are not followed until they can be fitted
CEILING_REWARDS: Final = 60  # until then, the best levels say little
RECORD_STEP: Final = 0.5  # deviations by which a new best level beats the last
PICKED: Final = 4
CHANGE_SCALE: Final = 0.7  # a change is about as wide as the spread between items
LEAST_OVERDISPERSION: Final = 0.002  # of the spread's square
DEVIATIONS: Final = LOWEST_CELL + CELL_WIDTH * np.arange(SHAPE_CELLS)
NORMAL: Final = np.exp(-(DEVIATIONS**2) / 2) * CELL_WIDTH / math.sqrt(2 * math.pi)
TAIL: Final = np.exp(-DEVIATIONS) * CELL_WIDTH * (DEVIATIONS > 0)


def _kinship() -> Floats:
    """The chance of each curve for one item (columns), given the curve that is typical of its slot (rows)."""
    kinship = np.kron(np.eye(2), np.exp(-0.5 * (np.arange(LIVES)[:, None] - np.arange(LIVES)) ** 2))
    kinship[0, 1:] = kinship[1:, 0] = 0
    kinship = kinship / kinship.sum(axis=1, keepdims=True) + 2e-4
    return np.asarray(kinship / kinship.sum(axis=1, keepdims=True))


KINSHIP: Final = _kinship()


@inner
def fit_buckets(model: Model, item: Posterior) -> None:
    """Set each bucket's rate: by the curves' average, or on each side of a change if one is the likelier."""
    changed_at, rate, odds = item.count, 0.0, 0.0
    for place in range(1, last_change(item)):
        for change in (FALL, RENEWAL):
            odds += item.odds[change, place]
            if odds > item.total_odds / 2 and changed_at == item.count:
                changed_at, rate = place, item.rate_after[change, place]
    for place in range(item.count):
        if changed_at == item.count:
            item.fitted[place] = mean_rate(model.constants.floor, item, place)
        elif place < changed_at:
            item.fitted[place] = (item.before[CLICKS, changed_at] + 0.5) / (item.before[EXPOSURE, changed_at] + 1)
            item.fitted[place] = max(item.fitted[place], rate / 100)
        else:
            item.fitted[place] = rate


@inner
def _add_shape(model: Model, belief: Belief, item: Posterior) -> None:
    sums = model.sums
    sums.tested += 1 - exp(-belief.level_exposure * exp(model.centre + belief.shift + 2 * model.spread))
    for point in range(POINTS):
        cell, beyond = shape_cell(item.deviations[point])
        sums.shape[cell] += item.mass[point] * (1 - beyond)
        sums.shape[cell + 1] += item.mass[point] * beyond


@inner
def _add_wear(model: Model, item: Posterior) -> None:
    """A sudden change goes with any curve that has not yet worn the item much."""
    sums, changed = model.sums, item.total_odds - item.curve_odds
    # A prior that is a little wrong would find wear in thousands of short histories, so those count for little.
    known = (item.total_clicks / (item.total_clicks + item.shape / 2)) ** 3
    trace_curves(model.constants.floor, item, item.count)
    for curve in range(CURVES):
        item.likelihood[curve] += changed * (1.0 if item.left[curve] > INTACT else 0.01)
    for typical in range(CURVES):
        chance = TINY
        for curve in range(CURVES):
            chance += KINSHIP[typical, curve] * item.likelihood[curve]
        item.worn[typical] = chance
    for typical in range(CURVES):
        sums.curve_support[typical] += log(item.worn[typical]) * known


@inner
def add_item(model: Model, belief: Belief, item: Posterior) -> None:
    """For the item that `estimate` and `fit_buckets` have just left in `item`, which this spoils."""
    sums, level = model.sums, item.level
    for place in range(item.count):
        sums.reward += item.clicks[place] * item.dispersion
        sums.exposure += item.exposure[place] * item.dispersion * exp(belief.shift)
        expected = item.fitted[place] * item.exposure[place] + 1e-9
        if item.count > 3 and (place < item.count - 2 or belief.in_flight == 0):
            share = (expected / (expected + 100)) ** 2
            sums.excess += share * min(
                ((item.clicks[place] - expected) ** 2 / expected - 1) / expected, 9 / expected + 0.25
            )
            sums.excess_weight += share
    for change in range(3):
        sums.changes[change] += belief.changes[change]
        sums.at_risk[change] += belief.at_risk[change]
        for place in range(1, last_change(item)):
            sums.changes[change] += item.odds[change, place] / item.total_odds
            sums.at_risk[change] += item.at_risk[change, place]
    for rank in range(BEST_LEVELS):
        if level > sums.best_levels[rank]:
            sums.best_levels[rank], level = level, sums.best_levels[rank]
    if belief.level_exposure:
        _add_shape(model, belief, item)
    if item.total_clicks > 0.3 * item.shape and item.count > 1:
        _add_wear(model, item)


@inner
def _fit_shape(model: Model, sums: Sums) -> None:
    """The items' own, blended with a normal, brought back to a mean of 0 and a deviation of 1, and blurred.

    Past the best level so far lies the mass of one more among those tested, since the next is as likely to be the best.
    """
    total = first = second = 0.0
    for cell in range(SHAPE_CELLS):
        sums.shape[cell] += model.constants.shape_items * (NORMAL[cell] + model.constants.tail * TAIL[cell])
        total += sums.shape[cell]
        first += sums.shape[cell] * DEVIATIONS[cell]
        second += sums.shape[cell] * DEVIATIONS[cell] ** 2
    best = (log(sums.best_levels[0] + TINY) - model.centre) / model.spread
    record = 2 * model.constants.record_items * total / (sums.tested + model.constants.shape_items)
    for hint in range(3):  # items that were picked for their hints stand for many that were passed over
        record *= exp(-PICKED * max(model.hint_slopes[hint] * model.hint_means[hint], 0.0))
    middle, width = first / total, math.sqrt(second / total - (first / total) ** 2)
    for cell in range(SHAPE_CELLS):
        place, mass = (middle + width * DEVIATIONS[cell] - LOWEST_CELL) / CELL_WIDTH, 1e-3 * NORMAL[cell]
        for near in range(max(int(place) - 1, 0), min(int(place) + 3, SHAPE_CELLS)):
            mass += sums.shape[near] * max(1 - abs(near - place) / 2, 0.0)
        beyond = DEVIATIONS[cell] - best
        if beyond > 0 and not is_signed(model):
            mass += record * CELL_WIDTH * exp(-beyond / RECORD_STEP) / RECORD_STEP
        model.log_shape[cell] = log(mass)


@inner
def fit_curves(model: Model, sums: Sums) -> None:
    constants, best, total = model.constants, -math.inf, 0.0
    for curve in range(CURVES):
        best, model.curve_prior[curve] = max(best, sums.curve_support[curve]), 0.0
    for typical in range(CURVES):
        odds = (1.0 if typical else constants.steady_odds) * exp(sums.curve_support[typical] - best)
        total += odds
        for curve in range(CURVES):
            model.curve_prior[curve] += odds * KINSHIP[typical, curve]
    for curve in range(CURVES):
        model.curve_prior[curve] = 1.0 * (curve == 0) if is_signed(model) else model.curve_prior[curve] / total


@inner
def refit_prior(model: Model, totals: Totals) -> None:
    sums, constants, steps = model.sums, model.constants, totals.step - totals.first_step + 1000
    if totals.rewards > FEW_REWARDS:
        _fit_shape(model, sums)
    elif sums.exposure > 0:
        model.centre = log(max(sums.reward, model.size / 4) / (sums.exposure + 1)) - model.spread**2 / 2
        if sums.exposure * RARE_REWARDS * model.size > sums.reward + 3 * model.size:
            for hint in range(3):  # they may be leading to items that never earn enough for a fit to say so
                model.hint_slopes[hint] = model.narrowing[hint] = 0.0
    model.ceiling = math.inf
    if totals.rewards > CEILING_REWARDS and not is_signed(model):
        best = sums.best_levels
        model.ceiling = best[0] + constants.ceiling * (best[0] - best[BEST_LEVELS - 1])
    model.change_shape = max(constants.change_shape, CHANGE_SCALE / model.spread**2)
    fit_curves(model, sums)
    for change, life in (
        (FALL, constants.fall_life),
        (RENEWAL, steps / constants.renewals),
        (HEALING, steps / constants.healings),
    ):
        guess = constants.change_items * (0.2 if change == FALL else 1.0)
        model.hazards[change] = (sums.changes[change] + guess) / (sums.at_risk[change] + guess * life)
    excess = constants.overdispersion * sums.excess / (sums.excess_weight + 3)
    model.overdispersion = max(excess, LEAST_OVERDISPERSION * model.spread**2)
