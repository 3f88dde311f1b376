"""A slot's latest events, a page at a time."""

import asyncio

import numpy as np

from ennui import limits
from ennui.contract.reports import EventPage, EventReport
from ennui.errors import InvalidError
from ennui.evidence.events import (
    CLICK,
    EMPTY_ANSWER,
    EVENT,
    OUTCOME_SIGNS,
    RETIRE,
    REVISION,
    REVIVE,
    REWARD,
    label_at,
    labels,
    outcome_number,
    outcome_of,
    request_of,
)
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot

_KINDS = dict(enumerate(("impression", "view", "reward", "revive", "retire", "empty"))) | {REVISION: "revision"}
_FIELDS = ["kind", "at", "served_at", "item", "position", "learner", "experiment", "variant", "reward", "version"]
_EVENTS_PER_TURN = 100  # of the event loop, so that requests get theirs
_MOST_LABELS = len(labels("\U0010ffff" * limits.EVENT_ID_LENGTH)) // EVENT.itemsize


async def page(cache: CatalogueCache, slot: Slot, cursor: int | None, limit: int) -> EventPage:
    (_, named, length), config = await slot.log.totals(), slot.config
    if cursor is not None and cursor > length:
        raise InvalidError(f"cursor: the log has only {length:,} events; was Redis restored? Start again without one")
    start = max(cursor or 0, length - config.settings.events_kept)
    first, packed = await slot.log.read_from(start, limit + _MOST_LABELS)
    # No further than `length`, or an event might have a name that was not yet listed.
    records = np.frombuffer(packed, EVENT)[: max(min(limit, length - first), 0)]
    config, events, names = slot.config, [], {outcome_number(name): name for name in named}
    variants = {run.number: [variant.name for variant in run.variants] for run in config.read_record().experiments}
    columns = records[_FIELDS].tolist(), outcome_of(records).tolist(), request_of(records).tolist()
    for place, (row, outcome, request) in enumerate(zip(*columns, strict=True)):
        kind, at, served_at, item, position, learner, experiment, variant, reward, version = row
        sign = OUTCOME_SIGNS.get(kind)
        if not (name := names.get(outcome) if sign else _KINDS.get(kind)) or (kind == EMPTY_ANSWER and not experiment):
            continue
        evidence, request_id = config.evidence_of(learner), None if kind in (REVIVE, RETIRE) else f"r{request:016x}"
        events.append(
            EventReport(
                offset=first + place,
                event=name,
                slot=config.name,
                at=at,
                served_at=served_at,
                id=cache.index.id_of(item),
                position=position + 1,
                variant=variants[experiment][variant] if experiment in variants else None,
                segment=(evidence and evidence.segment) or None,
                experiment=experiment or None,
                reward=reward if kind == REWARD else reward - CLICK if kind == REVISION else None,
                request_id=request_id,
                impression_id=f"{request_id}-{position + 1}" if request_id and kind != EMPTY_ANSWER else None,
                event_id=(sign and label_at(packed, (place + 1) * EVENT.itemsize)) or None,
                version=cache.index.versions.get(item, {}).get(version, "(gone)") if version else None,
                version_number=version or None,
                count=sign,
                value=sign and sign * reward,
            )
        )
        if place % _EVENTS_PER_TURN == 0:
            await asyncio.sleep(0)
    reached = first + len(records)
    return EventPage(events=events, next=str(reached), more=reached < length, missed=first - (cursor or 0))
