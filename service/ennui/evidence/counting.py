"""What each event adds to the evidence, and how an item's buckets open and merge."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, as_int, digest_of, entry, inner
from ennui.evidence.conditions import CONDITIONS, WORTHS, add_conditions
from ennui.evidence.contexts import Contexts, add_impression, add_reward, note_context
from ennui.evidence.descriptions import unpack_description
from ennui.evidence.events import (
    CLICK,
    CONTEXT,
    DESCRIBE,
    IMPRESSION,
    IN_CONTEXT,
    MUTED,
    OUTCOME,
    RETRACTION,
    REVISION,
    REVIVE,
    REWARD,
    UNCONFIRMED,
    VIEW,
    Event,
)
from ennui.evidence.records import (
    BINS_PER_DOUBLING,
    DELAY_BINS,
    INSTANT,
    LARGEST_REWARDS,
    MOST_BUCKETS,
    Bucket,
    History,
    Totals,
)
from ennui.evidence.silences import is_silent, note_arrival, note_impression, note_reward

Lookup = NDArray[np.int32]  # an open-addressed table of rows plus one, by item

NO_ROW: Final = -1
STOP: Final = -2
REWARDS_A_BUCKET: Final = 2  # the newest bucket takes about so many of the slot's rewards,
FINEST_SHARE: Final = 1 / 512  # and at least this share of the item's history
REST: Final = 200  # impressions of the slot, after which an item's return opens a bucket
REMEMBERED_DELAYS: Final = 4096
NEVER_MERGE: Final = 1e30
SOURCE: Final = digest_of("evidence")


@inner
def cell_of(histories: Table[History], lookup: Lookup, item: int) -> int:
    cell = (item * 2654435761 >> 8) & (len(lookup) - 1)
    while lookup[cell] and histories[lookup[cell] - 1].item != item:
        cell = (cell + 1) & (len(lookup) - 1)
    return cell


@inner
def row_of(histories: Table[History], lookup: Lookup, item: int) -> int:
    return int(lookup[cell_of(histories, lookup, item)]) - 1


@inner
def delay_bin(seconds: float) -> int:
    if seconds < INSTANT:
        return 0
    return int(min(BINS_PER_DOUBLING * math.log2(seconds / INSTANT) + 1, DELAY_BINS - 1.0))


@inner
def merge_closest(totals: Totals, history: History, buckets: Table[Bucket]) -> None:
    """Join the two neighbours that are smallest and shortest for how long ago they were, and most alike in reward."""
    first, last = history.first_bucket, history.first_bucket + history.buckets - 1
    unit = math.sqrt((totals.squares + totals.largest[-1] ** 2) / max(totals.rewards - LARGEST_REWARDS + 1, 1))
    unit = unit or abs(totals.largest[0]) or 1.0
    chosen, least, since = as_int(first), math.inf, float(buckets[last].served)
    for number in range(last - 1, first - 1, -1):
        older, newer = buckets[number], buckets[number + 1]
        since += older.served
        size = (older.served + newer.served) / since
        length = (newer.last_at - older.first_at) / (buckets[last].last_at - older.first_at + INSTANT)
        contrast = (older.reward * newer.seen - newer.reward * older.seen) / unit
        chi_squared = contrast**2 / ((older.seen * newer.seen + 1) * (abs(older.reward + newer.reward) / unit + 1))
        cost = (size + abs(length)) * math.sqrt(math.sqrt(since)) * (1 + chi_squared / 8)
        if older.first_step <= totals.rewarded_step < newer.first_step:  # a silence may start here
            cost *= 100
        if older.first_at < history.revived_at <= newer.first_at or older.first_at < totals.copied_at <= newer.first_at:
            cost = NEVER_MERGE
        if cost < least:
            chosen, least = number, cost
    older, newer = buckets[chosen], buckets[chosen + 1]
    older.last_at, older.last_step = max(older.last_at, newer.last_at), max(older.last_step, newer.last_step)
    older.served += newer.served
    older.seen += newer.seen
    older.reward += newer.reward
    older.muted_reward += newer.muted_reward
    older.answered += newer.answered
    if abs(newer.largest) > abs(older.largest):
        older.largest = newer.largest
    for knot in range(CONDITIONS):
        older.conditions[knot] += newer.conditions[knot]
    for number in range(chosen + 1, last):
        buckets[number] = buckets[number + 1]
    history.buckets -= 1


@inner
def _takes(totals: Totals, history: History, bucket: Bucket, event: Event) -> bool:
    """Whether the item's newest bucket should take this impression too."""
    if bucket.first_at < max(history.revived_at, totals.copied_at) <= event.at:
        return False
    if totals.clump_seconds and bucket.first_step <= totals.clumped_step < event.step:
        return False
    if bucket.last_step <= totals.rewarded_step and is_silent(totals):
        return False
    rest = event.at - bucket.last_at - (bucket.last_at - bucket.first_at) / 2
    if rest * totals.served > REST * (totals.now - totals.first_at):
        return False
    return (
        bucket.served < max(8, history.impressions * FINEST_SHARE)
        or bucket.served * (totals.rewards + 1) < REWARDS_A_BUCKET * totals.served
    )


@inner
def _open(totals: Totals, history: History, buckets: Table[Bucket], event: Event) -> None:
    while history.buckets >= min(3 + math.sqrt(history.impressions) / 2, MOST_BUCKETS) // 1:
        if history.buckets > 3 and totals.copied_at and history.buckets < MOST_BUCKETS:
            break  # a variant's own count says nothing of how much it was given
        merge_closest(totals, history, buckets)
    if history.buckets == history.room:
        for number in range(history.buckets):
            buckets[totals.buckets + number] = buckets[history.first_bucket + number]
        history.first_bucket, history.room = totals.buckets, min(2 * history.buckets + 1, MOST_BUCKETS)
        totals.buckets += history.room
    bucket = buckets[history.first_bucket + history.buckets]
    history.buckets += 1
    bucket.first_at = bucket.last_at = event.at
    bucket.first_step = bucket.last_step = event.step
    bucket.served = bucket.seen = 0
    bucket.reward = bucket.muted_reward = bucket.largest = bucket.answered = 0.0
    for knot in range(CONDITIONS):
        bucket.conditions[knot] = 0


@inner
def _serve(totals: Totals, history: History, buckets: Table[Bucket], event: Event) -> None:
    if totals.served == 0:
        totals.first_at, totals.first_step, totals.rewarded_step = event.at, event.step, event.step
    totals.step_jump = max(totals.step_jump, event.step - max(totals.step, totals.first_step))
    totals.step = max(totals.step, event.step)
    totals.served += 1
    totals.confirming = event.flags & UNCONFIRMED != 0
    totals.unconfirmed += totals.confirming
    note_impression(totals)
    if history.impressions == 0:
        history.first_at = event.at
    history.impressions += 1
    history.last_at = event.at
    if history.buckets == 0 or not _takes(totals, history, buckets[history.first_bucket + history.buckets - 1], event):
        _open(totals, history, buckets, event)
    bucket = buckets[history.first_bucket + history.buckets - 1]
    bucket.last_at, bucket.last_step = max(bucket.last_at, event.at), max(bucket.last_step, event.step)
    bucket.served += 1


@inner
def _bucket_of(history: History, buckets: Table[Bucket], event: Event) -> Bucket:
    """A batch shares its time, and may span buckets."""
    number, served = history.first_bucket + history.buckets - 1, (event.served_at, event.step)
    while number > history.first_bucket and (buckets[number].first_at, buckets[number].first_step) > served:
        number -= 1
    return buckets[number]


@inner
def _note_size(totals: Totals, bucket: Bucket, reward: float) -> None:
    if abs(reward) > abs(bucket.largest):
        bucket.largest = reward
    totals.reward += reward
    for rank in range(LARGEST_REWARDS):
        if abs(reward) > abs(totals.largest[rank]):
            totals.largest[rank], reward = reward, totals.largest[rank]
    totals.squares += reward * reward
    totals.negative_squares += min(reward, 0.0) ** 2


@inner
def _note_delay(totals: Totals, event: Event) -> None:
    delay = max(event.at - event.served_at, 0.0)
    totals.rewards += 1
    totals.delays[delay_bin(delay)] += 1
    totals.mean_delay += (delay - totals.mean_delay) / min(totals.rewards, REMEMBERED_DELAYS)
    if totals.rewards % REMEMBERED_DELAYS == 0:
        for place in range(DELAY_BINS):
            totals.delays[place] = totals.delays[place] / 2 if totals.delays[place] > 0.1 else 0


@inner
def _revise(totals: Totals, bucket: Bucket, event: Event) -> None:
    bucket.reward += event.reward - CLICK
    if event.flags & MUTED:
        bucket.muted_reward += event.reward - CLICK
    else:
        _note_size(totals, bucket, event.reward)
        totals.reward, totals.squares = totals.reward - CLICK, max(totals.squares - CLICK**2, 0.0)


@inner
def _revive(history: History, at: float) -> None:
    history.revived_at = at
    for knot in range(CONDITIONS):
        history.rewarded[knot] = 0


@inner
def _describe(totals: Totals, history: History, event: Event) -> None:
    """A new title or picture revives the item."""
    looks = history.description.looks
    unpack_description(event, history.description)
    totals.tagged |= history.description.tags[0] != 0
    if looks and looks != history.description.looks:
        _revive(history, event.at)


@inner
def count(
    totals: Totals,
    histories: Table[History],
    buckets: Table[Bucket],
    lookup: Lookup,
    contexts: Table[Contexts],
    event: Event,
) -> int:
    """Add one event, and return its item's row: `NO_ROW` if it adds nothing, `STOP` if it needs `Evidence.resume`."""
    if OUTCOME <= event.kind <= RETRACTION:
        return STOP
    if event.kind == CONTEXT:
        if len(contexts) == 0:
            totals.signalled = totals.has_contexts = 1
            return STOP
        note_context(contexts[0], event)
    if (event.kind > REVIVE and event.kind not in (DESCRIBE, REVISION)) or event.item < 0:
        return NO_ROW
    cell = cell_of(histories, lookup, as_int(event.item))
    if not lookup[cell] and event.kind != IMPRESSION:
        return NO_ROW
    room = min(2 * histories[lookup[cell] - 1].buckets + 1, MOST_BUCKETS) if lookup[cell] else 1  # as `_open` may need
    if totals.buckets + room > len(buckets) or (not lookup[cell] and totals.items == len(histories)):
        return STOP
    if not lookup[cell]:
        histories[totals.items].item = event.item
        lookup[cell] = totals.items = totals.items + 1
    row = int(lookup[cell]) - 1
    history, teaches, is_own = histories[row], not event.flags & MUTED, event.served_at >= totals.copied_at
    totals.now = max(totals.now, event.at)
    if event.kind == REVIVE:
        _revive(history, event.at)
        return row
    if event.kind == DESCRIBE:
        _describe(totals, history, event)
        return row
    in_context = event.flags & IN_CONTEXT != 0 and len(contexts) > 0
    if event.kind == IMPRESSION:
        _serve(totals, history, buckets, event)
        bucket = buckets[history.first_bucket + history.buckets - 1]
    else:
        bucket = _bucket_of(history, buckets, event)
        history.views += is_own and event.kind == VIEW
    if event.kind == (VIEW if event.flags & UNCONFIRMED else IMPRESSION):
        history.seen += is_own
        bucket.seen += 1
        totals.confirmed += event.kind == VIEW
        if teaches:
            totals.seen += 1
            totals.signalled |= event.signals != 0
            lift = add_impression(contexts[0], history, event, WORTHS[event.handicap]) if in_context else 1.0
            add_conditions(bucket.conditions, event, lift)
    elif event.kind == REWARD:
        history.feedback += is_own
        history.reward += is_own * event.reward
        bucket.reward += event.reward
        bucket.answered += teaches
        if not teaches:
            bucket.muted_reward += event.reward
        elif abs(event.reward) > 1e-15:
            if event.served_at >= history.revived_at:
                add_conditions(history.rewarded, event, 1.0)
            if in_context:
                add_reward(contexts[0], history, event)
            _note_size(totals, bucket, event.reward)
            _note_delay(totals, event)
            note_arrival(totals, event)
            note_reward(totals, histories, buckets, event)
    elif event.kind == REVISION:
        history.reward += is_own * (event.reward - CLICK)
        _revise(totals, bucket, event)
    return row


@entry(SOURCE)
def count_all(
    totals: Table[Totals],
    histories: Table[History],
    buckets: Table[Bucket],
    lookup: Lookup,
    contexts: Table[Contexts],
    events: Table[Event],
) -> int:
    """Count events until one stops it, and return how many were counted."""
    for done in range(len(events)):
        if count(totals[0], histories, buckets, lookup, contexts, events[done]) == STOP:
            return done
    return len(events)


@entry(SOURCE)
def fill_lookup(histories: Table[History], lookup: Lookup) -> None:
    for row in range(len(histories)):
        lookup[cell_of(histories, lookup, as_int(histories[row].item))] = row + 1


@entry(SOURCE)
def find_rows(histories: Table[History], lookup: Lookup, items: NDArray[np.int32]) -> NDArray[np.int64]:
    rows = np.empty(len(items), np.int64)
    for place in range(len(items)):
        rows[place] = row_of(histories, lookup, as_int(items[place]))
    return rows
