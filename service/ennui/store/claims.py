"""Requests to count feedback once, and the keys in which `record.lua` marks that it has.

| Key                     | Holds, for each impression of a block of serials                                 |
|-------------------------|----------------------------------------------------------------------------------|
| `counted:BLOCK`         | Two bits: it has had its reward; its view                                        |
| `counted:BLOCK:clicks`  | Two more: the reward is a bare click; that click was implied, and is yet to come |
| `counted:BLOCK:NAME`    | A bit: it has had that named event, with no id                                   |
| `values:ID`             | For one id, each value that it has had                                           |
"""

import struct
from collections.abc import Iterable
from hashlib import blake2b
from typing import NamedTuple, TypeAlias

from ennui import limits
from ennui.evidence import events
from ennui.store.keys import SlotKeys
from ennui.store.scripts import Call, Script

(
    REWARD_CLAIM, CLICK_CLAIM, VIEW_CLAIM, OUTCOME_CLAIM, IDENTIFIED_CLAIM, IMPLIED_VIEW_CLAIM, IMPLIED_CLICK_CLAIM,
) = range(7)  # fmt: skip

_CLAIM = struct.Struct("<HHBddHBHH")  # the last is the length of the name and the events that follow
_BLOCK_BITS = 13
_RECORD = Script(
    "record",
    REWARD_CLAIM=REWARD_CLAIM,
    CLICK_CLAIM=CLICK_CLAIM,
    VIEW_CLAIM=VIEW_CLAIM,
    OUTCOME_CLAIM=OUTCOME_CLAIM,
    IDENTIFIED_CLAIM=IDENTIFIED_CLAIM,
    IMPLIED_VIEW_CLAIM=IMPLIED_VIEW_CLAIM,
    IMPLIED_CLICK_CLAIM=IMPLIED_CLICK_CLAIM,
    CLAIM_LAYOUT=f"{_CLAIM.format}c0",
    REVISION=events.REVISION,
    OUTCOME=events.OUTCOME,
    CORRECTION=events.CORRECTION,
    RETRACTION=events.RETRACTION,
    EVENT_BYTES=events.EVENT.itemsize,
    REWARD_AT=events.REWARD_AT,
    MOST_VALUES=limits.VALUES_PER_ID,
    CORRECTION_SECONDS=limits.CORRECTION_SECONDS,
)


class Named(NamedTuple):
    """The named event that a claim is for, or is implied by."""

    name: bytes
    quota: int  # a new name counts against this limit; 0 is none
    event_id: bytes  # a digest, or empty


# The impression's serial, the kind of claim, its deadline, its reward or value, any name, and the records to log.
Claim: TypeAlias = tuple[int, int, float, float, Named | None, bytes]


def record_call(keys: SlotKeys, receipt: str, batch: int, claims: Iterable[Claim], version: int) -> Call:
    """Replies with the time and, unless `version` is outdated, a letter for each claim."""
    used, blocks = [keys.state, keys.log, receipt], dict[int, int]()
    own_keys: dict[str, int] = {}
    packed: list[bytes] = []
    for serial, kind, deadline, value, named, records in claims:
        block, within = divmod(serial, 1 << _BLOCK_BITS)
        if block not in blocks:
            blocks[block] = len(used) + 1
            used += keys.counted(block), keys.counted(block, ":clicks")
        own = quota = name_bytes = 0
        if named:
            name, quota, event_id = named
            key = (
                keys.values(event_id)
                if event_id
                else keys.counted(block, f":{blake2b(name, digest_size=8).hexdigest()}")
            )
            if key not in own_keys:
                used.append(key)
                own_keys[key] = len(used)
            own, name_bytes, records = own_keys[key], len(name), name + records
        packed += (
            _CLAIM.pack(blocks[block], 2 * within, kind, deadline, value, own, quota, name_bytes, len(records)),
            records,
        )
    return _RECORD(tuple(used), f"{batch}:", b"".join(packed), version)
