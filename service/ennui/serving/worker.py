"""Everything that one worker process holds."""

import asyncio
import gc
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ennui.errors import EnnuiError
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.recommender import Recommender
from ennui.serving.recorder import Recorder
from ennui.serving.retries import Retries
from ennui.serving.upkeep import Upkeep, keep_schedules, quietly
from ennui.settings import Settings
from ennui.store.link import Link
from ennui.store.viewers import ViewerStore

_PRELOAD_SECONDS = 3
_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000  # Python's 700 is less than one batch makes and frees


class Worker:
    def __init__(self, settings: Settings, redis_url: str) -> None:
        self.settings = settings
        self.link = Link(redis_url)
        self.cache = CatalogueCache(self.link)
        self.viewers = ViewerStore(self.link, settings.max_viewers)
        self.counts: Counter[str] = Counter()
        self.recommender = Recommender(self.cache, self.viewers, settings.redis_patience_seconds, self.counts)
        self.recorder = Recorder(self.cache, self.viewers, self.counts)
        self.retries = Retries(self.recorder)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """It starts even when Redis is absent, and answers with no items until it is there."""
        tasks = [asyncio.create_task(self.cache.follow()), asyncio.create_task(keep_schedules(self.cache))]
        with suppress(EnnuiError, TimeoutError):
            await self.cache.refresh()
            async with asyncio.timeout(_PRELOAD_SECONDS):
                for slot in list(self.cache.slots.values()):
                    await quietly(slot.catch_up())  # no slot's fault may keep the others from starting
        tasks += asyncio.create_task(Upkeep(self.cache).run()), asyncio.create_task(self.retries.run())
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.link.close()
