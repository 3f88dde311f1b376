"""The catalogue, filtered, sorted and searched, a page at a time."""

import re
import unicodedata
from collections.abc import AsyncIterator

import numpy as np
from numpy.typing import NDArray

from ennui.catalogue.index import Index
from ennui.compiled import Floats
from ennui.contract.items import ItemPage, ItemQuery, Performance
from ennui.errors import InvalidError
from ennui.reports.slots import current, evidence_in_use
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.store import items

_ITEMS_PER_READ = 250
_FEW_VIEWS = 100  # a rate over fewer sorts after the rest
_UNSPOKEN = re.compile("[\u0300-\u036f'\"`\u00ab\u00bb\u02bc\u2018-\u201f\u2039\u203a]")  # accents and quotes
_DASHES = re.compile("[\u2010-\u2015]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\u0131": "i"})


async def page(cache: CatalogueCache, query: ItemQuery) -> ItemPage:
    """In order of arrival the cursor is the last item's number, which edits do not shift. Otherwise it is a place."""
    await cache.refresh()
    views, rewards = await _performance(cache, query)
    index = cache.index
    numbers = _sorted(_filtered(index, query, views, cache.clock.now()), index, query, views, rewards)
    start = int(numbers.searchsorted(query.cursor, "right")) if query.sort == "added" else query.cursor
    words = folded(query.q).split()
    if query.source is None and not words:
        places, matching = list(range(start, min(start + query.limit + 1, len(numbers)))), len(numbers)
    else:
        places, matching = [], 0
        async for place in _search(cache, numbers, 0 if query.count else start, words, query.source):
            matching += 1
            places += [place] if place >= start and len(places) <= query.limit else []
            if len(places) > query.limit and not query.count:
                break
    listed = numbers[places[: query.limit]].tolist()
    found = await items.read(cache.link, listed) if listed else {}
    cursor = None if len(places) <= query.limit else listed[-1] if query.sort == "added" else places[-2] + 1
    performance = {item.id: Performance(views=round(views[each]), reward=rewards[each]) for each, item in found.items()}
    return ItemPage(
        items=list(found.values()),
        total=len(index.numbers),
        next=None if cursor is None else str(cursor),
        matching=matching if query.count else None,
        performance=performance if query.slot else None,
    )


def folded(text: str) -> str:
    """Without letter case, accents, quotes or kinds of dash."""
    text = unicodedata.normalize("NFKD", text).casefold()
    return _UNSPOKEN.sub("", text if text.isascii() else _DASHES.sub("-", text).translate(_PLAIN_LETTERS))


async def _performance(cache: CatalogueCache, query: ItemQuery) -> tuple[Floats, Floats]:
    """Each item's views and reward, by number."""
    if query.slot is None and (query.least_views or query.sort not in ("added", "newest", "oldest")):
        raise InvalidError("slot: name the one whose figures are meant")
    bodies = evidence_in_use(slot := await cache.slot(query.slot), await current(slot)) if query.slot else []
    views, rewards = np.zeros((2, len(cache.index.live)))
    for evidence in bodies:
        histories = evidence.histories
        known = histories["item"] < len(views)
        views[histories["item"][known]] += histories["seen"][known]
        rewards[histories["item"][known]] += histories["reward"][known]
    return views, rewards


def _filtered(index: Index, query: ItemQuery, views: Floats, now: float) -> NDArray[np.intp]:
    terms, dates = index.terms, index.traits["published_at"]
    kept = terms["listed"] & (views >= query.least_views)
    if query.tag:
        kept &= index.postings.mask_of_any([query.tag], len(kept))
    if query.published_from:
        kept &= dates >= query.published_from.timestamp()
    if query.published_to:
        kept &= dates <= query.published_to.timestamp()
    match query.state:
        case "live":
            kept &= index.live
        case "taken-down":
            kept &= terms["taken_down"]
        case "withheld":
            kept &= terms["hidden"] & ~terms["taken_down"]
        case "scheduled":
            kept &= ~terms["hidden"] & (terms["starts"] > now * 1e6)
        case "ended":
            kept &= ~terms["hidden"] & (terms["ends"] <= now * 1e6)
        case "testing":
            kept &= np.isin(np.arange(len(kept)), list(index.versions))
    return np.flatnonzero(kept)


def _sorted(
    numbers: NDArray[np.intp], index: Index, query: ItemQuery, views: Floats, rewards: Floats
) -> NDArray[np.intp]:
    if query.sort == "added":
        return numbers
    seen = views[numbers]
    if query.sort in ("rate", "lowest-rate"):
        rates = rewards[numbers] / np.maximum(seen, 1)
        return numbers[np.lexsort((-rates if query.sort == "rate" else rates, seen < _FEW_VIEWS, seen == 0))]
    keys = {"views": views, "reward": rewards}.get(query.sort, index.traits["published_at"])[numbers]
    order = numbers[keys.argsort(kind="stable")]
    return order if query.sort == "oldest" else order[::-1]


async def _search(
    cache: CatalogueCache, numbers: NDArray[np.intp], start: int, words: list[str], source: str | None
) -> AsyncIterator[int]:
    """The places of those from the source, whose id, title and versions' titles hold every word."""
    for first in range(start, len(numbers), _ITEMS_PER_READ):
        chunk = numbers[first : first + _ITEMS_PER_READ].tolist()
        listings = await items.read_listings(cache.link, chunk) if source is not None else None
        stored = await cache.link.run(items.data_call(chunk)) if words else None
        for place, number in enumerate(chunk):
            if listings and not ((listing := listings[place]) and listing[7] == source):
                continue
            text = _searchable(cache.index.id_of(number), stored[place]) if stored else ""
            if all(word in text for word in words):
                yield first + place


def _searchable(item_id: str | None, stored: bytes | None) -> str:
    if not stored:
        return ""
    data, versions, _ = items.parsed(stored)
    return folded(
        "\n".join([f"{item_id}\n{data.get('title', '')}", *(str(each["data"].get("title", "")) for each in versions)])
    )
