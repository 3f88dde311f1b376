"""The answer while Redis is out: pins, the `baseline`, the slot's `fallback`, the last served. It counts nowhere."""

from collections import ChainMap
from itertools import chain

import orjson

from ennui.catalogue.index import Index
from ennui.contract.public import Ask, Decision
from ennui.serving import rendering
from ennui.serving.baselines import missing_from, showable
from ennui.serving.cards import Card
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.deciding import pins_for
from ennui.serving.slot import Slot
from ennui.serving.slot_config import filter_of
from ennui.serving.variety import Variety

_FEW_LAST_GOOD = 3


def degraded_answer(ask: Ask, cache: CatalogueCache) -> bytes:
    slot = cache.slots.get(ask.slot)
    if slot is None:
        return rendering.degraded(ask.slot)
    config, index = slot.config, cache.index
    baseline = index.numbers_of(showable(ask, config, index)[: ask.count])
    cards = ChainMap(cache.cards.held, {item: _bare_card(item, index) for item in baseline})
    pins = [(position, item) for position, item in pins_for(ask, config, index) if item in cards]
    chosen: dict[int, Decision] = {item: "pinned" for _, item in pins}
    variety = Variety(config, filter_of(ask), index, chosen)
    eligible = cache.pools.eligible(config.tags, config.retired_by_hand).member
    last_good = (item for item in reversed(slot.last_good) if item < len(eligible) and eligible[item])
    for item in chain(baseline, index.numbers_of(config.settings.fallback), last_good):
        if len(chosen) == ask.count:
            break
        if (
            item in cards
            and item not in chosen
            and config.passes(ask, item, index, in_baseline=item in baseline)
            and (item in baseline or not variety.over_limit(item))
        ):
            chosen[item] = "fallback"
            variety.add(item)
    items = list(chosen)[len(pins) :]
    for position, item in pins:
        items.insert(position, item)
    segment = config.route_for(b"", ask.segment).segment
    served = [(cards[item], chosen[item]) for item in items]
    return rendering.degraded(ask.slot, segment, config.fields, served, missing_from(ask, index))


def _bare_card(item: int, index: Index) -> Card:
    """For an item whose data this worker lacks. The caller named it, so they can show it."""
    link = index.links[item].decode()
    return Card(index.ids[item] or "", orjson.dumps({"url": link} if link else {}))


def missing_for_an_outage(slot: Slot, cache: CatalogueCache) -> list[int]:
    """Items that a degraded answer could hold, whose cards this worker lacks."""
    settings, index, cards = slot.config.settings, cache.index, cache.cards
    wanted = index.numbers_of(chain(settings.fallback, settings.pinned_ids.values()))
    # Where the cache is too small for them all, fetching one would only push out another.
    wanted += list(slot.last_good)[-_FEW_LAST_GOOD:] if cards.has_overflowed else slot.last_good
    return [item for item in wanted if item not in cards.held and index.id_of(item) is not None]
