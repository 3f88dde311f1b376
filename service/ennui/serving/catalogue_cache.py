"""A worker's copy of the catalogue, the slots and the secrets, refreshed ten times a second."""

import asyncio
import gc
import logging
import math
from collections.abc import Collection
from contextlib import suppress

from ennui.catalogue.index import Index
from ennui.catalogue.pools import Pools
from ennui.contract.slots import SlotSettings
from ennui.errors import EnnuiError, StoreUnavailableError, UnavailableError
from ennui.serving.cards import Cards
from ennui.serving.clock import Clock
from ennui.serving.slot import Slot, unknown_slot
from ennui.serving.slot_config import SlotConfig
from ennui.serving.slot_record import SlotRecord
from ennui.serving.tokens import Impression, Keyring
from ennui.store import fitness, items, keys, meta, migrations, slots
from ennui.store.link import Link

DEFAULT_SLOT = "default"
REFRESH_SECONDS = 0.1
_ITEMS_PER_READ = 100
_CLOCK_MARGIN_SECONDS = 1
_NOWHERE = b"0-0"

logger = logging.getLogger(__name__)


class CatalogueCache:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.clock = Clock()
        self.index = Index()
        self.pools = Pools(self.index)
        self.cards = Cards()
        self.slots: dict[str, Slot] = {}
        self.slots_by_number: dict[int, Slot] = {}
        self.secrets: meta.Secrets | None = None
        self.keyring: Keyring | None = None
        self.fault: EnnuiError | None = UnavailableError("Redis has not been reached yet")
        self._log_position = _NOWHERE
        self._next_expiry = math.inf
        self._waiters: list[asyncio.Future[None]] = []
        self._wanted = asyncio.Event()

    async def refresh(self) -> None:
        """Return once this copy has every change made before the call. Callers share one look."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._wanted.set()
        await waiter
        if self.fault:
            raise StoreUnavailableError(str(self.fault))

    async def slot(self, name: str) -> Slot:
        await self.refresh()
        if name not in self.slots:
            raise unknown_slot(name)
        return self.slots[name]

    def advance(self) -> None:
        """Start and end the items, pins and boosts whose time has come."""
        now = self.clock.now()
        self.index.advance(now)
        if now >= self._next_expiry:
            for name, slot in self.slots.items():
                if now >= slot.config.expires_at:
                    slot.configure(SlotConfig(name, slot.config.stored, now))
            self._next_expiry = min((slot.config.expires_at for slot in self.slots.values()), default=math.inf)

    def slot_of(self, impression: Impression) -> Slot | None:
        """A restore or a failover may have given the slot's number to a later one."""
        slot = self.slots_by_number.get(impression.slot)
        return slot if slot and impression.served_at >= slot.config.created_at - _CLOCK_MARGIN_SECONDS else None

    async def follow(self) -> None:
        first = True
        while True:
            waiters, self._waiters = self._waiters, []
            self._wanted.clear()
            try:
                await self._look()
            except EnnuiError as fault:
                if first or not self.fault:
                    logger.error("%s", fault)
                self.fault = fault
                if isinstance(fault, meta.NewerFormatError):  # with no keys, this worker writes nothing more
                    self.secrets = self.keyring = None
            except Exception:
                logger.exception("The catalogue could not be refreshed")
                self.fault = UnavailableError("the catalogue could not be refreshed")
            else:
                if self.fault and not first:
                    logger.info("Redis is back")
                self.fault = None
            first = False
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(None)
            with suppress(TimeoutError):
                async with asyncio.timeout(REFRESH_SECONDS):
                    await self._wanted.wait()

    async def _look(self) -> None:
        while True:
            poll = await meta.poll(self.link, self._log_position)
            self.clock.hear(poll.now)
            if poll.migrated_to < keys.FORMAT_VERSION:
                self._log_position = _NOWHERE
                await migrations.migrate(self.link, poll.migrated_to + 1)
                continue
            if poll.reached is None:
                await self._read_everything()
            else:
                await self._read_items(poll.items)
                await self._read_slots(poll.slots)
            if poll.secrets != self.secrets:
                self.secrets, self.keyring = poll.secrets, Keyring(poll.secrets)
            self._log_position = poll.reached or poll.head
            if DEFAULT_SLOT not in self.slots:
                await self._create_default_slot()
            elif poll.reached == poll.head:
                return

    async def _read_everything(self) -> None:
        for risk in await fitness.risks(self.link):
            logger.warning("%s", risk)
        index = Index()
        gc.disable()  # it would walk the growing index again and again
        try:
            async for numbers, listings in items.scan_listings(self.link):
                index.update(numbers, listings, self.clock.now())
        finally:
            gc.enable()
        index.advance(self.clock.now())
        index.removals = self.index.removals + 1
        self.index, self.pools = index, Pools(index)
        self.cards.drop(list(self.cards.held))
        await self._read_slots(await slots.names(self.link) | self.slots.keys())

    async def _read_items(self, numbers: list[int]) -> None:
        for start in range(0, len(numbers), _ITEMS_PER_READ):
            changed = list(dict.fromkeys(numbers[start : start + _ITEMS_PER_READ]))
            self.index.update(changed, await items.read_listings(self.link, changed), self.clock.now())
            self.cards.drop(changed)

    async def _read_slots(self, names: Collection[str]) -> None:
        if not names:
            return
        for name, stored in zip(names, await slots.read(self.link, names), strict=True):
            slot = self.slots.get(name)
            if stored == (slot and slot.config.stored):
                continue
            config = stored and SlotConfig(name, stored, self.clock.now())
            if slot and not (config and config.number == slot.number):
                slot.removed = True
                del self.slots[name]
            if config:
                if slot and not slot.removed:
                    slot.configure(config)
                else:
                    self.slots[name] = Slot(self.link, config, self.clock.now(), self.refresh)
        self.slots_by_number = {slot.number: slot for slot in self.slots.values()}
        self._next_expiry = -math.inf

    async def _create_default_slot(self) -> None:
        record = SlotRecord(number=await slots.next_number(self.link), created_at=self.clock.now())
        record.change_settings(SlotSettings(), self.clock.now())
        await slots.replace(self.link, DEFAULT_SLOT, None, record.model_dump_json().encode())
