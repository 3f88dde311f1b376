"""The answer while Redis is out: pins, then the slot's `fallback`, then the last items served. It counts nowhere."""

from itertools import chain

from ennui.contract.public import Ask, Decision
from ennui.serving import rendering
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.deciding import passes, pins_for
from ennui.serving.slot import Slot

_FEW_LAST_GOOD = 3


def degraded_answer(ask: Ask, cache: CatalogueCache) -> bytes:
    slot = cache.slots.get(ask.slot)
    if slot is None:
        return rendering.degraded(ask.slot)
    config, index, cards = slot.config, cache.index, cache.cards.held
    pins = [(position, item) for position, item in pins_for(ask, config, index) if item in cards]
    chosen: dict[int, Decision] = {item: "pinned" for _, item in pins}
    eligible = cache.pools.eligible(config.tags, config.retired_by_hand).member
    last_good = (item for item in reversed(slot.last_good) if item < len(eligible) and eligible[item])
    for item in chain(index.numbers_of(config.settings.fallback), last_good):
        if len(chosen) == ask.count:
            break
        if item in cards and passes(ask, item, config, index):
            chosen.setdefault(item, "fallback")
    items = list(chosen)[len(pins) :]
    for position, item in pins:
        items.insert(position, item)
    segment = config.route_for(b"", ask.segment).segment
    return rendering.degraded(ask.slot, segment, config.fields, [(cards[item], chosen[item]) for item in items])


def missing_for_an_outage(slot: Slot, cache: CatalogueCache) -> list[int]:
    """Items that a degraded answer could hold, whose cards this worker lacks."""
    settings, index, cards = slot.config.settings, cache.index, cache.cards
    wanted = index.numbers_of(chain(settings.fallback, settings.pinned.values()))
    # Where the cache is too small for them all, fetching one would only push out another.
    wanted += list(slot.last_good)[-_FEW_LAST_GOOD:] if cards.has_overflowed else slot.last_good
    return [item for item in wanted if item not in cards.held and index.id_of(item) is not None]
