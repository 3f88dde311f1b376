"""What happened in a slot. A policy's state is a function of these records, in order, and of nothing else.

The layout is also the stored one: changing it needs a new format version.
"""

import struct
from typing import Annotated, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Int32, Record, dtype_of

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
    outcome: Byte  # always 0 so far: which named event a reward is, with `reward` as its value
    signals: Annotated[int, "<u2"]  # how the item suited the page and the reader: see signals.py
    handicap: Byte  # with those, what its position and repeat were thought to cost, in HANDICAP_STEPs of a logarithm
    version: Byte  # always 0 so far: which of the item's headlines was shown


EVENT: Final = dtype_of(Event)
Events: TypeAlias = NDArray[np.void]
_PACKED: Final = struct.Struct("<BBBBidddqIIHBxHBx")
pack_event: Final = _PACKED.pack
unpack_events: Final = _PACKED.iter_unpack

# Kinds. A view or a reward repeats its impression's fields, and comes at most once.
IMPRESSION: Final = 0
VIEW: Final = 1  # only for UNCONFIRMED impressions, and always before their reward
REWARD: Final = 2
REVIVE: Final = 3  # an editor wants the item tried again, whatever its record
RETIRE: Final = 4  # an editor set the item aside; policies ignore it, as the item leaves their pool
EMPTY_ANSWER: Final = 5  # a request that got no item; any other request has one impression at position 0
FORGET: Final = 6  # items were deleted: for each bit n that is set in `step`, the one numbered `item` + n
# These two use `reward`, `step`, `viewer` and `signals` as room for other things.
DESCRIBE: Final = 7  # what the site says of an item that has been shown: see descriptions.py
CONTEXT: Final = 8  # part of the context of the IN_CONTEXT events that follow: see contexts.py
# Every reader passes over a kind that it does not know.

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

HANDICAP_STEP: Final = 1 / 32


def opens_request(events: Events) -> NDArray[np.bool_]:
    """Picks one event of each request."""
    kind = events["kind"]
    picked: NDArray[np.bool_] = (kind == IMPRESSION) & (events["position"] == 0) | (kind == EMPTY_ANSWER)
    return picked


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
