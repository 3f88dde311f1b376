"""UCB-Threshold: an optimistic index, capped by the windows, against a threshold."""

import math
from typing import Final

from ennui.compiled import Table, inner
from ennui.evidence.descriptions import PRICE_STEP, Description
from ennui.evidence.events import Event
from ennui.evidence.fast_math import exp, log
from ennui.evidence.records import Bucket, History, Totals
from ennui.policies.auto.exposure import gather, is_signed
from ennui.policies.auto.model import estimate, last_change
from ennui.policies.auto.state import FALL, HEALING, POINTS, RENEWAL, Belief, Model, Posterior

BLIND_TRIAL: Final = 20.0  # the length of a first try until a reward has shown their scale
LONGEST_TRIAL: Final = 1000.0
MOST_LASTING: Final = 8
GOOD: Final = 1.4  # times an untried item's mean
LEAST_REACH, REACH_SHOWINGS = 0.02, 256
RENEWAL_CLICKS: Final = 10  # that a history needs, to start again from a renewal
RENEWAL_OPTIMISM: Final = 0.4  # in deviations
CATCH_UP: Final = 100_000  # impressions
STREAK_BAR: Final = 1.5  # times the threshold
STRETCH: Final = 128  # impressions
CLEARLY_BELOW: Final = 0.25  # of the threshold
# A returned item's retirement is news once its exposure has grown this much: if it is clearly below, and if not.
NEW_FALL, NEW_CASE = 1.25, 4.0


@inner
def steps_each(totals: Totals) -> float:
    """For each of the slot's impressions."""
    return (totals.step - totals.first_step + 1) / (totals.served + 1)


@inner
def rest_of(totals: Totals, item: Posterior) -> float:
    """The slot's impressions since the item's last."""
    last = item.count - 1
    return (
        max(item.age[item.count] - item.age[last] - item.steps[last] / 2, 0.0) / steps_each(totals)
        if last >= 0
        else 0.0
    )


@inner
def horizon(model: Model, totals: Totals, belief: Belief, item: Posterior) -> float:
    """The impressions for which a lesson about the item stays useful: until wear has undone it, or the slot ends."""
    constants, reach = model.constants, max(model.reach, LEAST_REACH)
    wearing = item.wearing / constants.wear_horizon + item.ageing * steps_each(totals) / constants.age_horizon / reach
    lasting = min(1 + totals.seen / constants.established, MOST_LASTING)
    ending = 1 / (reach * lasting * constants.slot_horizon * (totals.seen + constants.least_horizon))
    return float(1 / (wearing * belief.mean / belief.deviation + model.hazards[FALL] / constants.fall_horizon + ending))


@inner
def track_reach(model: Model, belief: Belief, event: Event) -> None:
    """Where pages or viewers differ, an item can win only some requests: as many as a good one wins twice running."""
    if promised(model, belief.mean, belief.worth) > GOOD * model.fresh.mean > 0:
        suits_both = belief.shown_at >= model.previous_began or not (event.signals or event.viewer)
        model.reach += (suits_both - model.reach) / REACH_SHOWINGS


@inner
def caught_up(model: Model, totals: Totals) -> float:
    """Another policy may have left much untested. That is made up little by little, not in the first hour."""
    return min((totals.seen - model.inherited + 1) / (min(model.inherited / 2, CATCH_UP) + 1), 1.0)


@inner
def optimistic_level(item: Posterior, worth: float, ceiling: float) -> float:
    """The λ at which trying an item breaks even: λ − mean = worth · E[(level − λ)⁺].

    That is the one-step optimistic Gittins index (Gutin and Farias, NeurIPS 2016).
    """
    mass, moment, index = 0.0, 0.0, item.level
    for point in range(POINTS - 1, 0, -1):
        mass += item.mass[point]
        moment += item.mass[point] * min(item.levels[point], ceiling)
        index = (item.level + worth * moment) / (1 + worth * mass)
        if index >= min(item.levels[point - 1], ceiling):
            break
    return index


@inner
def optimistic_rate(model: Model, totals: Totals, belief: Belief, item: Posterior) -> float:
    """The level's bonus, stretched to cover the doubt about wear too."""
    constants, lessons = model.constants, horizon(model, totals, belief, item) / belief.evidence
    scale = model.bonus_scale * caught_up(model, totals) ** 2
    ceiling = max(model.ceiling, item.level * (1 + math.sqrt(item.level_variance)))
    worth = scale * constants.optimism * exp(constants.optimism_power * log(lessons))
    bonus = optimistic_level(item, worth, ceiling) / item.level - 1
    # A long shot is cheap to check: z deviations above the mean are ruled out by 1 / z² of the evidence so far.
    if not is_signed(model):
        worth += scale * constants.quick_verdict * lessons * bonus**2 / (1 + bonus) / item.level_variance
        bonus = optimistic_level(item, worth, ceiling) / item.level - 1
    return belief.mean * (1 + bonus * math.sqrt(1 + item.upward_variance / item.level_variance))


@inner
def window_bound(clicks: float, exposure: float, nats: float) -> float:
    """The greatest rate that a window leaves plausible."""
    return (max(clicks, 0.0) + math.sqrt(2 * nats * max(clicks, 0.0)) + nats) / exposure


@inner
def _cap_by_windows(model: Model, buckets: Table[Bucket], item: Posterior, estimated: float) -> float:
    """Each bucket starts a window that runs to the present. The whole history's bound is the estimated index."""
    nats = model.constants.confidence_nats + model.constants.confidence_growth * log(1 + max(item.total_clicks, 0.0))
    index, views, reward, weighted_clicks, weighted = estimated, 0.0, 0.0, 0.0, 1e-9
    for place in range(item.count - 1, -1, -1):
        views, reward = views + buckets[item.first + place].seen, reward + buckets[item.first + place].reward
        weighted_clicks += item.weight[place] * item.clicks[place]
        weighted += item.weight[place] * item.exposure[place]
        bound = window_bound(weighted_clicks, weighted, nats) if place else estimated
        index = min(index, bound)
        item.windows[place, 0], item.windows[place, 1], item.windows[place, 2] = views, reward, bound - model.offset
    return index


@inner
def retest_index(model: Model, totals: Totals, mean: float, item: Posterior) -> float:
    """The λ at which looking again breaks even: what a missed rise has cost during the rest, against the look."""
    missed = moment = 0.0
    for place in range(1, last_change(item) + 1):
        rest = item.age[place] - item.age[place - 1] - (item.steps[place] + item.steps[place - 1]) / 2
        for change in (RENEWAL, HEALING):
            rate = item.rate_after[change, place]
            if change == RENEWAL and place >= item.count - 1:  # hardly tested, so it may well be higher
                rate *= 1 + RENEWAL_OPTIMISM / math.sqrt(model.change_shape)
            if rate > mean and rest > 0:
                looks = rest * (rate - mean) ** 2 / rate
                missed += item.odds[change, place] * looks
                moment += item.odds[change, place] * looks * rate
    worth = model.constants.retests / (item.total_odds * steps_each(totals) * item.dispersion)
    return (mean + worth * moment) / (1 + worth * missed)


@inner
def _starts_again(belief: Belief, buckets: Table[Bucket], item: Posterior) -> bool:
    """Once a renewal or a healing is as good as certain, the item's history starts there."""
    renewed, healed, most, at, clicks = 0.0, 0.0, 0.0, 0, 0.0
    for place in range(last_change(item) - 1, 0, -1):
        clicks += item.clicks[place]
        if clicks >= RENEWAL_CLICKS:
            renewed, healed = renewed + item.odds[RENEWAL, place], healed + item.odds[HEALING, place]
            if item.odds[RENEWAL, place] + item.odds[HEALING, place] > most:
                at, most = place, item.odds[RENEWAL, place] + item.odds[HEALING, place]
    if renewed + healed < 0.95 * item.total_odds or buckets[item.first + at].first_step <= belief.since_step:
        return False
    belief.changes[RENEWAL] += renewed / item.total_odds
    for change in (FALL, HEALING):
        belief.changes[change] += healed / item.total_odds
    for change in range(3):
        for place in range(1, at + 1):
            belief.at_risk[change] += item.at_risk[change, place]
    belief.since_step, belief.prior_rate = buckets[item.first + at].first_step, item.level
    return True


@inner
def price_worth(model: Model, description: Description) -> float:
    return model.price_slope * (description.price * PRICE_STEP - model.price_centre) if description.price else 0.0


@inner
def _goal_bonus(model: Model, belief: Belief) -> float:
    """The doubts about clicks and about their worth are independent, so their bonuses add as squares."""
    bonus = log(max((belief.hope + model.offset) / (belief.mean + model.offset), 1.0))
    return math.sqrt(bonus**2 + belief.goal_bonus**2) - bonus


@inner
def set_worth(model: Model, description: Description, belief: Belief) -> None:
    """Against an untried item at the usual price. So indices and the threshold stay on the scale of click rates."""
    if model.fresh.goal_bonus:
        bonus = _goal_bonus(model, belief) - _goal_bonus(model, model.fresh)
        belief.worth = price_worth(model, description) + belief.goal_level + bonus


@inner
def assess(
    model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, item: Posterior
) -> None:
    """Work the item's belief out afresh from its evidence."""
    constants = model.constants
    while True:
        gather(model, totals, history, buckets, belief, item)
        estimate(model, belief, item)
        if not _starts_again(belief, buckets, item):
            break
    belief.evidence = item.dispersion * belief.mean / belief.deviation**2
    highest = min(max(model.ceiling, belief.mean + belief.deviation), max(model.limit + model.offset, belief.mean))
    index = _cap_by_windows(model, buckets, item, min(optimistic_rate(model, totals, belief, item), highest))
    mean = min(belief.mean, index)
    belief.mean, belief.index = mean - model.offset, index - model.offset
    belief.hope = min(max(index, retest_index(model, totals, mean, item)), highest) - model.offset

    set_worth(model, history.description, belief)
    trial = min(
        constants.trial_clicks * model.size / (model.fresh.index + model.offset) * exp(-belief.promise), LONGEST_TRIAL
    )
    belief.owed = (trial if totals.rewards else BLIND_TRIAL) - belief.exposure
    belief.revived &= belief.owed > 0
    belief.new_exposure = belief.surprise = 0.0
    # Time alone changes an item that has a record, or rewards in flight.
    wait = max(2 * rest_of(totals, item) * steps_each(totals), 12 * totals.steps_per_reward)
    belief.due = totals.step + int(wait) if last_change(item) or belief.in_flight > belief.evidence / 4 else 2**62


@inner
def streak_cost(model: Model, belief: Belief) -> float:
    """An item that is rewarded when shown against its index goes on being shown while it earns this much."""
    return max(STREAK_BAR * threshold_for(model, belief), model.fresh.mean, 0.0)


@inner
def promised(model: Model, value: float, promise: float) -> float:
    """A plain untried item's index or priority, for one with this promise; or any item's, at this worth."""
    return (value + model.offset) * exp(promise) - model.offset if promise else value


@inner
def threshold_for(model: Model, belief: Belief) -> float:
    """The less its clicks are worth, the more of them an item needs."""
    return promised(model, model.threshold, -belief.worth)


@inner
def priority(model: Model, belief: Belief, added: float) -> float:
    """The index, less the optimism that exposure in flight is already testing. So a burst spreads over candidates."""
    constants, growth = model.constants, 1 + (belief.in_flight + belief.new_exposure + added) / belief.evidence
    value = belief.mean + (belief.hope - belief.mean) / math.sqrt(growth)
    value -= belief.deviation * (constants.caution * log(growth) + (growth - 1) / constants.largest_stake)
    if belief.revived and belief.owed > belief.new_exposure + added:
        return math.inf
    if belief.streak and belief.streak > added * streak_cost(model, belief):
        return math.inf
    if belief.exposure + belief.new_exposure + added < model.unbroken * (belief.exposure + belief.owed):
        value = max(value, promised(model, model.fresh.index + 1e-3 * model.fresh.deviation, belief.promise))
    return promised(model, value, belief.worth)


@inner
def track_threshold(model: Model, index: float) -> None:
    """The threshold is the lowest index that has lately been enough to be shown."""
    model.lowest_shown = min(model.lowest_shown, index) if model.shown % STRETCH else index
    model.shown += 1
    if model.shown % STRETCH == 0:
        model.threshold = min(model.lowest_shown, model.lowest_before)
        model.lowest_before = model.lowest_shown


@inner
def retires(model: Model, totals: Totals, belief: Belief) -> bool:
    """Retire an item that is below the threshold on settled evidence and has stopped being shown. Say if it is news."""
    threshold = threshold_for(model, belief)
    if belief.retired or belief.index >= threshold or belief.owed > 0 or belief.in_flight >= belief.exposure / 5:
        return False
    clearly = threshold - belief.index > CLEARLY_BELOW * abs(threshold)
    if totals.served - belief.shown_at < STRETCH + (
        0.0 if clearly else min((belief.shown_at - belief.run_began) / 4, belief.exposure)
    ):
        return False
    belief.retired = 1
    if belief.exposure < (NEW_FALL if clearly else NEW_CASE) * belief.retired_exposure:
        return False
    belief.retired_exposure = belief.exposure
    return True


@inner
def deciding_window(threshold: float, item: Posterior) -> int:
    """The window with the least bound under the threshold, or else the whole history."""
    chosen, least = 0, threshold
    for place in range(1, item.count):
        if item.windows[place, 2] < least:
            chosen, least = place, item.windows[place, 2]
    return chosen
