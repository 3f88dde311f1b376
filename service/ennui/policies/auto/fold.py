"""Folding events into the rule's memory. All periodic work is paced by the count of events, never by calls."""

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.counting import begin, credit, expose, note_showing, revive
from ennui.policies.auto.index import assess, priority
from ennui.policies.auto.kernel import as_bool, inner
from ennui.policies.auto.layout import Record, Records
from ennui.policies.auto.recovery import can_afford_retest, nominate, start_retest
from ennui.policies.auto.retirement import deciding_window, retires
from ennui.policies.auto.survey import finish_survey, fit_slot, price_fresh_items
from ennui.policies.auto.tide import STEP_SECONDS, follow_tide
from ennui.policies.events import IMPRESSION, REVIVE, REWARD

SURVEY_PACE = 16  # events between visits
LONGEST_TICK = 1024  # events between refits of the slot
STALE = 0.1  # an item is assessed again once its exposure has grown by this share of its evidence


@inner
def rank(slot: Record, histories: Records, ranks: Records, changed: NDArray[np.int32], row: int) -> None:
    ranks[row].key = priority(slot, histories[row], 0.0)
    changed[slot.changes & (len(changed) - 1)] = row
    slot.changes += 1


@inner
def tick(slot: Record, histories: Records) -> None:
    fit_slot(slot)
    if slot.cursor >= slot.rows:
        finish_survey(slot)
        if slot.nominee < slot.rows and can_afford_retest(slot):
            start_retest(slot, histories[slot.nominee])
        slot.cursor, slot.nominee_claim = 0, 0.0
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
            if slot.events == 0:
                slot.began_at = event.at
            slot.now = event.at
            if slot.now - slot.tide.at > STEP_SECONDS and not slot.signed:
                follow_tide(slot.tide, slot.now)
        if is_new:
            row = slot.rows
            slot.rows += 1
            row_of[event.item], ranks[row].item = row + 1, event.item

        history = histories[row]
        if event.kind == REVIVE:
            revive(slot, history)
        if is_new or event.kind == REVIVE:
            begin(slot, history)
            assess(slot, history, as_bool(False))
        if event.kind == REVIVE:
            history.revived = 1
        elif event.kind != REWARD:
            if event.kind == IMPRESSION:
                note_showing(slot, history, event, is_new)
            expose(slot, history, event)
        elif abs(event.reward) > 1e-15:  # silence already counts as zero
            credit(slot, history, event)

        if slot.events >= slot.next_tick:
            tick(slot, histories)
        slot.events += 1
        surprise = abs(history.new_reward) / history.evidence
        grown = history.exposure - history.assessed_exposure
        if surprise > 0.2 * history.deviation or grown > STALE * history.evidence + 4 or history.retesting:
            assess(slot, history, as_bool(False))
        rank(slot, histories, ranks, changed, row)

        if slot.cursor < slot.rows and (slot.events % SURVEY_PACE == 0 or event.kind == REWARD):
            row = slot.cursor
            slot.cursor += 1
            history = histories[row]
            assess(slot, history, as_bool(True))
            rank(slot, histories, ranks, changed, row)
            nominate(slot, history, row)
            if retires(slot, history):
                record = retired[retirements]
                record.at, record.item, record.threshold = slot.now, ranks[row].item, slot.threshold
                record.size, record.reward, record.bound = deciding_window(slot, history)
                retirements += 1
    return len(events), retirements
