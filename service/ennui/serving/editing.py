"""Changes that editors make to a slot."""

from collections.abc import Callable

from ennui import limits
from ennui.contract.slots import SlotSettings
from ennui.errors import InvalidError, NotFoundError, UnavailableError
from ennui.evidence.events import RETIRE, REVIVE, pack_event
from ennui.serving.catalogue_cache import DEFAULT_SLOT, CatalogueCache
from ennui.serving.slot import Slot, unknown_slot
from ennui.serving.slot_config import etag_of
from ennui.serving.slot_record import SlotRecord
from ennui.store import slots
from ennui.store.link import TIMEOUT_SECONDS
from ennui.store.log import SlotLog

_ATTEMPTS = 20

Precondition = Callable[[str | None], None]  # raises unless this ETag will do; None: there is nothing yet


async def change_settings(
    cache: CatalogueCache,
    name: str,
    change: Callable[[SlotSettings], SlotSettings],
    check: Precondition,
    *,
    create: bool,
) -> Slot:
    def apply(record: SlotRecord) -> None:
        now = cache.clock.now()
        record.change_settings(change(record.settings.without_ended(now)).without_ended(now), now)

    return await _edit(cache, name, apply, check, create=create)


async def promote(cache: CatalogueCache, name: str, variant: str, check: Precondition) -> Slot:
    def change(record: SlotRecord) -> None:
        policies = {each.name: each.policy for each in record.settings.variants}
        if variant not in policies:
            raise NotFoundError(f"variant: slot {name!r} has none named {variant!r}")
        settings = record.settings.model_copy(update={"policy": policies[variant], "variants": []})
        record.change_settings(settings, cache.clock.now(), promoted=variant)
        record.experiments[-1].promoted = variant

    return await _edit(cache, name, change, check)


async def retire(cache: CatalogueCache, name: str, item_id: str) -> Slot:
    number = await item_number(cache, item_id)
    was_retired = item_id in (await cache.slot(name)).config.retired_by_hand

    def change(record: SlotRecord) -> None:
        others = [other for other in record.retired_by_hand if other != item_id and other in cache.index.numbers]
        if len(others) >= limits.FILTER_IDS:
            raise InvalidError(f"a slot's limit is {limits.FILTER_IDS:,} items retired by hand; hide or untag them")
        record.retired_by_hand = [*others, item_id]

    slot = await _edit(cache, name, change)
    if not was_retired:
        await _append(cache, slot, RETIRE, number, [0])
    return slot


async def revive(cache: CatalogueCache, name: str, item_id: str) -> Slot:
    number = await item_number(cache, item_id)

    def change(record: SlotRecord) -> None:
        record.retired_by_hand = [other for other in record.retired_by_hand if other != item_id]

    slot = await _edit(cache, name, change)
    await _append(cache, slot, REVIVE, number, [route.learner for route in slot.config.routes])
    return slot


async def delete(cache: CatalogueCache, name: str, check: Precondition) -> SlotSettings:
    """Returns what its settings were."""
    if name == DEFAULT_SLOT:
        raise InvalidError("slot: the default slot cannot be deleted")
    for _ in range(_ATTEMPTS):
        (stored,) = await slots.read(cache.link, [name])
        if stored is None:
            raise unknown_slot(name)
        check(etag_of(stored))
        if await slots.replace(cache.link, name, stored, None):
            record = SlotRecord.model_validate_json(stored)
            await SlotLog(cache.link, record.number).drop()
            await cache.refresh()
            return record.settings
    raise _busy(name)


async def item_number(cache: CatalogueCache, item_id: str) -> int:
    await cache.refresh()
    if item_id not in cache.index.numbers:
        raise unknown_item(item_id)
    return cache.index.numbers[item_id]


def unknown_item(item_id: str) -> NotFoundError:
    return NotFoundError(f"id: there is no item {item_id[:200]!r}")


async def _edit(
    cache: CatalogueCache,
    name: str,
    change: Callable[[SlotRecord], None],
    check: Precondition = lambda _: None,
    *,
    create: bool = False,
) -> Slot:
    await cache.refresh()
    for _ in range(_ATTEMPTS):
        (stored,) = await slots.read(cache.link, [name])
        if stored:
            record = SlotRecord.model_validate_json(stored)
        elif create:
            record = SlotRecord(number=await slots.next_number(cache.link), created_at=cache.clock.now())
        else:
            raise unknown_slot(name)
        check(etag_of(stored) if stored else None)
        before = record.model_copy(deep=True)
        change(record)
        if before.learners.keys() - record.learners.keys():
            replica = await (await cache.slot(name)).catch_up()
            record.keep_retirements(before, replica.counts)
        is_same = stored and record == before  # then nobody's ETag goes stale
        record.version += 1
        if is_same or await slots.replace(cache.link, name, stored, record.model_dump_json().encode()):
            slot = await cache.slot(name)
            await slot.log.open(slot.config.version)  # from here on, no worker serves the old settings
            return slot
    raise _busy(name)


async def _append(cache: CatalogueCache, slot: Slot, kind: int, item: int, learners: list[int]) -> None:
    log = SlotLog(cache.link, slot.number)  # a writer of its own, as batches from one go strictly in turn
    for _ in range(_ATTEMPTS):
        replica, now = await slot.catch_up(), slot.clock.now()
        events = b"".join(
            pack_event(kind, 0, 0, 0, item, now, now, 0, 0, 0, learner, 0, 0, 0, 0) for learner in learners
        )
        call = log.append_call(
            replica.log_position,
            events,
            impressions=0,
            version=slot.config.version,
            most_unseen=2**31,
            needs_last_batch=False,
            deadline=now + TIMEOUT_SECONDS,
        )
        if (await cache.link.run(call))[0] in (b"stored", b"repeated"):
            return
    raise _busy(slot.config.name)


def _busy(name: str) -> UnavailableError:
    return UnavailableError(f"slot {name!r} is being changed by others")
