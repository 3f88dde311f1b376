"""What a viewer has been shown and has clicked, in every slot: a short list of entries, least recent first.

An entry for the rules' `click_item` stands for the last click in its slot. Its `served` counts down the answers after
that. One with a negative item has, as `served`, the number of the version of that item that the viewer has seen.
The entries' bytes are also the stored form: changing them needs a new format version.
"""

from collections.abc import Collection, Iterable
from typing import Final, Self

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from ennui.compiled import entry, strict_inner
from ennui.engine.rules import NO_MEMORY, SOURCE, Records, Rules
from ennui.evidence.events import CLICKED_BEFORE, EVENT, IMPRESSION, MUTED, REWARD, UNCONFIRMED, VIEW, Events
from ennui.policies.base import (
    ANSWERS_AFTER_A_CLICK,
    CLICKED_EARLIER,
    CLICKED_RECENTLY,
    HOURS_AFTER_A_CLICK,
    NO_ITEM,
    Items,
)

MOST_ENTRIES: Final = 400
FADE_HOURS: Final = 7 * 24
IMPRESSIONS_THAT_TEACH: Final = 20

_ENTRY: Final = np.dtype([("item", "<i4"), ("slot", "<u2"), ("served", "u1"), ("seen", "u1"), ("hour", "<u2")])
_ENTRY_BYTES: Final = _ENTRY.itemsize
_MOST_BYTES: Final = MOST_ENTRIES * _ENTRY_BYTES
_CLICKED: Final = 0x80  # the top bit of `seen`
_MOST: Final = 0x7F
_SHORT: Final = 0xFFFF  # hours wrap around, as slot numbers do


class Memories:
    """Several viewers' memories, a row each."""

    __slots__ = ("entries", "sizes")

    def __init__(self, viewers: int, items: int = MOST_ENTRIES) -> None:
        """Empty ones. They take less room if the viewers will meet only so many `items`, in one slot."""
        self.entries = np.empty((viewers, min(items + 1, MOST_ENTRIES)), _ENTRY)
        self.sizes = np.zeros(viewers, np.int32)

    @classmethod
    def load(cls, stored: Collection[bytes]) -> Self:
        memories = cls(len(stored))
        rows = memories.entries.view(np.uint8).reshape(-1).data
        for row, memory in enumerate(stored):
            kept = memory[-_MOST_BYTES:]
            rows[row * _MOST_BYTES : row * _MOST_BYTES + len(kept)] = kept
            memories.sizes[row] = len(kept) // _ENTRY_BYTES
        return memories

    def stored(self, row: int) -> bytes:
        return self.entries[row, : self.sizes.item(row)].tobytes()


def with_events(stored: bytes, rules: Rules, events: bytes) -> bytes:
    """One stored memory, after some of that viewer's events."""
    memory = bytearray(stored + bytes(len(events) // EVENT.itemsize * _ENTRY_BYTES))  # each adds an entry at most
    size = _note_all(
        rules.record,
        np.frombuffer(memory, _ENTRY),
        len(stored) // _ENTRY_BYTES,
        np.frombuffer(bytearray(events), EVENT),
    )
    stored = bytes(memory[: size * _ENTRY_BYTES])
    for start in range(0, len(events), EVENT.itemsize):
        if events[start] == IMPRESSION and (version := events[start + EVENT.itemsize - 1]):
            stored = with_version(stored, int.from_bytes(events[start + 4 : start + 8], "little"), version)
    return stored


def version_seen(stored: bytes, item: int) -> int:
    at = _find_version(stored, item)
    return stored[at + len(_version_key(item))] if at >= 0 else 0


def with_version(stored: bytes, item: int, version: int) -> bytes:
    if (at := _find_version(stored, item)) >= 0:
        stored = stored[:at] + stored[at + _ENTRY_BYTES :]
    return (stored + _version_key(item) + bytes([version, 0, 0, 0]))[-_MOST_BYTES:]


def _version_key(item: int) -> bytes:
    """The entry's item, which is never NO_ITEM, and its slot."""
    return (NO_ITEM - item).to_bytes(4, "little", signed=True) + bytes(2)


def _find_version(stored: bytes, item: int) -> int:
    key = _version_key(item)
    at = stored.find(key)
    while at > 0 and at % _ENTRY_BYTES:
        at = stored.find(key, at + 1)
    return at


def capped_among(stored: bytes, rules: Rules, items: Iterable[int], now: float) -> list[int]:
    entries = np.frombuffer(bytearray(stored), _ENTRY)
    return [item for item in items if is_capped(rules.record, entries, len(entries), item, now)]


@register_jitable
def is_memorable(kind: int, flags: int, reward: float) -> bool:
    """Whether a view or a reward tells the memory anything."""
    return (kind == VIEW and flags & UNCONFIRMED != 0) or (kind == REWARD and reward > 0)


@strict_inner
def hour_of(now: float) -> int:
    return int(now / 3600) & _SHORT


@strict_inner
def _hours_since(entry: np.void, hour: int) -> int:
    return int((hour + 1 - entry["hour"]) & _SHORT)  # another worker may be in the next hour already


@strict_inner
def faded(entry: np.void, hour: int) -> tuple[int, int, bool]:
    """Times served and seen halve with each week since the item was last served. A click goes with the last of them."""
    weeks = min(_hours_since(entry, hour) // FADE_HOURS, 8)
    served, seen = np.int64(entry["served"]) >> weeks, np.int64(entry["seen"] & _MOST) >> weeks
    return int(served), int(seen), bool(served > 0 and entry["seen"] >= _CLICKED)


@strict_inner
def _find(entries: Records, size: int, slot: int, item: int) -> int:
    for at in range(size - 1, -1, -1):
        if entries[np.uint64(at)]["item"] == item and entries[at]["slot"] == slot:
            return at
    return -1


@strict_inner
def _drop(entries: Records, size: int, at: int) -> int:
    for later in range(at + 1, size):
        entries[np.uint64(later - 1)] = entries[np.uint64(later)]  # unsigned, or each index is tested for wrapping
    return size - 1


@strict_inner
def _make_room(entries: Records, size: int, slot: int) -> int:
    """A busy slot drops its own oldest entry, so that it cannot flush what another slot's frequency cap rests on."""
    own = oldest = 0
    for at in range(size - 1, -1, -1):
        if entries[at]["slot"] == slot:
            own, oldest = own + 1, at
    return _drop(entries, size, oldest if own >= MOST_ENTRIES // 4 else 0)


@strict_inner
def _append(entries: Records, size: int, slot: int, item: int, counts: tuple[int, int], hour: int) -> int:
    entry = entries[size]
    entry["item"], entry["slot"], entry["hour"] = item, slot, hour
    entry["served"], entry["seen"] = counts
    return size + 1


@strict_inner
def _note_answer(rules: np.void, entries: Records, size: int) -> int:
    at = _find(entries, size, rules["slot"], rules["click_item"])
    if at < 0:
        return size
    entries[at]["served"] -= 1
    return size if entries[at]["served"] else _drop(entries, size, at)


@strict_inner
def _note_click(rules: np.void, entries: Records, size: int, hour: int) -> int:
    at = _find(entries, size, rules["slot"], rules["click_item"])
    if at >= 0:
        size = _drop(entries, size, at)
    elif size >= MOST_ENTRIES - 1:  # the clicked item's own entry is yet to go back in
        size = _make_room(entries, size, rules["slot"])
    return _append(entries, size, rules["slot"], rules["click_item"], (ANSWERS_AFTER_A_CLICK, 0), hour)


@strict_inner
def note(rules: np.void, entries: Records, size: int, event: np.void) -> int:
    """Add an event, and return the memory's new size. An impression is marked with what the memory held before."""
    kind, slot, item, hour = event["kind"], rules["slot"], event["item"], hour_of(event["at"])
    is_served = kind == IMPRESSION
    if item == rules["click_item"] or not (is_served or is_memorable(kind, event["flags"], event["reward"])):
        return size
    if is_served and event["position"] == 0:
        size = _note_answer(rules, entries, size)
    at, served, seen, clicked = _find(entries, size, slot, item), 0, 0, False
    if at >= 0:
        served, seen, clicked = faded(entries[at], hour)
        size = _drop(entries, size, at)
    elif not is_served:  # feedback must not bring back a viewer who was erased
        return size
    elif size >= MOST_ENTRIES:
        size = _make_room(entries, size, slot)
    if is_served:
        event["repeat"] = seen
        event["flags"] |= CLICKED_BEFORE * clicked | MUTED * (served >= IMPRESSIONS_THAT_TEACH)
        served, seen = served + 1, seen + (event["flags"] & UNCONFIRMED == 0)
    elif kind == VIEW:
        seen += 1
    else:
        size, clicked = _note_click(rules, entries, size, hour), True
    return _append(entries, size, slot, item, (min(served, _MOST), min(seen, _MOST) | _CLICKED * clicked), hour)


@entry(SOURCE, allocates=False)
def _note_all(rules: Records, entries: Records, size: int, events: Events) -> int:
    for index in range(len(events)):
        size = note(rules[0], entries, size, events[index])
    return size


@entry(SOURCE, allocates=False)
def is_capped(rules: Records, entries: Records, size: int, item: int, now: float) -> bool:
    at = _find(entries, size, rules[0]["slot"], item)
    return bool(at >= 0 and faded(entries[at], hour_of(now))[0] >= rules[0]["cap"])


@strict_inner
def _holds(rising: Items, item: int) -> bool:
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rising[middle] < item else (low, middle)
    return low < len(rising) and rising[low] == item


@strict_inner
def _tell(viewer_item: np.void, item: int, repeat: int, clicked: int, barred: bool) -> None:
    viewer_item["item"], viewer_item["repeat"] = item, repeat
    viewer_item["clicked"], viewer_item["barred"] = clicked, barred


@entry(SOURCE, allocates=False)
def recall(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    requesters: Records,
    now: float,
    bars: Items,
    bar_spans: NDArray[np.int32],
    starts: NDArray[np.int32],
    viewer_items: Records,
) -> int:
    """Fill in what `Requests` tells a policy of each request's items, and return how many there are in all.

    A row of `bar_spans` marks off the rising stretch of `bars` that a request may not get. One row may serve for all.
    """
    slot, cap, click_item, hour = rules[0]["slot"], rules[0]["cap"], rules[0]["click_item"], hour_of(now)
    starts[0] = count = 0
    for request in range(len(requesters)):
        row, span = requesters[request]["memory"], bar_spans[min(request, len(bar_spans) - 1)]
        barred, about, has_just_clicked = bars[span[0] : span[1]], requesters[request]["about"], False
        for at in range(0 if row == NO_MEMORY else sizes[row]):
            entry = entries[np.uint64(row), at]
            if entry["slot"] != slot:
                continue
            if entry["item"] == click_item:
                has_just_clicked = _hours_since(entry, hour) <= HOURS_AFTER_A_CLICK
            elif entry["item"] != about and not (len(barred) and _holds(barred, entry["item"])):
                served, seen, clicked = faded(entry, hour)
                _tell(viewer_items[np.uint64(count)], entry["item"], seen, CLICKED_EARLIER * clicked, served >= cap)
                count += 1
        for at in range(starts[request], count if has_just_clicked else 0):
            if viewer_items[at]["clicked"]:
                viewer_items[at]["clicked"] = CLICKED_RECENTLY
        for item in barred:
            _tell(viewer_items[count], item, 0, 0, True)
            count += 1
        if about != NO_ITEM and not _holds(barred, about):
            _tell(viewer_items[count], about, 0, 0, True)
            count += 1
        starts[request + 1] = count
    return count
