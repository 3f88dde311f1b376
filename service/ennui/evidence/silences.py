"""Stretches in which nothing that the slot served earned any reward, as when a script fetches pages that nobody sees.

A *silence* lies between two rewarded impressions that are many usual gaps apart. Its *late* part is what follows the
first so many. Being late depends only on earlier impressions, so where all are seen, late ones earn as much as any.
"""

import math
from typing import Final

from ennui.compiled import Table, as_int, inner
from ennui.evidence.conditions import LATE, SILENT, count_of
from ennui.evidence.events import UNCONFIRMED, Event
from ennui.evidence.records import OPEN_SILENCES, Bucket, History, Totals

USUAL_GAPS: Final = 12.0
REMEMBERED_REWARDS: Final = 200
REMEMBERED_JUMPS: Final = 2000  # in rewards
FIRST_REWARDS: Final = 40  # until then the usual gap is unknown, and any long one is kept to be judged later
CLUMP_GAPS: Final = 12
DELAYS_TO_WAIT: Final = 4.0


@inner
def _onset(totals: Totals) -> float:
    return USUAL_GAPS * totals.steps_per_reward + 1.5 * totals.step_jump


@inner
def is_silent(totals: Totals) -> bool:
    """A long gap that comes one reward after another is no silence: rewards have just become rare."""
    is_long = totals.step - totals.rewarded_step > _onset(totals)
    return is_long and not totals.confirming and totals.rewarded_step != totals.lone_step


@inner
def note_impression(totals: Totals) -> None:
    if not is_silent(totals):
        totals.silent_since = math.inf
    elif totals.silent_since > totals.now:
        totals.silent_since = totals.now


@inner
def _overlap(totals: Totals, bucket: Bucket, start: int, end: int, late: bool) -> float:
    """The share of the bucket's steps that lie in the gap between two steps, if that is a silence."""
    if bucket.seen < bucket.served:  # its views are confirmed
        return 0.0
    onset = _onset(totals)
    steps = min(bucket.last_step + 1, end) - max(bucket.first_step, start + (onset if late else 1.0))
    return steps / (bucket.last_step + 1 - bucket.first_step) if steps > 0 and end - start > onset else 0.0


@inner
def silent_share(totals: Totals, bucket: Bucket, late: bool) -> float:
    """Of a bucket that is not empty, as far as is known yet."""
    share = bucket.conditions[SILENT + late] / count_of(bucket.conditions)
    if is_silent(totals):
        share += _overlap(totals, bucket, totals.rewarded_step, totals.step + 1, late)
    for gap in range(totals.silences):
        share += _overlap(totals, bucket, totals.silence_from[gap], totals.silence_until[gap], late)
    return float(min(share, 1.0))


@inner
def _add(totals: Totals, start: int, event: Event) -> None:
    gap = totals.silences
    least = _onset(totals) if totals.rewards > FIRST_REWARDS else 2 * totals.steps_per_reward
    if event.step - start > least and gap < OPEN_SILENCES:
        totals.silence_from[gap], totals.silence_until[gap] = start, event.step
        totals.silence_ended_at[gap], totals.silence_ended_by[gap] = event.served_at, event.item
        totals.silences += 1


@inner
def _drop(totals: Totals, gap: int) -> None:
    totals.silences = last = totals.silences - 1
    totals.silence_from[gap], totals.silence_until[gap] = totals.silence_from[last], totals.silence_until[last]
    totals.silence_ended_at[gap] = totals.silence_ended_at[last]
    totals.silence_ended_by[gap] = totals.silence_ended_by[last]


@inner
def _write_down(totals: Totals, histories: Table[History], buckets: Table[Bucket], gap: int) -> None:
    start, end = totals.silence_from[gap], totals.silence_until[gap]
    for row in range(totals.items):
        history = histories[row]
        history.rewarded[LATE] += history.item == totals.silence_ended_by[gap]
        for number in range(history.first_bucket + history.buckets - 1, history.first_bucket - 1, -1):
            bucket = buckets[number]
            if bucket.last_step <= start:
                break
            for late in (False, True):
                share = _overlap(totals, bucket, start, end, late)
                bucket.conditions[SILENT + late] += share * count_of(bucket.conditions)


@inner
def note_reward(totals: Totals, histories: Table[History], buckets: Table[Bucket], event: Event) -> None:
    settled_at = totals.now - DELAYS_TO_WAIT * totals.mean_delay
    for gap in range(totals.silences - 1, -1, -1):
        start = as_int(totals.silence_from[gap])
        if start < event.step < totals.silence_until[gap]:
            totals.silence_from[gap] = event.step
            if totals.silence_until[gap] - event.step <= _onset(totals):
                _drop(totals, gap)
            _add(totals, start, event)
        elif totals.rewards > 3 * FIRST_REWARDS and totals.silence_ended_at[gap] < settled_at:
            if totals.silence_until[gap] - start > _onset(totals):
                _write_down(totals, histories, buckets, gap)
            _drop(totals, gap)
    advance = max(event.step - totals.rewarded_step, 0)
    if (totals.rewarded_step != totals.lone_step or totals.rewards <= FIRST_REWARDS) and not event.flags & UNCONFIRMED:
        _add(totals, totals.rewarded_step, event)
    if advance > _onset(totals):
        totals.lone_step = event.step
    totals.step_jump *= 1 - 1 / REMEMBERED_JUMPS
    totals.steps_per_reward += (advance - totals.steps_per_reward) / min(totals.rewards, REMEMBERED_REWARDS)
    totals.rewarded_step += advance
    if advance:
        totals.silent_since = math.inf


@inner
def note_arrival(totals: Totals, event: Event) -> None:
    """A site may save up its rewards. Then a long pause ends with many at once, for old impressions."""
    usual_gap = (totals.now - totals.first_at) / (totals.rewards + CLUMP_GAPS) + 1e-9
    wait, totals.rewarded_at = totals.now - max(totals.rewarded_at, totals.first_at), totals.now
    if wait > CLUMP_GAPS * usual_gap:
        totals.pause, totals.paused_until, totals.paused_step, totals.clump = wait, totals.now, totals.step, 0
    if totals.now - totals.paused_until < totals.pause / 20 and event.at - event.served_at > totals.pause / 2:
        totals.clump += 1
        if totals.clump > max(totals.pause / usual_gap / 8, 4):
            totals.clumped_at, totals.clump_seconds = totals.paused_until, totals.pause
            totals.clumped_step = totals.paused_step
    elif event.step > totals.clumped_step and totals.now - totals.paused_until > totals.pause / 20:
        totals.clump_seconds = 0  # they come one by one again
