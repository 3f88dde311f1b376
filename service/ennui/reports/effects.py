"""What a slot has learned and what it expects of an item, with names in place of the policy's numbers."""

from collections.abc import Iterable, Mapping

import numpy as np

from ennui.catalogue.index import TagFilter
from ennui.compiled import table
from ennui.contract.reports import EffectReport, LearnedReport
from ennui.engine.annotating import describe_one
from ennui.evidence.descriptions import Description, tag_number
from ennui.evidence.tables import Evidence
from ennui.policies.base import Effect
from ennui.replica.state import Replica
from ennui.reports import sentences
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.context_names import context_names
from ennui.serving.slot import Slot
from ennui.serving.slot_config import LearnerRoute

_ITEMS_ASKED = 64  # for the name of one tag


async def learned(cache: CatalogueCache, slot: Slot, replica: Replica, learners: Iterable[int]) -> list[LearnedReport]:
    """An effect is left out if its tag, item or context value has no name."""
    # The slot's settings may change while names are fetched, so its learners are read first.
    found = [(replica.policy(each).learned(), replica.evidence_of(each)) for each in learners]
    effects = [effect for each, _ in found for effect in each.effects]
    values = await context_names(slot) if any(effect.value for effect in effects) else {}
    cards = await cache.cards.fetch(cache.link, cache.index, [each.item for each in effects if each.item is not None])
    items = {number: (card.id, str(card.data.get("title") or card.id)) for number, card in cards.items()}
    reports = []
    for each, evidence in found:
        tags = _tag_names(cache, slot, evidence, {effect.tag for effect in each.effects} - {0})
        ordered = sorted(each.effects, key=lambda effect: effect.factor == 1)  # what matters little goes last
        named = (_named(effect, tags, items, values) for effect in ordered)
        threshold = each.threshold if slot.config.settings.goal else slot.config.capped(each.threshold)
        reports.append(
            LearnedReport.model_validate(vars(each) | {"effects": [*filter(None, named)], "threshold": threshold})
        )
    return reports


def prior(cache: CatalogueCache, slot: Slot, replica: Replica, route: LearnerRoute, item: int) -> list[EffectReport]:
    """An untried item is described as it would be if it were shown now."""
    evidence, config = replica.evidence_of(route.learner), slot.config
    if evidence.rows_of(np.array([item], np.int32))[0] >= 0:
        description = evidence.history(item).description
    else:
        norms, described = cache.pools.eligible(config.tags, config.retired_by_hand).norms, table(Description, 1)
        describe_one(cache.index.traits[item : item + 1], norms, route.source, slot.clock.now(), described)
        description = described[0]
    tags, reports = {tag_number(tag): tag for tag in cache.index.tags[item]}, []
    for effect in replica.policy(route.learner).prior(description):
        if (tag := tags.get(effect.tag)) or not effect.tag:
            sentence = sentences.of_prior(effect.cause, effect.factor, tag)
            reports.append(EffectReport(cause=effect.cause, factor=effect.factor, tag=tag, sentence=sentence))
    return reports


def _named(
    effect: Effect, tags: Mapping[int, str], items: Mapping[int, tuple[str, str]], values: Mapping[int, tuple[str, str]]
) -> EffectReport | None:
    try:
        tag = tags[effect.tag] if effect.tag else None
        item_id, title = (None, "") if effect.item is None else items[effect.item]
        key, value = values[effect.value] if effect.value else (None, None)
    except KeyError:
        return None
    subject = f"“{title}”" if tag is None else tag.capitalize() if tag.islower() else tag
    sentence = sentences.of_learned(effect.cause, effect.factor, subject, key, value)
    return EffectReport(
        cause=effect.cause, factor=effect.factor, tag=tag, id=item_id, key=key, value=value, sentence=sentence
    )


def _tag_names(cache: CatalogueCache, slot: Slot, evidence: Evidence, numbers: set[int]) -> dict[int, str]:
    """From the items that taught the effects, so that the cost does not follow the catalogue."""
    if not numbers:
        return {}
    histories, config, names = evidence.histories, slot.config, {}
    described = np.ascontiguousarray(histories["description"]["tags"])

    def items_in_slot(tag: str) -> int:
        return len(cache.pools.eligible(config.tags, config.retired_by_hand, TagFilter((tag,))).items)

    for number in numbers:
        items = histories["item"][np.flatnonzero(described == number) // described.shape[1]]
        asked = [item for item in items[:: 1 + len(items) // _ITEMS_ASKED].tolist() if cache.index.id_of(item)]
        tags = sorted(
            tag for tag in {tag for item in asked for tag in cache.index.tags[item]} if tag_number(tag) == number
        )
        if tags:
            names[number] = max(tags, key=items_in_slot) if len(tags) > 1 else tags[0]
    return names
