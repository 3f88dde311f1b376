"""One slot's event log and totals."""

import itertools
import secrets
import struct
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from ennui.evidence.events import EVENT
from ennui.store.keys import SlotKeys
from ennui.store.link import Link
from ennui.store.scripts import EVENTS_PER_READ, Call, Script

_OPEN, _SERVE, _RECORD, _READ = Script("open_log"), Script("serve"), Script("record"), Script("read_log")
_FORGET = Script("forget")

# What a claim is for. Both kinds of view share a bit.
REWARD_CLAIM, VIEW_CLAIM, IMPLIED_VIEW_CLAIM = range(3)
_CLAIM = struct.Struct("<HHBddH")  # the last is the length of the events that follow
_CLAIM_IN_LUA = f"{_CLAIM.format}c0"
_BLOCK_BITS = 13
_FIRST_BLOCK_KEY = 4
_ENTRIES_PER_READ = 500
_TOTALS = ("impressions", "views", "feedback", "reward", "duplicate", "late", "duplicate_share")

# A request to count an event once: the impression's serial, the kind, the deadline, the reward, and the event itself
# after those of its context.
Claim = tuple[int, int, float, float, bytes]


class Unseen(NamedTuple):
    now: float
    reached: bytes | None = None  # None: the log no longer holds the reader's position
    events: bytes = b""
    head: bytes | None = None
    version: int = 0


def offset(log_position: bytes) -> int:
    """How many events the log held up to this position."""
    return int(log_position.partition(b"-")[0])


class SlotLog:
    def __init__(self, link: Link, number: int) -> None:
        self._link = link
        self.keys = keys = SlotKeys(number)
        # Batches are numbered and the last is remembered, so that one sent twice is stored once.
        self._batches = itertools.count()
        self._serve_keys = (keys.state, keys.log, keys.receipt(secrets.token_hex(8)))
        self._record_keys = (keys.state, keys.log, keys.receipt(secrets.token_hex(8)))

    async def open(self, version: int, overruled: int = 0) -> None:
        await self._link.run(_OPEN((self.keys.state, self.keys.log), version, overruled))

    async def drop(self) -> None:
        """The slot's other keys expire."""
        async with self._link.client() as redis:
            await redis.unlink(self.keys.state, self.keys.log, self.keys.snapshot, self.keys.context_names)

    def append_call(
        self,
        log_position: bytes,
        events: bytes,
        *,
        impressions: int,
        version: int,
        most_unseen: int,
        needs_last_batch: bool,
        deadline: float,
    ) -> Call:
        """Replies with a verdict, the time and, unless `outdated` or `lost`, a position and others' events up to it."""
        return _SERVE(
            self._serve_keys,
            next(self._batches),
            log_position,
            events,
            len(events) // EVENT.itemsize,
            impressions,
            version,
            most_unseen,
            int(needs_last_batch),
            int(deadline * 1e6),
        )

    def record_call(self, claims: Iterable[Claim], version: int) -> Call:
        """Replies with the time and, unless `version` is outdated, a letter for each claim."""
        blocks: dict[int, int] = {}
        packed: list[bytes] = []
        for serial, kind, deadline, reward, event in claims:
            block, within = divmod(serial, 1 << _BLOCK_BITS)
            key = blocks.setdefault(block, _FIRST_BLOCK_KEY + len(blocks))
            packed += _CLAIM.pack(key, 2 * within + (kind != REWARD_CLAIM), kind, deadline, reward, len(event)), event
        keys = (*self._record_keys, *map(self.keys.counted, blocks))
        return _RECORD(keys, f"{next(self._batches)}:", b"".join(packed), version, _CLAIM_IN_LUA, EVENT.itemsize)

    async def forget(self, log_position: bytes, events: bytes) -> bool:
        """Append `FORGET` events, unless others came after this position."""
        call = _FORGET((self.keys.state, self.keys.log), log_position, events, len(events) // EVENT.itemsize)
        return bool(await self._link.run(call))

    async def read(self, log_position: bytes) -> Unseen:
        microseconds, *rest = await self._link.run(
            _READ((self.keys.state, self.keys.log), log_position, _ENTRIES_PER_READ)
        )
        return Unseen(microseconds / 1e6, *rest)

    async def read_from(self, start: int, most: int) -> tuple[int, bytes]:
        """Up to `most` events from offset `start`, or from the oldest one kept; and the offset of the first."""
        first, events = start, b""
        while len(events) < most * EVENT.itemsize:
            reached = first + len(events) // EVENT.itemsize
            async with self._link.client() as redis:
                entries: Any = await redis.xrange(
                    self.keys.log, reached + 1, reached + EVENTS_PER_READ, min(most, _ENTRIES_PER_READ)
                )
                # The log may have been trimmed past all of that.
                entries = entries or await redis.xrange(self.keys.log, reached + 1, count=1)
            if not entries:
                break
            page = b"".join(fields[b""] for _, fields in entries)
            page_start = offset(entries[-1][0]) - len(page) // EVENT.itemsize
            if page_start > reached:
                first, events = page_start, page
            else:
                events += page[(reached - page_start) * EVENT.itemsize :]
        return first, events[: most * EVENT.itemsize]

    async def totals(self) -> dict[str, float]:
        """Lifetime counts, the share of recent feedback that was duplicate, and as `events` the log's length."""
        async with self._link.client() as redis:
            head, *values = await redis.hmget(self.keys.state, ["head", *_TOTALS])
        totals = {name: float(value or 0) for name, value in zip(_TOTALS, values, strict=True)}
        return totals | {"events": offset(cast(bytes, head or b"0"))}
