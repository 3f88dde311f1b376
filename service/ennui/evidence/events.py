"""What happened in a slot. A policy's state is a function of these records, in order, and of nothing else.

The layout is also the stored one: changing it needs a new format version.
"""

import struct
import zlib
from typing import Annotated, Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, Int32, Record, dtype_of

Byte: TypeAlias = Annotated[int, "u1"]


class Event(Record):
    kind: Byte
    flags: Byte
    position: Byte  # 0 is first
    repeat: Byte  # times this viewer had seen the item before; 0 with no viewer
    item: Int32  # the item's number, which is never reused
    at: float  # seconds; workers' stamps may be out of order by a few milliseconds
    served_at: float  # the impression's `at`
    reward: float
    step: int  # names the impression; rises, with gaps, in serving order under an exact policy
    viewer: Annotated[int, "<u4"]  # part of the viewer's keyed hash; 0 with no viewer
    learner: Annotated[int, "<u4"]
    experiment: Annotated[int, "<u2"]  # 0 outside an experiment
    variant: Byte
    outcome: Byte  # with `signals`, the number of a named event: see `outcome_of`
    signals: Annotated[int, "<u2"]  # how the item suited the page and the reader: see signals.py
    handicap: Byte  # with those, what its position and repeat were thought to cost, in HANDICAP_STEPs of a logarithm
    version: Byte  # which of the item's versions was shown; 0 if they were not being tested


EVENT: Final = dtype_of(Event)
Events: TypeAlias = NDArray[np.void]
_PACKED: Final = struct.Struct("<BBBBidddqIIHBxHBx")
pack_event: Final = _PACKED.pack
unpack_events: Final = _PACKED.iter_unpack
REWARD_AT: Final = struct.calcsize("<BBBBidd")  # in bytes
_OUTCOME_AT: Final = _PACKED.size - 5
_LABEL_PADDING: Final = b"\xff"  # which UTF-8 never holds

# Kinds. A view or a reward repeats its impression's fields, and comes at most once.
IMPRESSION: Final = 0
VIEW: Final = 1  # only for UNCONFIRMED impressions, and always before their reward
REWARD: Final = 2
REVIVE: Final = 3  # an editor wants the item tried again, whatever its record
RETIRE: Final = 4  # an editor set the item aside; policies ignore it, as the item leaves their pool
EMPTY_ANSWER: Final = 5  # a request that got no item; any other request has one impression at position 0
FORGET: Final = 6  # items were deleted: for each bit n that is set in `step`, the one numbered `item` + n
# These two use `reward`, `step`, `viewer`, `signals`, `position` and `repeat` as room for other things.
DESCRIBE: Final = 7  # what the site says of an item that has been shown: see descriptions.py
CONTEXT: Final = 8  # part of the context of the IN_CONTEXT events that follow: see contexts.py
# These four repeat their impression's fields too, and follow its reward.
REVISION: Final = 9  # `reward` takes the place of a bare click
OUTCOME: Final = 10  # a named event, with `reward` as its value
CORRECTION: Final = 11  # the same, in place of the one that has just been retracted
RETRACTION: Final = 12  # one is withdrawn, for good or to be corrected
OUTCOME_SIGNS: Final = {OUTCOME: 1, CORRECTION: 1, RETRACTION: -1}  # what each adds to its name's count
LABEL: Final = 13  # all its other bytes are part of the id that came with the named event before it
# Every reader passes over a kind that it does not know.

CLICK: Final = 1.0  # the reward of a bare click

# Flags that a policy sets.
OPENS: Final = 1  # the first showing of a run: the item's first try, or its return
ASIDE: Final = 2  # not the rule's own choice (a pin, or a stand-in for a filtered item): published rules skip it
# Flags that the service sets.
UNCONFIRMED: Final = 4  # in flight, but no evidence until its VIEW arrives
CLICKED_BEFORE: Final = 8  # this viewer had already clicked the item
MUTED: Final = 16  # past this viewer's share of influence: counted in totals, never handed to a policy
CROWD: Final = 32  # the viewer id stands for many readers, so the request is treated as having none
UNCOUNTED: Final = 64  # only in a crawler's tokens: nothing was stored, and feedback is ignored
IN_CONTEXT: Final = 128  # its request had a context

DAY_SECONDS: Final = 86_400
HANDICAP_STEP: Final = 1 / 32


def opens_request(events: Events) -> NDArray[np.bool_]:
    """Picks one event of each request."""
    kind = events["kind"]
    picked: NDArray[np.bool_] = (kind == IMPRESSION) & (events["position"] == 0) | (kind == EMPTY_ANSWER)
    return picked


def outcome_number(name: str) -> int:
    """Never 0, which stands for the plain reward."""
    return zlib.crc32(name.encode()) % 0xFFFFFF + 1


def outcome_of(events: Events) -> NDArray[np.int64]:
    numbers: NDArray[np.int64] = events["signals"].astype(np.int64) << 8 | events["outcome"]
    return numbers


def named(event: bytes, outcome: int) -> bytes:
    """A packed event, with the number of a name."""
    return event[:_OUTCOME_AT] + outcome.to_bytes(3, "little") + event[_OUTCOME_AT + 3 :]


def labels(text: str) -> bytes:
    encoded, room = text.encode(), EVENT.itemsize - 1
    parts = (encoded[start : start + room] for start in range(0, len(encoded), room))
    return b"".join(bytes([LABEL]) + part.ljust(room, _LABEL_PADDING) for part in parts)


def label_at(packed: bytes, start: int) -> str:
    """The text of the labels that begin at this byte, if any do."""
    text = b""
    while packed[start : start + 1] == bytes([LABEL]):
        text, start = text + packed[start + 1 : start + EVENT.itemsize], start + EVENT.itemsize
    return text.rstrip(_LABEL_PADDING).decode()


class Entries(NamedTuple):
    """Rewards and named events as amounts to add or take away. A revision takes a click away, and adds its reward."""

    places: NDArray[np.intp]  # among the events
    outcomes: NDArray[np.int64]  # 0 for a reward
    signs: NDArray[np.int64]
    values: Floats


def entries_of(events: Events) -> Entries:
    kinds = events["kind"]
    places = np.flatnonzero((kinds == REWARD) | (kinds >= REVISION) & (kinds <= RETRACTION))
    places = places.repeat(1 + (kinds[places] == REVISION))
    kinds, is_replaced = kinds[places], np.diff(places, append=-1) == 0
    return Entries(
        places,
        outcome_of(events)[places] * (kinds >= OUTCOME),
        np.where(is_replaced | (kinds == RETRACTION), -1, 1),
        np.where(is_replaced, CLICK, events["reward"][places]),
    )


def days_of(events: Events) -> NDArray[np.int64]:
    """Of serving, in UTC, from 1970."""
    days: NDArray[np.int64] = (events["served_at"] / DAY_SECONDS).astype(np.int64)
    return days


def request_of(events: Events) -> NDArray[np.uint64]:
    """A hash that is the same for all events of one request, whose impressions have consecutive steps."""
    first_step: NDArray[np.uint64] = (events["step"] - events["position"]).view(np.uint64)
    return scrambled(events["served_at"].view(np.uint64)) + first_step


def scrambled(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """MurmurHash3's finaliser."""
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        bits = (bits ^ bits >> np.uint64(33)) * np.uint64(multiplier)
    return bits ^ bits >> np.uint64(33)


def forgetting(items: NDArray[np.int32], at: float) -> Events:
    firsts, which = np.unique(items & ~63, return_inverse=True)
    events = np.zeros(len(firsts), EVENT)
    events["kind"], events["item"], events["at"] = FORGET, firsts, at
    np.bitwise_or.at(events["step"], which, np.int64(1) << (items & 63))
    return events


def forgotten(events: Events) -> NDArray[np.int32]:
    """The items that `FORGET` events name."""
    which, bits = np.nonzero(events["step"][:, None] >> np.arange(64) & 1)
    items: NDArray[np.int32] = (events["item"][which] + bits).astype(np.int32)
    return items
