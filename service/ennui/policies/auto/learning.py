"""Keeping the beliefs up with the evidence. All periodic work is paced by the count of events, never by calls."""

import math
from typing import Final

import numpy as np

from ennui.compiled import Record, Table, as_int, digest_of, dtype_of, entry, inner
from ennui.evidence.conditions import POSITION, POSITION_PLACES, weight_of
from ennui.evidence.counting import FULL, NO_ROW, Lookup, count
from ennui.evidence.events import ASIDE, IMPRESSION, MUTED, OPENS, REVIVE, REWARD, UNCONFIRMED, Event
from ennui.evidence.records import Bucket, History, Totals
from ennui.policies.auto.exposure import fit_delay, fit_rewards
from ennui.policies.auto.population import FEW_REWARDS, add_to_sums, refit_prior
from ennui.policies.auto.ranking import Ranking, rerank
from ennui.policies.auto.selector import assess, priority, rest_of, retires, track_threshold
from ennui.policies.auto.state import Belief, Model, Work

SOURCE: Final = digest_of("evidence", "policies/auto")
WORK: Final = dtype_of(Work)
SWEEP_PACE: Final = 48  # events between visits
MOST_STALENESS: Final = 2000.0
REFIT_ROWS: Final = 2000


class Retired(Record):
    at: float
    item: int
    size: float
    reward: float
    bound: float
    threshold: float


@inner
def _price_fresh_items(model: Model, totals: Totals, buckets: Table[Bucket], work: Work) -> None:
    if totals.rewards:
        fit_delay(model, totals)
        fit_rewards(model, totals)
    assess(model, totals, work.no_history, buckets, model.fresh, work)
    model.next_fit = model.events + min(32 + model.events // 32, 4096)


@inner
def _finish_sweep(model: Model, totals: Totals, buckets: Table[Bucket], work: Work) -> None:
    if totals.rewards:
        refit_prior(model, totals)
    model.sums, model.cursor = work.no_sums, 0
    _price_fresh_items(model, totals, buckets, work)


@inner
def _rank(model: Model, beliefs: Table[Belief], ranking: Ranking, row: int) -> None:
    beliefs[row].priority = priority(model, beliefs[row], 0.0)
    rerank(model, beliefs, ranking, row)


@inner
def _refit(
    model: Model,
    totals: Totals,
    histories: Table[History],
    buckets: Table[Bucket],
    beliefs: Table[Belief],
    ranking: Ranking,
    work: Work,
    sweeps: int,
) -> None:
    """Sweeps over a sample of the items, and then a look at every one."""
    _finish_sweep(model, totals, buckets, work)
    for _ in range(sweeps):
        for row in range(totals.items - 1, -1, -1 - totals.items // REFIT_ROWS):
            assess(model, totals, histories[row], buckets, beliefs[row], work)
            add_to_sums(model, totals, histories[row], buckets, beliefs[row], work)
        _finish_sweep(model, totals, buckets, work)
    for row in range(totals.items):
        assess(model, totals, histories[row], buckets, beliefs[row], work)
        beliefs[row].heap_place, model.ranked = row, row + 1
        _rank(model, beliefs, ranking, row)


@inner
def _note_showing(model: Model, totals: Totals, belief: Belief, event: Event, is_new: bool) -> None:
    if event.flags & OPENS:
        if is_new:
            model.staleness *= 0.995
        elif not belief.retired and belief.retired_exposure == 0:  # another worker opened it too
            model.staleness += (2 * min(totals.served - belief.run_began, MOST_STALENESS) - model.staleness) / 16
    if not event.flags & ASIDE:
        if belief.retired or is_new:
            belief.retired, belief.run_began = 0, totals.served
        track_threshold(model, belief.index)


@entry(SOURCE)
def learn(
    all_totals: Table[Totals],
    histories: Table[History],
    buckets: Table[Bucket],
    lookup: Lookup,
    models: Table[Model],
    beliefs: Table[Belief],
    ranking: Ranking,
    events: Table[Event],
    retired: Table[Retired],
    refit_sweeps: int,
) -> tuple[int, int]:
    """Count events and learn from them. Returns how many, which is fewer when an array is full, and the retirements."""
    totals, model, work, retirements = all_totals[0], models[0], np.zeros(1, WORK)[0], 0
    if refit_sweeps >= 0:
        _refit(model, totals, histories, buckets, beliefs, ranking, work, refit_sweeps)
    for done in range(len(events)):
        event, rewards = events[done], totals.rewards
        row = FULL if retirements == len(retired) else count(totals, histories, buckets, lookup, event)
        if row == FULL:
            return done, retirements
        if row == NO_ROW:
            continue
        belief, is_new = beliefs[row], row == model.ranked
        if is_new:
            beliefs[row] = model.fresh
            belief.heap_place = row
            model.ranked += 1
        if event.kind == REVIVE:
            belief.prior_rate = max(belief.mean, model.fresh.mean) + model.offset
            belief.revived, belief.retired, belief.retired_exposure, belief.surprise = 1, 0, 0.0, math.inf
        elif event.flags & MUTED:
            pass
        elif event.kind == REWARD:
            belief.surprise += event.reward
        else:
            weight = weight_of(model.weights[POSITION:], POSITION_PLACES, as_int(event.position))
            if event.kind == IMPRESSION:
                _note_showing(model, totals, belief, event, is_new)
                belief.new_exposure += weight
            if event.kind != IMPRESSION or not event.flags & UNCONFIRMED:
                belief.surprise -= weight * belief.mean
        if abs(belief.surprise) > belief.tolerance or belief.new_exposure > 0.25 * belief.evidence + 4:
            assess(model, totals, histories[row], buckets, belief, work)
        _rank(model, beliefs, ranking, row)

        model.events += 1
        if rewards < totals.rewards <= 2 * FEW_REWARDS and totals.rewards & rewards == 0:
            _refit(model, totals, histories, buckets, beliefs, ranking, work, as_int(1))
        if model.events >= model.next_fit:
            _price_fresh_items(model, totals, buckets, work)
        if model.events % 16 == 0:
            for _ in range(min(totals.items, 16)):
                row = model.scanned = model.scanned + 1 if model.scanned + 1 < totals.items else 0
                if beliefs[row].due < totals.step:
                    assess(model, totals, histories[row], buckets, beliefs[row], work)
                    _rank(model, beliefs, ranking, row)
                    break
        if model.events < model.next_sweep:
            continue
        pace = model.events / (model.constants.sweeps * totals.items)
        model.next_sweep = model.events + int(max(min(pace, SWEEP_PACE), model.constants.fastest))
        row, history = model.cursor, histories[model.cursor]
        belief = beliefs[row]
        assess(model, totals, history, buckets, belief, work)
        if retires(model, totals, belief, rest_of(totals, history, buckets)):
            record, retirements = retired[retirements], retirements + 1
            record.at, record.item, record.threshold = totals.now, history.item, model.threshold
            least = 0  # the whole history decides, unless a later window is under the threshold too
            for place in range(1, work.count):
                if work.windows[place, 2] < min(model.threshold, work.windows[least, 2] if least else math.inf):
                    least = place
            record.size, record.reward, record.bound = work.windows[least]
        add_to_sums(model, totals, history, buckets, belief, work)
        _rank(model, beliefs, ranking, row)
        model.cursor += 1
        if model.cursor == totals.items:
            _finish_sweep(model, totals, buckets, work)
            model.next_sweep += max(min(32 + model.events // 100, 4096) - SWEEP_PACE * totals.items, 0)
    return len(events), retirements
