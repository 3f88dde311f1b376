"""What a worker does between requests: schedules, snapshots, what an outage would need, and what slots share."""

import asyncio
import logging
from collections.abc import Awaitable
from math import inf
from time import monotonic
from weakref import WeakKeyDictionary

import numpy as np

from ennui.errors import EnnuiError
from ennui.policies.base import Items
from ennui.serving import baselines
from ennui.serving.catalogue_cache import REFRESH_SECONDS, CatalogueCache
from ennui.serving.context_names import keep_context_names
from ennui.serving.elsewhere import Elsewhere
from ennui.serving.fallback import missing_for_an_outage
from ennui.serving.slot import IDLE_SECONDS, Slot

_SLOTS_PER_ROUND = 50
_SLOTS_BETWEEN_LOOKS = 500
_IDLE_SLOTS_A_SECOND = 50
# Fewer deleted histories can wait for the next snapshot. Forgetting costs as much for one as for many.
_SHARE_WORTH_FORGETTING = 0.001
_SAVE_AT_ONCE = 100
_SHARING_SECONDS = 0.5

logger = logging.getLogger(__name__)


async def keep_schedules(cache: CatalogueCache) -> None:
    """Apart from the rest, so that an item ends on time while Redis is silent."""
    while True:
        cache.advance()
        await asyncio.sleep(REFRESH_SECONDS)


class Upkeep:
    def __init__(self, cache: CatalogueCache) -> None:
        self._cache = cache
        self._removals_seen: WeakKeyDictionary[Slot, int] = WeakKeyDictionary()
        self._shared_at: WeakKeyDictionary[Slot, float] = WeakKeyDictionary()
        self._elsewhere = Elsewhere(cache.index)

    async def run(self) -> None:
        cache = self._cache
        while True:
            removals = cache.index.removals
            await asyncio.sleep(REFRESH_SECONDS)
            if self._elsewhere.index is not cache.index:
                self._elsewhere = Elsewhere(cache.index)
            self._elsewhere.keep_only({route.source for slot in cache.slots.values() for route in slot.config.sources})
            for done, slot in enumerate(list(cache.slots.values()), 1):
                # A busy slot's snapshot cannot wait for its turn among thousands of idle ones.
                looked_at = cache.slots.values() if done % _SLOTS_BETWEEN_LOOKS == 0 else ()
                for each in (slot, *(other for other in looked_at if other.needs_snapshot)):
                    if not cache.fault and not each.removed:
                        await quietly(self._tend(each, removals_have_paused=removals == cache.index.removals))
                if done % _SLOTS_PER_ROUND == 0:
                    await asyncio.sleep(REFRESH_SECONDS)

    async def _tend(self, slot: Slot, *, removals_have_paused: bool) -> None:
        cache = self._cache
        # An idle worker follows the log too, so that its next request finds little to replay.
        turn_seconds = len(cache.slots) / _IDLE_SLOTS_A_SECOND
        if monotonic() - slot.synced_at > max(IDLE_SECONDS, turn_seconds):
            await slot.catch_up()
        if missing := missing_for_an_outage(slot, cache):
            await cache.cards.fetch(cache.link, cache.index, missing)
        forgotten, is_due = 0, slot.needs_snapshot
        if is_due or (removals_have_paused and self._removals_seen.get(slot) != cache.index.removals):
            removals = cache.index.removals
            forgotten = await slot.forget(self._removed_among, 0 if is_due else _SHARE_WORTH_FORGETTING)
            self._removals_seen[slot] = removals
        if forgotten >= _SAVE_AT_ONCE or is_due:
            await slot.save_snapshot(at_once=forgotten >= _SAVE_AT_ONCE)
        if monotonic() - self._shared_at.get(slot, -inf) > max(_SHARING_SECONDS, turn_seconds):
            self._shared_at[slot] = monotonic()
            await self._share(slot)
            await keep_context_names(slot)
            await baselines.review(slot, cache)

    async def _share(self, slot: Slot) -> None:
        config, latest = slot.config, np.fromiter(slot.last_good, np.int32)
        for route in config.sources:
            if (replica := slot.replica) is None or slot.config is not config:
                return
            if (evidence := replica.slot_evidence(route.learner)).size:
                self._elsewhere.share(route.source, evidence, latest)
            await asyncio.sleep(0)

    async def _removed_among(self, items: Items) -> Items:
        """Forgetting is for good, so look again: the catalogue may be half read, or just restored."""
        if len(suspects := self._cache.index.removed(items)):
            await self._cache.refresh()
        return self._cache.index.removed(suspects)


async def quietly(work: Awaitable[object]) -> None:
    try:
        await work
    except EnnuiError as fault:  # the cache reports outages
        logger.debug("%s", fault)
    except Exception:
        logger.exception("A slot's upkeep failed")
