"""One slot's event log and totals."""

import itertools
import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from ennui.evidence.events import EVENT
from ennui.store.claims import Claim, record_call
from ennui.store.keys import SlotKeys
from ennui.store.link import Link
from ennui.store.scripts import EVENTS_PER_READ, Call, Script

_OPEN, _SERVE, _READ, _FORGET = Script("open_log"), Script("serve"), Script("read_log"), Script("forget")
_ENTRIES_PER_READ = 500
_TOTALS = ("impressions", "views", "feedback", "reward", "duplicate", "late", "duplicate_share")


class Totals(NamedTuple):
    counts: dict[str, float]  # for life, but for the share of recent feedback that was duplicate
    events: dict[str, tuple[int, float]]  # each name's count and value
    log_length: int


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
        self._record_receipt = keys.receipt(secrets.token_hex(8))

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
        return record_call(self.keys, self._record_receipt, next(self._batches), claims, version)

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

    async def totals(self) -> Totals:
        async with self._link.client() as redis:
            state = {name.decode(): value for name, value in cast(Any, await redis.hgetall(self.keys.state)).items()}
        names = sorted(field.removeprefix("count:") for field in state if field.startswith("count:"))
        return Totals(
            {name: float(state.get(name, 0)) for name in _TOTALS},
            {name: (int(state[f"count:{name}"]), float(state.get(f"value:{name}", 0))) for name in names},
            offset(state.get("head", b"0")),
        )
