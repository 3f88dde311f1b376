"""What a click on each item is worth, where the slot has a goal. Its index is multiplied by this.

    worth = conversion × order value
    events ~ Poisson(clicks that have had time × exp(a + b · log price) × u)        u ~ Gamma, with a mean of 1
    order value = the mean of its own events' values and of a few guessed at exp(c + d · log price)

Clicks are many and quick, and carry the item's wear and conditions. The goal's events are few and slow, so they fit
only these two factors, from the evidence alone. It is void where conversion depends on the position or the request.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from ennui.compiled import Floats, Table, entry
from ennui.evidence.counting import delay_bin
from ennui.evidence.descriptions import PRICE_STEP
from ennui.evidence.outcomes import ItemOutcomes, Outcomes, clicks_in
from ennui.evidence.records import DELAY_EDGES, INSTANT, Bucket, History
from ennui.evidence.tables import Evidence
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.exposure import LEAST_OBSERVED
from ennui.policies.auto.learning import SOURCE

FREAK: Final = 3.0  # an item's largest order counts as at most so many times what the rest would suggest
STEPS: Final = 5
MOST_STEPS: Final = 20
WIDEST: Final = 30.0  # of an item's level, so that absurd values overflow nothing


class Goal(NamedTuple):
    """`levels` and `bonuses` are logarithms, for each of the evidence's items."""

    price_slope: float
    price_variance: float  # of that slope
    price_centre: float
    levels: Floats
    bonuses: Floats
    untried_bonus: float
    per_click: float | None = None  # at the centre's price
    delay: float | None = None


def fit_goal(evidence: Evidence, goal: int, constants: Constants) -> Goal:
    histories, outcomes = evidence.histories, evidence.outcomes.get(goal, Outcomes())
    priced = histories["description"]["price"] != 0
    prices = histories["description"]["price"] * PRICE_STEP
    centre = float(prices[priced].mean()) if priced.any() else 0.0
    prices = (prices - centre) * priced
    rows = outcomes.rows[outcomes.rows["counts"].sum(1) > 0]
    places, arrived = evidence.rows_of(rows["item"].copy()), arrived_by(evidence, outcomes)
    clicks, ripe = _count_clicks(histories, evidence.arrays[2], arrived, evidence.totals[0].now)
    counts, levels = np.zeros((2, len(histories)))
    if not len(rows):
        bonuses = _bonuses(counts, clicks, 1 / (1 + clicks.sum()), constants.conversion_spread**-2, 0, constants)
        return Goal(0.5, constants.price_doubt**2, centre, levels, *bonuses)

    counts[places] = rows["counts"].sum(1)
    clicks[places] -= rows["clicks_before"][:, 0]
    ripe[places] -= rows["clicks_before"][:, 0]
    # A click that has led to an event has plainly had time to.
    exposure = counts + np.maximum(clicks - counts, 0) * np.clip(ripe / np.maximum(clicks, 1e-9), 0, 1)

    guessed_orders = np.where(priced[places], constants.priced_orders, 1)
    usual_order, order_slope, orders = fit_orders(rows, prices[places], guessed_orders)
    tried = np.flatnonzero(exposure)
    usual, slope, variance, shape = fit_conversion(
        counts[tried], exposure[tried], prices[tried], -order_slope / 2, constants
    )
    levels = np.log((shape + counts) / (shape + exposure * usual * np.exp(slope * prices)))
    levels[places] += np.log(orders)
    return Goal(
        order_slope + slope,
        variance,
        centre,
        np.clip(levels, -WIDEST, WIDEST),
        *_bonuses(counts, np.maximum(clicks, 0), usual, shape, outcomes.delays.sum(), constants),
        usual * usual_order,
        float(np.interp(0.5, arrived, DELAY_EDGES[1:])),
    )


def arrived_by(evidence: Evidence, outcomes: Outcomes) -> Floats:
    """The share of events that come by the end of each bin. In a young slot, slow ones count for more."""
    totals = evidence.totals[0]
    observed = 1 - DELAY_EDGES[:-1] / (totals.now - totals.first_at + INSTANT)
    arrived: Floats = np.cumsum((outcomes.delays + 1e-12) / np.maximum(observed, LEAST_OBSERVED))
    return arrived / float(arrived[-1])


def fit_orders(rows: Table[ItemOutcomes], prices: Floats, guessed: Floats) -> tuple[float, float, Floats]:
    """The usual order's value, its slope on the price, and each item's own over what those two give it."""
    counts, values, largest = rows["counts"].sum(1), rows["values"].sum(1), rows["largest"].max(1)
    means, weights = np.log(np.maximum(values, 1e-100) / counts), counts / (counts + 1)
    slope, centre = 1.0, float(np.median(means - prices))
    spread = prices - weights @ prices / weights.sum()
    for _ in range(STEPS):  # Huber's regression. A slope of 1 is worth about one item
        residuals = np.clip(means - centre - slope * prices, -math.log(FREAK), math.log(FREAK))
        step = (weights @ (residuals * spread) + (1 - slope) / 4) / (weights @ spread**2 + 1 / 4)
        step = min(max(slope + step, -1), 2) - slope
        centre, slope = centre + weights @ (residuals - step * prices) / weights.sum(), slope + step
    expected = np.exp(centre + slope * prices)
    rest = np.maximum(values - largest, 0)
    values = rest + np.minimum(largest, FREAK * np.maximum(expected, rest / np.maximum(counts - 1, 1)))
    scale = float(np.exp(weights @ np.clip(np.log(values / counts / expected + 1e-100), -1, 1) / weights.sum()))
    return math.exp(centre) * scale, float(slope), (guessed + values / expected / scale) / (guessed + counts)


def fit_conversion(
    counts: Floats, exposure: Floats, prices: Floats, guessed_slope: float, constants: Constants
) -> tuple[float, float, float, float]:
    """Negative binomial regression: the usual rate, its slope on the price, that slope's variance, and u's shape."""
    guess = variance = constants.conversion_spread**2
    slope, doubt, weight = guessed_slope, constants.price_doubt**2, constants.conversion_items / guess**2
    usual = counts.sum() / (exposure @ np.exp(slope * prices))
    for steps in range(MOST_STEPS):
        expected = exposure * usual * np.exp(slope * prices)
        shares = 1 / (1 + variance * expected)
        scores, precisions = (counts - expected) * shares, expected * shares
        mean = precisions @ prices / precisions.sum()
        precision = precisions @ (prices - mean) ** 2 + 1 / doubt
        step = (scores @ (prices - mean) + (guessed_slope - slope) / doubt) / precision
        reach = 0.5 * 0.75**steps  # a full step can overshoot without end where a few prices are far apart
        step, growth = min(max(step, -reach), reach), (counts @ shares) / precisions.sum()
        slope, usual = slope + step, usual * growth * math.exp(-step * mean)
        excess = (scores**2 - counts * shares**2).sum()
        variance = min(max((excess + weight * guess) / (precisions @ precisions + weight), guess / 16), 2)
        if steps >= STEPS - 1 and abs(step) + abs(growth - 1) < 0.01:
            break
    return float(usual), float(slope), float(1 / precision), float(1 / variance)


def _bonuses(
    counts: Floats, clicks: Floats, usual: float, shape: float, events: float, constants: Constants
) -> tuple[Floats, float]:
    """Each item's, and an untried one's. A lesson is worth more the more events the slot has had, and so will have.

    The usual conversion may be that of one item that takes every click and hardly sells. So the items also share out a
    few supposed events, which the prior does not shrink and only their own clicks wear down.
    """
    evidence, clicks = shape + np.append(counts, 0), np.append(clicks, 0)
    supposed = constants.supposed_events * math.log(2 + events) / len(clicks)
    bonuses = np.maximum(
        constants.goal_optimism * np.sqrt(np.log(2 + events / evidence) / evidence),
        np.log1p(supposed / usual / (1 + clicks)),
    )
    return bonuses[:-1], float(bonuses[-1])


@entry(SOURCE)
def _count_clicks(histories: Table[History], buckets: Table[Bucket], arrived: Floats, now: float) -> Floats:
    """Each item's clicks; and the same, each by the chance that its event would have come by now."""
    sums = np.zeros((2, len(histories)))
    for row in range(len(histories)):
        for place in range(histories[row].first_bucket, histories[row].first_bucket + histories[row].buckets):
            bucket = buckets[place]
            sums[0, row] += clicks_in(bucket)
            for part in range(4 if bucket.reward else 0):
                served_at = bucket.first_at + (bucket.last_at - bucket.first_at) * (part + 0.5) / 4
                sums[1, row] += clicks_in(bucket) * arrived[delay_bin(max(now - served_at, 0.0))] / 4
    return sums
