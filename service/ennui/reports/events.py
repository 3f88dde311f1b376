"""A slot's latest events, a page at a time."""

import asyncio
from typing import Any

import numpy as np

from ennui.contract.reports import EventPage, EventReport
from ennui.errors import InvalidError
from ennui.evidence.events import EMPTY_ANSWER, EVENT, REWARD
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot

_KINDS: Any = ("impression", "view", "reward", "revive", "retire", "empty")
_FIELDS = ["kind", "at", "served_at", "item", "position", "learner", "experiment", "variant", "reward"]
_EVENTS_PER_TURN = 100  # of the event loop, so that requests get theirs


async def page(cache: CatalogueCache, slot: Slot, cursor: int | None, limit: int) -> EventPage:
    length, config = int((await slot.log.totals())["events"]), slot.config
    if cursor is not None and cursor > length:
        raise InvalidError(f"cursor: the log has only {length:,} events; was Redis restored? Start again without one")
    first, packed = await slot.log.read_from(max(cursor or 0, length - config.settings.events_kept), limit)
    config, events = slot.config, []
    variants = {run.number: [variant.name for variant in run.variants] for run in config.read_record().experiments}
    for offset, row in enumerate(np.frombuffer(packed, EVENT)[_FIELDS].tolist(), first):
        kind, at, served_at, item, position, learner, experiment, variant, reward = row
        if kind >= len(_KINDS) or (kind == EMPTY_ANSWER and not experiment):
            continue
        evidence = config.evidence_of(learner)
        events.append(
            EventReport(
                offset=offset,
                event=_KINDS[kind],
                slot=config.name,
                at=at,
                served_at=served_at,
                id=cache.index.id_of(item),
                position=position + 1,
                variant=variants[experiment][variant] if experiment in variants else None,
                segment=(evidence and evidence.segment) or None,
                experiment=experiment or None,
                reward=reward if kind == REWARD else None,
            )
        )
        if offset % _EVENTS_PER_TURN == 0:
            await asyncio.sleep(0)
    reached = first + len(packed) // EVENT.itemsize
    return EventPage(events=events, next=str(reached), more=reached < length, missed=first - (cursor or 0))
