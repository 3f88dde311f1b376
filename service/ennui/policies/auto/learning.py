"""Keeping the beliefs up with the evidence. All periodic work is paced by the count of events, never by calls."""

from typing import Final

import numpy as np

from ennui.compiled import Record, Table, as_int, digest_of, dtype_of, entry, inner
from ennui.evidence.conditions import POSITION, POSITION_PLACES, weight_of
from ennui.evidence.contexts import Contexts
from ennui.evidence.counting import NO_ROW, STOP, Lookup, count
from ennui.evidence.events import (
    ASIDE,
    CLICK,
    DESCRIBE,
    IMPRESSION,
    MUTED,
    OPENS,
    REVISION,
    REVIVE,
    REWARD,
    UNCONFIRMED,
    Event,
)
from ennui.evidence.records import Bucket, History, Totals
from ennui.policies.auto.exposure import fit_delay, fit_rewards
from ennui.policies.auto.population import FEW_REWARDS, add_item, fit_buckets, fit_curves, refit_prior
from ennui.policies.auto.priors import MOST_ROWS, fit_priors, sampled_rows, set_prior
from ennui.policies.auto.ranking import Ranking, rerank
from ennui.policies.auto.selector import (
    assess,
    deciding_window,
    priority,
    promised,
    retires,
    set_worth,
    streak_cost,
    threshold_for,
    track_reach,
    track_threshold,
)
from ennui.policies.auto.signed import scale_bonus
from ennui.policies.auto.state import BUSY_ROWS, Belief, Model, Posterior, TagEffects
from ennui.policies.auto.weights import add_conditions, refit_weights

SOURCE: Final = digest_of("evidence", "policies/auto")
POSTERIOR: Final = dtype_of(Posterior)
TOLERANCE: Final = 0.4  # an item is assessed again once its rewards would move it by so many deviations,
STALE_SHARE: Final = 0.35  # or its exposure has grown by this share of its evidence
SWEEPS: Final = 6  # while the slot's events grow e-fold
FASTEST_SWEEP, SLOWEST_SWEEP = 10, 64  # events between visits
SCAN_PACE: Final = 16  # events between looks at as many rows, for one that is due
PRIOR_PACE: Final = 1.5  # events between fits of the priors, for each item
MOVED: Final = 0.25  # deviations of an untried item's index
REFIT_ROWS: Final = 2000
MOST_STALENESS: Final = 2000.0
LONGEST_STREAK: Final = 6  # rewards


class Retired(Record):
    at: float
    item: int
    size: float
    reward: float
    bound: float
    threshold: float


@inner
def _fit_fresh(model: Model, totals: Totals, buckets: Table[Bucket], item: Posterior) -> None:
    if totals.rewards:
        fit_delay(model, totals)
        fit_rewards(model, totals)
        model.unbroken = min(totals.items / model.constants.unbroken_items, 1.0)
    assess(model, totals, item.no_history, buckets, model.fresh, item)
    scale_bonus(model, totals, buckets, item)
    model.next_fit = model.events + min(32 + model.events // 32, 4096)


@inner
def _reassess(
    model: Model,
    totals: Totals,
    history: History,
    buckets: Table[Bucket],
    belief: Belief,
    tags: Table[TagEffects],
    item: Posterior,
) -> None:
    set_prior(model, tags, history.description, belief)
    assess(model, totals, history, buckets, belief, item)


@inner
def _start_sweep(model: Model, totals: Totals, item: Posterior) -> None:
    model.sums, model.sweep_row = item.no_sums, max(totals.items - 1, 0)


@inner
def _add_to_sweep(
    model: Model, totals: Totals, history: History, buckets: Table[Bucket], belief: Belief, item: Posterior
) -> None:
    fit_buckets(model, item)
    add_conditions(model, totals, history, buckets, item)
    add_item(model, belief, item)


@inner
def _finish_sweep(model: Model, totals: Totals, buckets: Table[Bucket], item: Posterior) -> None:
    if totals.rewards:
        refit_prior(model, totals)
        refit_weights(model)
    _start_sweep(model, totals, item)
    _fit_fresh(model, totals, buckets, item)


@inner
def _rank(model: Model, beliefs: Table[Belief], ranking: Ranking, row: int) -> None:
    beliefs[row].priority = priority(model, beliefs[row], 0.0)
    rerank(model, beliefs, ranking, row)


@inner
def _refit_priors(
    model: Model,
    totals: Totals,
    histories: Table[History],
    buckets: Table[Bucket],
    beliefs: Table[Belief],
    ranking: Ranking,
    tags: Table[TagEffects],
    item: Posterior,
) -> None:
    """A reward has an item assessed sooner than a silence does, so all that were shown are brought up to date first.

    So are the rest once the prior has moved, or they could not be weighed against an untried item.
    """
    for row in sampled_rows(totals):
        if beliefs[row].new_exposure:
            _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
            _rank(model, beliefs, ranking, row)
    fit_priors(model, totals, histories, beliefs, tags, item)
    _fit_fresh(model, totals, buckets, item)
    if abs(model.fresh.index - model.settled_index) > MOVED * model.fresh.deviation:
        model.settled_index = model.fresh.index
        for row in sampled_rows(totals):
            _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
            _rank(model, beliefs, ranking, row)
    model.next_prior_fit = model.events + int(PRIOR_PACE * min(totals.items, MOST_ROWS)) + model.events // 40


@inner
def _refit(
    model: Model,
    totals: Totals,
    histories: Table[History],
    buckets: Table[Bucket],
    beliefs: Table[Belief],
    ranking: Ranking,
    tags: Table[TagEffects],
    item: Posterior,
    sweeps: int,
) -> None:
    """Sweeps over a sample of the items, and then a look at every one."""
    _start_sweep(model, totals, item)
    fit_curves(model, model.sums)
    _fit_fresh(model, totals, buckets, item)
    for _ in range(sweeps):
        for row in range(totals.items - 1, -1, -1 - totals.items // REFIT_ROWS):
            _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
            _add_to_sweep(model, totals, histories[row], buckets, beliefs[row], item)
        if totals.rewards > FEW_REWARDS:
            fit_priors(model, totals, histories, beliefs, tags, item)
        _finish_sweep(model, totals, buckets, item)
    for row in range(totals.items):
        _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
        beliefs[row].heap_place, model.ranked = row, row + 1
        _rank(model, beliefs, ranking, row)


@inner
def _note_showing(model: Model, totals: Totals, belief: Belief, event: Event, is_new: bool) -> None:
    if event.flags & OPENS:
        if is_new:
            model.staleness *= 0.995
        elif not belief.retired and belief.retired_exposure == 0:  # another worker opened it too
            model.staleness += (2 * min(totals.served - belief.run_began, MOST_STALENESS) - model.staleness) / 16
    if is_new or (belief.retired and not event.flags & ASIDE):
        belief.retired, belief.run_began = 0, totals.served
    if event.position == 0:
        model.previous_began, model.request_began = model.request_began, totals.served
    if not event.flags & ASIDE:
        if not is_new:
            track_reach(model, belief, event)
        belief.shown_at = totals.served
        track_threshold(model, promised(model, belief.index, belief.worth))


@inner
def _note_event(model: Model, totals: Totals, history: History, belief: Belief, event: Event, is_new: bool) -> bool:
    """Say whether enough has happened for the item to be assessed again."""
    if event.kind == DESCRIBE and history.revived_at != event.at:
        return True
    if event.kind in (REVIVE, DESCRIBE):
        belief.prior_rate = max(belief.mean, model.fresh.mean) + model.offset
        belief.revived, belief.retired, belief.retired_exposure = 1, 0, 0.0
        return True
    if event.kind == REVISION:
        belief.surprise += event.reward - CLICK
    elif event.kind == REWARD:
        belief.surprise += event.reward
        if event.flags & ASIDE and belief.index < threshold_for(model, belief) and model.threshold > model.offset:
            belief.streak = min(max(belief.streak + event.reward, 0.0), LONGEST_STREAK * model.size)
    else:
        weight = weight_of(model.weights[POSITION:], POSITION_PLACES, as_int(event.position))
        if event.kind == IMPRESSION:
            _note_showing(model, totals, belief, event, is_new)
            belief.new_exposure += weight
            if belief.streak:
                belief.streak = max(belief.streak - weight * streak_cost(model, belief), 0.0)
        if event.kind != IMPRESSION or not event.flags & UNCONFIRMED:
            belief.surprise -= weight * belief.mean
    tolerance = min(TOLERANCE * belief.deviation * belief.evidence, 4 * model.size)
    return abs(belief.surprise) > tolerance or belief.new_exposure > STALE_SHARE * belief.evidence + 4


@inner
def _row_due(model: Model, totals: Totals, beliefs: Table[Belief]) -> int:
    for row in model.busy_rows:
        if row < totals.items and beliefs[row].due < totals.step:
            return int(row)
    for _ in range(min(totals.items, SCAN_PACE)):
        model.scan_row = model.scan_row + 1 if model.scan_row + 1 < totals.items else 0
        if beliefs[model.scan_row].due < totals.step:
            return model.scan_row
    return NO_ROW


@inner
def wants_tags(totals: Totals) -> bool:
    return totals.tagged > 0 and totals.rewards >= FEW_REWARDS


@entry(SOURCE, allocates=False)
def rank_by_worth(histories: Table[History], models: Table[Model], beliefs: Table[Belief], ranking: Ranking) -> None:
    """After a fit of the goal."""
    for row in range(len(histories)):
        set_worth(models[0], histories[row].description, beliefs[row])
        _rank(models[0], beliefs, ranking, row)


@entry(SOURCE)
def learn(
    all_totals: Table[Totals],
    histories: Table[History],
    buckets: Table[Bucket],
    lookup: Lookup,
    contexts: Table[Contexts],
    models: Table[Model],
    beliefs: Table[Belief],
    ranking: Ranking,
    tags: Table[TagEffects],
    events: Table[Event],
    retired: Table[Retired],
    refit_sweeps: int,
) -> tuple[int, int, bool]:
    """Count events and learn from them, until an array is full or the goal is due a fit.

    Returns how many, the retirements, and whether it was the evidence that stopped it.
    """
    totals, model, item, retirements = all_totals[0], models[0], np.zeros(1, POSTERIOR)[0], 0
    if refit_sweeps >= 0:
        _refit(model, totals, histories, buckets, beliefs, ranking, tags, item, refit_sweeps)
    for done in range(len(events)):
        event, rewards = events[done], totals.rewards
        is_full = retirements == len(retired) or (len(tags) == 0 and wants_tags(totals))
        if is_full or model.events >= model.next_goal_fit:
            return done, retirements, False
        row = count(totals, histories, buckets, lookup, contexts, event)
        if row == STOP:
            return done, retirements, True
        if row == NO_ROW:
            continue
        is_new = row == model.ranked
        if is_new:
            beliefs[row] = model.fresh
            beliefs[row].heap_place, model.ranked = row, row + 1
        if not event.flags & MUTED and _note_event(model, totals, histories[row], beliefs[row], event, is_new):
            _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
            if item.count > 4:
                model.busy_rows[row % BUSY_ROWS] = row
        if (
            is_new
            or done + 1 == len(events)
            or (events[done + 1].item, events[done + 1].kind) != (event.item, event.kind)
        ):
            _rank(model, beliefs, ranking, row)  # once for a run of like events

        model.events += 1
        if rewards < totals.rewards <= 2 * FEW_REWARDS and totals.rewards & rewards == 0:  # the first, and doublings
            _refit(model, totals, histories, buckets, beliefs, ranking, tags, item, as_int(1))
        if model.events >= model.next_fit:
            if model.events >= model.next_prior_fit and totals.rewards > FEW_REWARDS:
                _refit_priors(model, totals, histories, buckets, beliefs, ranking, tags, item)
            else:
                _fit_fresh(model, totals, buckets, item)
        row = _row_due(model, totals, beliefs) if model.events % SCAN_PACE == 0 else NO_ROW
        if row != NO_ROW:
            assess(model, totals, histories[row], buckets, beliefs[row], item)
            _rank(model, beliefs, ranking, row)
        if model.events < model.next_visit and not is_new:
            continue
        row = model.sweep_row
        _reassess(model, totals, histories[row], buckets, beliefs[row], tags, item)
        if retires(model, totals, beliefs[row]):
            record, retirements = retired[retirements], retirements + 1
            record.at, record.item, record.threshold = (
                totals.now,
                histories[row].item,
                threshold_for(model, beliefs[row]),
            )
            record.size, record.reward, record.bound = item.windows[deciding_window(record.threshold, item)]
        _add_to_sweep(model, totals, histories[row], buckets, beliefs[row], item)
        _rank(model, beliefs, ranking, row)
        model.sweep_row -= 1
        pace = model.events / (SWEEPS * totals.items)
        model.next_visit = model.events + int(max(min(pace, SLOWEST_SWEEP), FASTEST_SWEEP))
        if model.sweep_row < 0:
            _finish_sweep(model, totals, buckets, item)
            model.next_visit += max(min(32 + model.events // 100, 4096) - SLOWEST_SWEEP * totals.items, 0)
    return len(events), retirements, False
