"""Admin routes that tell about slots."""

from typing import Annotated

from fastapi import Query, Response

from ennui.api.access import TheCache, TheSlot, admin_router
from ennui.contract.reports import (
    EventPage,
    ExperimentReport,
    Experiments,
    HistoryPage,
    ItemReport,
    Overview,
    Retirements,
    SlotNames,
    SlotReport,
)
from ennui.reports import events, histories, slots
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.editing import item_number
from ennui.serving.slot import Slot

Cursor = Query(ge=0, lt=2**62, description="The previous page's `next`.")

router = admin_router("reports")


async def slot_report(cache: CatalogueCache, slot: Slot, response: Response) -> SlotReport:
    report = await slots.totals(cache, slot)
    response.headers["ETag"] = report.etag
    return report


@router.get("/slots")
async def list_slots(cache: TheCache) -> SlotNames:
    await cache.refresh()
    return SlotNames(slots=sorted(cache.slots))


@router.get("/slots/{name}")
async def get_slot(cache: TheCache, slot: TheSlot, response: Response) -> SlotReport:
    """Settings and lifetime totals."""
    return await slot_report(cache, slot, response)


@router.get("/slots/{name}/overview")
async def get_overview(cache: TheCache, slot: TheSlot) -> Overview:
    """Traffic over time, what is showing, what is still fresh, and what the slot has learned."""
    return await slots.overview(cache, slot)


@router.get("/slots/{name}/items/{item_id:text}")
async def get_history(
    cache: TheCache, slot: TheSlot, item_id: str, variant: str | None = None, segment: str | None = None
) -> ItemReport:
    """An item's history, windows, index, state and prior. By default, in the variant that has shown it most."""
    return await histories.item(cache, slot, await item_number(cache, item_id), variant, segment)


@router.get("/slots/{name}/histories")
async def list_histories(
    cache: TheCache,
    slot: TheSlot,
    cursor: Annotated[int, Cursor] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> HistoryPage:
    return await histories.page(cache, slot, cursor, limit)


@router.get("/slots/{name}/retirements")
async def list_retirements(
    cache: TheCache, slot: TheSlot, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Retirements:
    """When, which item, and the window and threshold that decided it."""
    return await histories.retirements(cache, slot, limit)


@router.get("/slots/{name}/events")
async def list_events(
    cache: TheCache,
    slot: TheSlot,
    cursor: Annotated[int | None, Cursor] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> EventPage:
    return await events.page(cache, slot, cursor, limit)


@router.get("/slots/{name}/experiment")
async def get_experiment(slot: TheSlot, number: int | None = None) -> ExperimentReport:
    """By default, the latest."""
    return await slots.experiment(slot, number)


@router.get("/slots/{name}/experiments")
async def list_experiments(slot: TheSlot) -> Experiments:
    return Experiments(experiments=await slots.experiments(slot))
