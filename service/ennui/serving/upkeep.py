"""What a worker does between requests: schedules, snapshots, and keeping what an outage would need."""

import asyncio
import logging
from collections.abc import Awaitable
from time import monotonic
from weakref import WeakKeyDictionary

from ennui.errors import EnnuiError
from ennui.serving.fallback import missing_for_an_outage
from ennui.serving.mirror import REFRESH_SECONDS, Mirror
from ennui.serving.slot import IDLE_SECONDS, Slot

_SLOTS_PER_ROUND = 50
_IDLE_SLOTS_A_SECOND = 50
_FORGET_AT_ONCE = 100  # fewer deleted histories can wait for the next snapshot

logger = logging.getLogger(__name__)


async def keep_schedules(mirror: Mirror) -> None:
    """Apart from the rest, so that an item ends on time while Redis is silent."""
    while True:
        mirror.index.advance(mirror.clock.now())
        await asyncio.sleep(REFRESH_SECONDS)


class Upkeep:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._removals_seen: WeakKeyDictionary[Slot, int] = WeakKeyDictionary()

    async def run(self) -> None:
        mirror = self._mirror
        while True:
            removals = mirror.index.removals
            await asyncio.sleep(REFRESH_SECONDS)
            for done, slot in enumerate(list(mirror.slots.values()), 1):
                if not mirror.fault and not slot.removed:
                    await _quietly(self._tend(slot, removals_have_paused=removals == mirror.index.removals))
                if done % _SLOTS_PER_ROUND == 0:
                    await asyncio.sleep(REFRESH_SECONDS)

    async def _tend(self, slot: Slot, *, removals_have_paused: bool) -> None:
        mirror = self._mirror
        # An idle worker follows the log too, so that its next request finds little to replay.
        if monotonic() - slot.synced_at > max(IDLE_SECONDS, len(mirror.slots) / _IDLE_SLOTS_A_SECOND):
            await slot.catch_up()
        if missing := missing_for_an_outage(slot, mirror):
            await mirror.cards.fetch(mirror.link, mirror.index, missing)
        forgotten = 0
        if removals_have_paused and self._removals_seen.get(slot) != mirror.index.removals:
            self._removals_seen[slot] = mirror.index.removals
            forgotten = (await slot.catch_up()).forget(mirror.index.removed)
        if forgotten >= _FORGET_AT_ONCE or slot.needs_snapshot:
            await slot.save_snapshot(at_once=forgotten >= _FORGET_AT_ONCE)


async def _quietly(work: Awaitable[None]) -> None:
    try:
        await work
    except EnnuiError as fault:  # the mirror reports outages
        logger.debug("%s", fault)
    except Exception:
        logger.exception("A slot's upkeep failed")
