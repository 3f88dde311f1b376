"""Folding events into the rule's memory. All periodic work is paced by the count of events, never by calls."""

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.delay import await_clicks, catch_up, count_delay, decay
from ennui.policies.auto.index import assess, priority
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CLASSES, CURVES, DELAYS, KEPT, RETIRED, Record, Records
from ennui.policies.auto.retirement import retires, track_threshold
from ennui.policies.auto.survey import FEW_REWARDS, finish_survey, fit_slot, price_fresh_items
from ennui.policies.auto.weights import interest
from ennui.policies.events import ASIDE, CLICKED_BEFORE, IMPRESSION, OPENS, REVIVE, REWARD, UNCONFIRMED, VIEW

SURVEY_PACE = 16  # events between visits
LONGEST_TICK = 1024  # events between refits of the slot
STALE = 0.1  # an item is assessed again once its exposure has grown by this share of its evidence
MOST_CROWDING = 64.0


@inner
def begin(slot: Record, history: Record) -> None:
    """Give an item a blank history, and a first try."""
    history.exposure = history.settled = history.reward = history.new_reward = history.kept_reward = 0.0
    history.unconfirmed = history.retired_exposure = history.fading = 0.0
    history.born = history.shown_at = history.run_began = slot.clock
    history.stamp, history.unworn, history.marks, history.state, history.revived = slot.now, 1.0, 0, KEPT, 0
    for scale in range(DELAYS):
        history.pending[scale] = 0.0
    for curve in range(CURVES):
        history.worn[curve] = history.fit[curve] = 0.0


@inner
def weigh(slot: Record, event: Record) -> tuple[int, int, int, float]:
    """The impression's three classes, and its exposure."""
    position, repeat = min(event.position, CLASSES - 1), min(event.repeat, CLASSES - 1)
    clicked = event.flags & CLICKED_BEFORE != 0
    return position, repeat, int(clicked), slot.positions.weight[position] * interest(slot, repeat, clicked) * slot.tide


@inner
def expose(slot: Record, history: Record, event: Record) -> None:
    position, repeat, clicked, exposure = weigh(slot, event)
    catch_up(slot, history)
    seen_share = (slot.confirmed + 100) / (slot.offered + 100)
    if event.kind == IMPRESSION and event.flags & UNCONFIRMED:
        slot.offered += 1
        added = exposure * seen_share
        history.unconfirmed += added
    else:
        added = exposure
        if event.kind == VIEW:
            slot.confirmed += 1
            replaced = min(history.unconfirmed, exposure)
            history.unconfirmed -= replaced
            added -= replaced
        slot.clock += exposure
        history.exposure += exposure
        history.shown_at = slot.clock
        await_clicks(history.pending, exposure)
        await_clicks(slot.pending, exposure)
        if slot.rewards > 0:
            forecast = history.mean * exposure
            slot.positions.awaited[position] += forecast / slot.positions.weight[position]
            slot.repeats.awaited[repeat] += forecast / slot.repeats.weight[repeat]
            slot.clicked.awaited[clicked] += forecast / slot.clicked.weight[clicked]
    history.in_flight += added
    history.owed -= added


@inner
def credit(slot: Record, history: Record, event: Record) -> None:
    position, repeat, clicked, exposure = weigh(slot, event)
    reward = event.reward
    count_delay(slot, event.at - event.served_at)
    history.new_reward += reward
    slot.reward += reward
    slot.earned += reward
    slot.squares += reward * reward
    if slot.rewards > FEW_REWARDS:
        slot.explained += reward * history.mean * exposure
        slot.positions.reward[position] += reward
        slot.repeats.reward[repeat] += reward
        slot.clicked.reward[clicked] += reward
    if reward < 0 and not slot.signed:
        slot.signed, slot.rewards, slot.explained = 1, 0, 0.0
        slot.centre_score = slot.centre_weight = slot.spread_score = slot.spread_weight = 0.0
    slot.rewards += 1
    if slot.rewards <= FEW_REWARDS:
        slot.next_tick = slot.events


@inner
def note_showing(slot: Record, history: Record, event: Record, is_new: bool) -> None:
    if event.flags & OPENS:
        if is_new:
            slot.crowding *= 0.99
        elif history.state == KEPT and history.retired_exposure == 0:  # another worker opened it too
            slot.crowding = min(slot.crowding + 2, MOST_CROWDING)
    if not event.flags & ASIDE:
        if history.state == RETIRED:
            history.state, history.run_began = KEPT, slot.clock
        track_threshold(slot, history.index)


@inner
def rank(slot: Record, histories: Records, ranks: Records, changed: NDArray[np.int32], row: int) -> None:
    ranks[row].key = priority(slot, histories[row], 0.0)
    changed[slot.changes & (len(changed) - 1)] = row
    slot.changes += 1


@inner
def tick(slot: Record) -> None:
    fit_slot(slot)
    if slot.cursor >= slot.rows:
        finish_survey(slot)
        slot.cursor = 0
    price_fresh_items(slot)
    slot.next_tick = slot.events + min(32 + slot.events // 64, LONGEST_TICK)


def fold(
    events: Records,
    slots: Records,
    histories: Records,
    ranks: Records,
    row_of: NDArray[np.int32],
    changed: NDArray[np.int32],
    retired: Records,
) -> tuple[int, int]:
    """Return how many events were folded, which is fewer than all when an array is full, and how many items retired.

    `row_of` holds each item's row plus one. `changed` is a ring of the rows whose keys changed.
    """
    slot = slots[0]
    retirements = 0
    for done in range(len(events)):
        event = events[done]
        if event.item < 0 or event.kind > REVIVE:
            continue
        row = row_of[event.item] - 1 if event.item < len(row_of) else -1
        is_new = row < 0
        if is_new and event.kind != IMPRESSION:
            continue
        if retirements == len(retired) or (is_new and (event.item >= len(row_of) or slot.rows == len(histories))):
            return done, retirements
        if event.at > slot.now:
            decay(slot.pending, event.at - slot.now)
            slot.now = event.at
        if is_new:
            row = slot.rows
            slot.rows += 1
            row_of[event.item], ranks[row].item = row + 1, event.item

        history = histories[row]
        due = is_new or event.kind == REVIVE
        if due:
            begin(slot, history)
            assess(slot, history, bool(0))
        if event.kind == REVIVE:
            history.revived = 1
        elif event.kind != REWARD:
            if event.kind == IMPRESSION:
                note_showing(slot, history, event, is_new)
            expose(slot, history, event)
        elif abs(event.reward) > 1e-15:  # silence already counts as zero
            credit(slot, history, event)

        if slot.events >= slot.next_tick:
            tick(slot)
        slot.events += 1
        surprise = abs(history.new_reward) / history.evidence
        grown = history.exposure - history.assessed_exposure
        if surprise > 0.2 * history.deviation or grown > STALE * history.evidence + 4:
            assess(slot, history, bool(0))
        rank(slot, histories, ranks, changed, row)

        if slot.cursor < slot.rows and (slot.events % SURVEY_PACE == 0 or event.kind == REWARD):
            row = slot.cursor
            slot.cursor += 1
            history = histories[row]
            assess(slot, history, bool(1))
            rank(slot, histories, ranks, changed, row)
            if retires(slot, history):
                record = retired[retirements]
                record.at, record.item, record.threshold = slot.now, ranks[row].item, slot.threshold
                record.size, record.reward, record.bound = history.bound_size, history.bound_reward, history.index
                retirements += 1
    return len(events), retirements
