"""The catalogue, a page at a time."""

from collections.abc import AsyncIterator

import numpy as np

from ennui.contract.items import Item, ItemPage
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.store import items

_ITEMS_PER_READ = 250


async def page(
    cache: CatalogueCache, cursor: int, limit: int, text: str, source: str | None, tag: str | None
) -> ItemPage:
    """`text` is looked for in ids and titles, in any letter case."""
    await cache.refresh()
    found: list[Item] = []
    wanted = text.casefold()
    async for number, item in _read(cache, cursor, wanted, tag, _ITEMS_PER_READ if text or source else limit + 1):
        if source in (None, item.source) and wanted in f"{item.id}\n{item.data.get('title', '')}".casefold():
            if len(found) == limit:
                return ItemPage(items=found, total=len(cache.index.numbers), next=str(cursor))
            found.append(item)
            cursor = number
    return ItemPage(items=found, total=len(cache.index.numbers), next=None)


async def _read(
    cache: CatalogueCache, after: int, wanted: str, tag: str | None, step: int
) -> AsyncIterator[tuple[int, Item]]:
    index, step = cache.index, min(step, _ITEMS_PER_READ)
    numbers = index.postings.with_all([tag]) if tag else np.flatnonzero(index.terms["listed"])
    as_json = items.as_stored(wanted)
    for start in range(np.searchsorted(numbers, after, "right"), len(numbers), step):
        chunk = numbers[start : start + step].tolist()
        if wanted:  # a look at the raw text spares parsing nearly all of them
            data = await cache.link.run(items.data_call(chunk))
            chunk = [
                number
                for number, raw in zip(chunk, data, strict=True)
                if raw and (as_json in raw.decode().casefold() or wanted in (index.ids[number] or "").casefold())
            ]
        for pair in (await items.read(cache.link, chunk)).items() if chunk else ():
            yield pair
