"""What one viewer has been shown and has clicked, as a short string of entries, least recent first.

An entry for item 0 stands for the last click in its slot. Its `served` counts down the answers after that.
"""

import struct
from collections.abc import Sequence
from typing import Any, Final, TypeVar

import numpy as np
from numpy.typing import NDArray

from ennui.policies.base import ANSWERS_AFTER_A_CLICK, HOURS_AFTER_A_CLICK, VIEWER_ITEM

MOST_ENTRIES: Final = 400
FADE_HOURS: Final = 7 * 24
IMPRESSIONS_THAT_TEACH: Final = 20

_ENTRY: Final = np.dtype([("item", "<i4"), ("slot", "<u2"), ("served", "u1"), ("seen", "u1"), ("hour", "<u2")])
_KEY, _COUNTS = struct.Struct("<iH"), struct.Struct("<BBH")
_SIZE: Final = _ENTRY.itemsize
_CLICKED: Final = 0x80  # the top bit of `seen`
_MOST: Final = 0x7F
_SHORT: Final = 0xFFFF  # slot numbers and hours wrap around
_BARRED: Final = 0x100
_RECENT_CLICK: Final = 0

Number = TypeVar("Number", int, NDArray[np.int64])


def _faded(served: Number, seen: Number, then: Number, hour: int) -> tuple[Number, Number, Number]:
    """Counts halve with each week since the item was last served, and a click goes with the last of them."""
    weeks = ((hour + 1 - then) & _SHORT) // FADE_HOURS  # another worker may be in the next hour already
    served = served >> weeks
    return served, (seen & _MOST) >> weeks, (seen >> 7) * (served > 0)


def note(
    memory: bytes, slot: int, item: int, now: float, *, served: int = 0, seen: int = 0, clicked: int = 0
) -> tuple[bytes, int, int, int]:
    """The memory with this added; and what it held before: times served, times seen, and whether clicked."""
    key, hour = _KEY.pack(item, slot & _SHORT), int(now // 3600) & _SHORT
    if (at := _find(memory, key)) >= 0:
        was_served, was_seen, then = _COUNTS.unpack_from(memory, at + _KEY.size)
        was_served, was_seen, was_clicked = _faded(was_served, was_seen, then, hour)
        others = memory[:at] + memory[at + _SIZE :]
    elif served:
        was_served = was_seen = was_clicked = 0
        others = memory if len(memory) < MOST_ENTRIES * _SIZE else _make_room(memory, slot)
    else:  # feedback must not bring back a viewer who was erased
        return memory, 0, 0, 0
    counts = _COUNTS.pack(
        min(was_served + served, _MOST), min(was_seen + seen, _MOST) | _CLICKED * (was_clicked | clicked), hour
    )
    if clicked:
        others = _with_recent_click(others, slot, hour)
    return others + key + counts, was_served, was_seen, was_clicked


def note_answer(memory: bytes, slot: int) -> bytes:
    """The memory, one answer further from the viewer's last click."""
    at = _find(memory, _KEY.pack(_RECENT_CLICK, slot & _SHORT))
    if at < 0:
        return memory
    left = memory[at + _KEY.size] - 1
    if not left:
        return memory[:at] + memory[at + _SIZE :]
    return b"%b%c%b" % (memory[: at + _KEY.size], left, memory[at + _KEY.size + 1 :])


def _with_recent_click(memory: bytes, slot: int, hour: int) -> bytes:
    key = _KEY.pack(_RECENT_CLICK, slot & _SHORT)
    if (at := _find(memory, key)) >= 0:
        memory = memory[:at] + memory[at + _SIZE :]
    elif len(memory) >= (MOST_ENTRIES - 1) * _SIZE:  # the clicked item's own entry is yet to go back in
        memory = _make_room(memory, slot)
    return memory + key + _COUNTS.pack(ANSWERS_AFTER_A_CLICK, 0, hour)


def _find(memory: bytes, key: bytes) -> int:
    at = memory.find(key)
    while at > 0 and at % _SIZE:
        at = memory.find(key, at + 1)
    return at


def _make_room(memory: bytes, slot: int) -> bytes:
    """A busy slot drops its own oldest entry, so that it cannot flush what another slot's frequency cap rests on."""
    own = np.flatnonzero(np.frombuffer(memory, _ENTRY)["slot"] == slot & _SHORT)
    at = int(own[0]) * _SIZE if len(own) >= MOST_ENTRIES // 4 else 0
    return memory[:at] + memory[at + _SIZE :]


def viewer_items(
    memories: Sequence[bytes], barred: Sequence[Sequence[int]], slot: int, now: float, cap: int | None
) -> tuple[NDArray[np.int32], NDArray[Any]]:
    """What each request knows about items, as a policy takes it, from its viewer's memory and the items it bars."""
    requests = np.arange(len(memories))
    entries = np.frombuffer(b"".join(memories), _ENTRY)
    served, seen, then = (entries[name].astype(np.int64) for name in ("served", "seen", "hour"))
    hour = int(now // 3600)
    served, seen, clicked = _faded(served, seen, then, hour)
    facts = seen | clicked << 7 | _BARRED * (served >= (cap or _MOST + 1))
    owners = requests.repeat([len(memory) // _SIZE for memory in memories])
    own, is_item = entries["slot"] == slot & _SHORT, entries["item"] != _RECENT_CLICK
    is_recent = np.zeros(len(memories), np.bool_)
    is_recent[owners[own & ~is_item & ((hour + 1 - then) & _SHORT <= HOURS_AFTER_A_CLICK)]] = True
    # One sort on (request, item, facts) puts a bar after what is remembered of the same item, and the last one stands.
    remembered = ((owners << 32 | entries["item"]) << 9 | facts)[own & is_item]
    bars = [(request << 32 | item) << 9 | _BARRED for request, items in enumerate(barred) for item in items]
    keys = np.concatenate([remembered, np.array(bars, np.int64)])
    keys.sort()
    pairs = keys >> 9
    keys = keys[pairs != np.append(pairs[1:], -1)]
    found = np.empty(len(keys), VIEWER_ITEM)
    found["item"], found["repeat"] = keys >> 9 & 0x7FFFFFFF, keys & _MOST
    found["clicked"], found["barred"] = (keys >> 7 & 1) << is_recent[keys >> 41], keys & _BARRED
    return keys.searchsorted(np.arange(len(memories) + 1) << 41).astype(np.int32), found
