"""A slot as one worker holds it: its settings, and a replica kept in step with its log."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from time import monotonic

from ennui.errors import EnnuiError, NotFoundError, StoreUnavailableError
from ennui.evidence.events import EVENT, forgetting, forgotten
from ennui.policies.base import Items, Snapshot
from ennui.replica.state import Replica
from ennui.serving.clock import Clock
from ennui.serving.context_watch import ContextWatch
from ennui.serving.slot_config import SlotConfig
from ennui.store.context_names import ContextNameStore
from ennui.store.link import Link
from ennui.store.log import SlotLog, offset
from ennui.store.snapshots import Snapshots, pack, unpack

IDLE_SECONDS = 0.3
_LEAST_EVENTS_BETWEEN_SNAPSHOTS = 25_000
_STATE_BYTES_AN_EVENT = 256
_QUICK_REPLAY = 200_000  # events
_FORGET_EVENTS_AT_ONCE = 4096
_LAST_GOOD_ITEMS = 200
_BASELINES_NOTED = 32
_SECONDS_BETWEEN_FAILED_LOADS = 10

logger = logging.getLogger(__name__)


class Slot:
    def __init__(self, link: Link, config: SlotConfig, now: float, refresh: Callable[[], Awaitable[None]]) -> None:
        self.config = config
        self.number = config.number
        self.log = SlotLog(link, self.number)
        self.context_names = ContextNameStore(link, self.log.keys)
        self.context_watch = ContextWatch()
        self.clock = Clock(now)
        self.replica: Replica | None = None
        self.synced_at = 0.0
        self.removed = False
        self.last_good: dict[int, None] = {}  # most recently served last
        self.baselines: tuple[tuple[str, ...], ...] = ()  # some of those that requests have brought since a review
        # A counter in Redis would rewind on a failover, and make new impressions look like old ones' duplicates.
        self.next_serial = secrets.randbits(43) << 20
        self._refresh = refresh
        self._snapshots = Snapshots(link, self.log.keys)
        self._snapshot_offset = 0
        self._snapshot_gap = _LEAST_EVENTS_BETWEEN_SNAPSHOTS
        self._may_load_at = 0.0
        self._catching_up = asyncio.Lock()

    def configure(self, config: SlotConfig) -> None:
        self.config = config
        if self.replica:
            self.replica.configure(config.plan)

    def note_baseline(self, ids: tuple[str, ...]) -> None:
        if len(self.baselines) < _BASELINES_NOTED and ids not in self.baselines:
            self.baselines += (ids,)

    def note_served(self, items: list[int]) -> None:
        last_good = self.last_good
        for item in reversed(items):
            last_good.pop(item, None)
            last_good[item] = None
        if len(last_good) > 2 * _LAST_GOOD_ITEMS:
            self.last_good = dict.fromkeys(list(last_good)[-_LAST_GOOD_ITEMS:])

    async def catch_up(self) -> Replica:
        """Read the log to its end, from the snapshot if need be."""
        async with self._catching_up:
            while True:
                replica = self.replica or await self._load()
                before = replica.offset
                if await self._follow(replica):
                    if replica is not self.replica or (replica.offset > before and self._has_been_idle):
                        replica.counts.catch_up()
                        self.note_served(replica.counts.latest[::-1, 0].tolist())
                    self.replica, self.synced_at = replica, monotonic()
                    return replica
                self.replica = None
                await self._confirm()

    @property
    def _has_been_idle(self) -> bool:
        return monotonic() - self.synced_at > IDLE_SECONDS

    @property
    def needs_snapshot(self) -> bool:
        return self.replica is not None and self.replica.offset - self._snapshot_offset >= self._snapshot_gap

    async def forget(self, removed_among: Callable[[Items], Awaitable[Items]], least_share: float) -> int:
        """Log that deleted items are forgotten, if they are that share of those shown. Returns how many were."""
        done = 0
        while True:
            replica = await self.catch_up()
            log_position, shown = replica.log_position, replica.shown_items()
            removed = await removed_among(shown)
            if len(removed) <= (0 if done else least_share * len(shown)):
                return done
            events = forgetting(removed, self.clock.now())[:_FORGET_EVENTS_AT_ONCE]
            if not await self.log.forget(log_position, events.tobytes()):
                return done
            done += len(forgotten(events))

    async def save_snapshot(self, *, at_once: bool = False) -> None:
        """Unless another worker has, or is about to."""
        replica = await self.catch_up()
        granted, self._snapshot_offset = await self._snapshots.claim(
            replica.log_position, 0 if at_once else self._snapshot_gap
        )
        if not granted:
            return
        async with self._catching_up:  # whoever needs the evidence to be current waits for this
            with replica.held() as copy:
                log_position, reached = replica.log_position, replica.offset
                state = await asyncio.to_thread(copy)
        self._space_snapshots(state)
        keep_from = max(0, reached - max(self.config.settings.events_kept, _LEAST_EVENTS_BETWEEN_SNAPSHOTS))
        if await self._snapshots.write(log_position, await asyncio.to_thread(pack, state), keep_from):
            self._snapshot_offset = reached

    async def _load(self) -> Replica:
        """A snapshot that cannot be read stops this slot alone. It is tried again, in case of a restore."""
        if monotonic() >= self._may_load_at:
            try:
                return await self._read_snapshot()
            except EnnuiError:
                raise
            except Exception as error:
                self._may_load_at = monotonic() + _SECONDS_BETWEEN_FAILED_LOADS
                logger.error(
                    "Slot %r cannot load its snapshot, and gives degraded answers: %r", self.config.name, error
                )
        raise StoreUnavailableError(
            f"slot {self.config.name!r} has a damaged snapshot; restore a backup, or delete the slot"
        )

    async def _read_snapshot(self) -> Replica:
        log_position, packed = await self._snapshots.read()
        while log_position is None:
            await self._confirm()
            await self.log.open(self.config.version)
            log_position, packed = await self._snapshots.read()
        if packed:
            await self._confirm()  # it may hold learners of settings that this worker has yet to hear of
        replica = Replica(log_position, offset(log_position), self.config.plan)
        if packed:
            await asyncio.to_thread(self._restore, replica, packed, self.config)
        self._snapshot_offset = replica.offset
        return replica

    def _restore(self, replica: Replica, packed: bytes, config: SlotConfig) -> None:
        state = unpack(packed, config.read_record().model_dump(), replica.offset)
        self._space_snapshots(state)
        replica.restore(state)

    async def _follow(self, replica: Replica) -> bool:
        """False if the log no longer holds the replica's position."""
        while True:
            unseen = await self.log.read(replica.log_position)
            self.clock.hear(unseen.now)
            if unseen.reached is None:
                return False
            if unseen.version > self.config.version:
                await self._confirm()
                await self.log.open(self.config.version, overruled=unseen.version)
            if replica is not self.replica:
                replica.configure(self.config.plan)
            replica.apply(unseen.reached, offset(unseen.reached), unseen.events)
            if unseen.reached == unseen.head:
                return True

    async def _confirm(self) -> None:
        await self._refresh()
        if self.removed:
            raise unknown_slot(self.config.name)

    def _space_snapshots(self, state: Snapshot) -> None:
        """Replaying the log's tail may cost as much as loading the state. If both are quick, it may be as large."""
        size = sum(array.nbytes for array in state.values())
        as_large = min(size // EVENT.itemsize, _QUICK_REPLAY)
        self._snapshot_gap = max(_LEAST_EVENTS_BETWEEN_SNAPSHOTS, as_large, size // _STATE_BYTES_AN_EVENT)


def unknown_slot(name: str) -> NotFoundError:
    return NotFoundError(f"slot: there is none named {name!r}")
