"""UCB-Threshold: an optimistic index, capped by the windows, against a threshold."""

import math
from typing import Final

from ennui.compiled import Table, inner
from ennui.evidence.conditions import count_of
from ennui.evidence.records import Bucket, History, Totals
from ennui.policies.auto.exposure import gather
from ennui.policies.auto.model import POINTS, RENEWAL, estimate
from ennui.policies.auto.state import Belief, Model, Work

BLIND_TRIAL: Final = 20.0  # the length of a first try until a reward has shown their scale
LONGEST_TRIAL: Final = 1000.0
STRETCH: Final = 128  # impressions
CLEARLY_BELOW: Final = 0.25  # of the threshold
# A returned item's retirement is news once its exposure has grown this much: if it is clearly below, and if not.
NEW_FALL, NEW_CASE = 1.25, 4.0


@inner
def optimistic_level(work: Work, mean: float, worth: float) -> float:
    """The λ at which trying an item breaks even: λ − mean = worth · E[(level − λ)⁺].

    That is the one-step optimistic Gittins index (Gutin and Farias, NeurIPS 2016).
    """
    mass = moment = 0.0
    index = mean
    for point in range(POINTS - 1, 0, -1):
        mass += work.mass[point]
        moment += work.mass[point] * work.level[point]
        index = (mean + worth * moment) / (1 + worth * mass)
        if index >= work.level[point - 1]:
            break
    return index


@inner
def window_bound(clicks: float, exposure: float, nats: float) -> float:
    """The greatest rate that a window leaves plausible."""
    return (clicks + math.sqrt(2 * nats * max(clicks, 0.0)) + nats) / exposure


@inner
def confidence_nats(model: Model, work: Work, rest: float) -> float:
    """It grows while an item rests, so that bad luck is not final."""
    clicks, constants = 0.0, model.constants
    for place in range(work.count):
        clicks += work.clicks[place]
    rested = math.log1p(rest / (work.impressions[work.count] + 1))
    return (
        constants.confidence_nats
        + constants.confidence_growth * math.log1p(max(clicks, 0.0))
        + constants.rest_nats * rested
    )


@inner
def rest_of(totals: Totals, history: History, buckets: Table[Bucket]) -> float:
    """The slot's impressions since the item's last."""
    if history.buckets == 0:
        return 0.0
    steps = totals.step - buckets[history.first_bucket + history.buckets - 1].last_step
    return max(steps, 0) * totals.served / (totals.step - totals.first_step + 1)


@inner
def _renew(model: Model, belief: Belief, buckets: Table[Bucket], work: Work) -> bool:
    """Once a renewal is as good as certain, the item's history starts again there."""
    odds, most, at, clicks = 0.0, 0.0, 0, 0.0
    for place in range(work.count - 1, 0, -1):
        clicks += work.clicks[place]
        if clicks >= 10:
            odds += work.change_odds[RENEWAL, place]
            if work.change_odds[RENEWAL, place] > most:
                at, most = place, work.change_odds[RENEWAL, place]
    if odds < 0.95 * work.total or buckets[work.first + at].first_step <= belief.since_step:
        return False
    belief.renewals += 1
    belief.at_risk += work.age[at]
    belief.since_step, belief.prior_rate = buckets[work.first + at].first_step, work.level_mean
    return True


@inner
def assess(model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, work: Work) -> None:
    constants = model.constants
    while True:
        gather(model, totals, history, buckets, belief, work)
        level, level_variance, _, upwards = estimate(model, belief, work)
        if not _renew(model, belief, buckets, work):
            break
    belief.evidence = work.dispersion * belief.mean / belief.deviation**2
    steps_each = (totals.step - totals.first_step + 1) / (totals.served + 1)
    shortness = work.wearing / constants.wear_horizon + work.ageing * steps_each / constants.age_horizon
    shortness = shortness * belief.mean / belief.deviation + model.fall_hazard / constants.fall_horizon
    horizon = 1 / (shortness + 1 / (constants.slot_horizon * (totals.seen + constants.least_horizon)))
    bonus = (
        optimistic_level(work, level, constants.optimism * (horizon / belief.evidence) ** constants.power) / level - 1
    )
    index = belief.mean * (1 + bonus * math.sqrt(1 + constants.upside * upwards / (level_variance + 1e-12)))
    index = min(index, max(model.limit + model.offset, belief.mean))

    rest = rest_of(totals, history, buckets)
    nats, clicks, exposure, weighted_clicks, weighted = confidence_nats(model, work, rest), 0.0, 0.0, 0.0, 1e-9
    estimated = index
    for place in range(work.count - 1, -1, -1):
        clicks, exposure = clicks + work.clicks[place], exposure + work.exposure[place]
        weighted_clicks += work.weight[place] * work.clicks[place]
        weighted += work.weight[place] * work.exposure[place]
        bound = max(window_bound(weighted_clicks, weighted, nats), 1e-3 * belief.mean) if place else estimated
        index = min(index, bound)
        work.windows[place, 0] = exposure * work.dispersion
        work.windows[place, 1] = (clicks - model.offset * exposure) * work.dispersion
        work.windows[place, 2] = bound - model.offset
    belief.mean = min(belief.mean, index) - model.offset
    belief.index = index - model.offset

    fresh = model.fresh
    trial = min(constants.trial_clicks * model.size / (fresh.index + model.offset), LONGEST_TRIAL)
    belief.owed = (trial if totals.rewards else BLIND_TRIAL) - belief.exposure
    belief.revived &= belief.owed > 0
    belief.new_exposure = belief.surprise = 0.0
    belief.due = totals.step + int(max(constants.patience * rest * steps_each, 12 * totals.steps_per_reward))
    if count_of(history.rewarded) < 4 and belief.in_flight < belief.evidence / 4:
        belief.due = 2**62
    belief.tolerance = min(constants.tolerance * belief.deviation * belief.evidence, 4 * work.dispersion)


@inner
def priority(model: Model, belief: Belief, added: float) -> float:
    """The index, less the optimism that exposure in flight is already testing. So a burst spreads over candidates."""
    constants, added = model.constants, added + belief.new_exposure
    growth = 1 + (belief.in_flight + added) / belief.evidence
    value = belief.mean + (belief.index - belief.mean) / math.sqrt(growth)
    value -= belief.deviation * (constants.caution * math.log(growth) + (growth - 1) / constants.largest_stake)
    if belief.owed > added:
        return math.inf if belief.revived else max(value, model.fresh.index + 1e-3 * model.fresh.deviation)
    return value


@inner
def track_threshold(model: Model, index: float) -> None:
    """The threshold is the lowest index that has lately been enough to be shown."""
    model.lowest_shown = min(model.lowest_shown, index) if model.shown % STRETCH else index
    model.shown += 1
    if model.shown % STRETCH == 0:
        model.threshold = min(model.lowest_shown, model.lowest_before)
        model.lowest_before = model.lowest_shown


@inner
def retires(model: Model, totals: Totals, belief: Belief, rest: float) -> bool:
    """Retire an item that is below the threshold on settled evidence and has stopped being shown. Say if it is news."""
    if belief.retired or belief.index >= model.threshold or belief.owed > 0 or belief.in_flight >= belief.exposure / 5:
        return False
    clearly = model.threshold - belief.index > CLEARLY_BELOW * abs(model.threshold)
    if rest < STRETCH + (0.0 if clearly else (totals.served - rest - belief.run_began) / 4):
        return False
    belief.retired = 1
    if belief.exposure < (NEW_FALL if clearly else NEW_CASE) * belief.retired_exposure:
        return False
    belief.retired_exposure = belief.exposure
    return True
