"""The lists that requests bring as their `baseline`."""

from itertools import chain, islice

from ennui.catalogue.index import Index
from ennui.contract.public import Ask
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.slot_config import SlotConfig
from ennui.store import missing_ids

NO_LIST = ""  # stands among the missing ids for a request that needed a list and brought none
_CARDS_READIED = 200


def showable(ask: Ask, config: SlotConfig, index: Index) -> tuple[str, ...]:
    """The ids of the baseline that may be shown. Like pins, they need not carry the slot's tags."""
    return tuple(
        item_id
        for item_id in dict.fromkeys(ask.baseline)
        if (number := index.numbers.get(item_id))
        and config.passes(ask, number, index, in_baseline=True)
        and (index.public[number] or config.admits_private(item_id, index.tags[number]))
    )


def missing_from(ask: Ask, index: Index) -> list[str]:
    return [item_id for item_id in dict.fromkeys(ask.baseline) if item_id not in index.numbers]


async def review(slot: Slot, cache: CatalogueCache) -> None:
    """Of the latest lists, notes the ids that the catalogue lacks, and fetches the data that an outage would need."""
    lists, slot.baselines = slot.baselines, ()
    ids, index = dict.fromkeys(chain.from_iterable(each or (NO_LIST,) for each in lists)), cache.index
    if missing := list(islice((item_id for item_id in ids if item_id not in index.numbers), missing_ids.MOST_IDS)):
        await missing_ids.note(cache.link, slot.log.keys, missing, slot.clock.now())
    if ids and not cache.cards.has_overflowed:
        await cache.cards.fetch(cache.link, index, index.numbers_of(ids)[:_CARDS_READIED])
