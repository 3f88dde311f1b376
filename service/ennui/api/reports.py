"""Admin routes that tell about slots."""

from typing import Annotated

from fastapi import Query, Response

from ennui.api.access import TheMirror, TheSlot, admin_router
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
from ennui.serving.editing import item_number
from ennui.serving.mirror import Mirror
from ennui.serving.slot import Slot

Cursor = Query(ge=0, lt=2**62, description="The previous page's `next`.")

router = admin_router("reports")


async def slot_report(mirror: Mirror, slot: Slot, response: Response) -> SlotReport:
    report = await slots.totals(mirror, slot)
    response.headers["ETag"] = report.etag
    return report


@router.get("/slots")
async def list_slots(mirror: TheMirror) -> SlotNames:
    await mirror.refresh()
    return SlotNames(slots=sorted(mirror.slots))


@router.get("/slots/{name}")
async def get_slot(mirror: TheMirror, slot: TheSlot, response: Response) -> SlotReport:
    """Settings and lifetime totals."""
    return await slot_report(mirror, slot, response)


@router.get("/slots/{name}/overview")
async def get_overview(mirror: TheMirror, slot: TheSlot) -> Overview:
    """Traffic over time, what is showing, what is still fresh, and what the slot has learned."""
    return await slots.overview(mirror, slot)


@router.get("/slots/{name}/items/{item_id:text}")
async def get_history(
    mirror: TheMirror, slot: TheSlot, item_id: str, variant: str | None = None, segment: str | None = None
) -> ItemReport:
    """An item's history, windows, index and state. By default, in the variant that has shown it most."""
    return await histories.item(mirror, slot, await item_number(mirror, item_id), variant, segment)


@router.get("/slots/{name}/histories")
async def list_histories(
    mirror: TheMirror,
    slot: TheSlot,
    cursor: Annotated[int, Cursor] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> HistoryPage:
    return await histories.page(mirror, slot, cursor, limit)


@router.get("/slots/{name}/retirements")
async def list_retirements(
    mirror: TheMirror, slot: TheSlot, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Retirements:
    """When, which item, and the window and threshold that decided it."""
    return await histories.retirements(mirror, slot, limit)


@router.get("/slots/{name}/events")
async def list_events(
    mirror: TheMirror,
    slot: TheSlot,
    cursor: Annotated[int | None, Cursor] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> EventPage:
    return await events.page(mirror, slot, cursor, limit)


@router.get("/slots/{name}/experiment")
async def get_experiment(slot: TheSlot, number: int | None = None) -> ExperimentReport:
    """By default, the latest."""
    return await slots.experiment(slot, number)


@router.get("/slots/{name}/experiments")
async def list_experiments(slot: TheSlot) -> Experiments:
    return Experiments(experiments=await slots.experiments(slot))
