"""Admin routes that tell about slots."""

from datetime import date
from io import StringIO
from typing import Annotated

from fastapi import Query, Response

from ennui.api.access import TheCache, TheSlot, admin_router
from ennui.contract.keys import READERS
from ennui.contract.reports import (
    Days,
    EventPage,
    ExperimentReport,
    Experiments,
    HistoryPage,
    ItemReport,
    Overview,
    RangeReport,
    Retirements,
    SlotNames,
    SlotReport,
)
from ennui.contract.tables import CSV_ENCODING, TableName, tables_of, write_csv
from ennui.replica.days import LEADERS_KEPT
from ennui.reports import days, events, histories, slots
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.editing import item_number
from ennui.serving.slot import Slot

Cursor = Query(ge=0, lt=2**62, description="The previous page's `next`.")

FirstDay = Annotated[date | None, Query(alias="from", description="By default, the range is four weeks long.")]
LastDay = Annotated[date | None, Query(alias="to", description="It is included. By default, today.")]
Top = Annotated[int, Query(ge=1, le=LEADERS_KEPT, description="How many leading items.")]

router = admin_router("reports", *READERS)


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
    cache: TheCache, slot: TheSlot, limit: Annotated[int, Query(ge=1, le=1000)] = 100, current: bool = False
) -> Retirements:
    """When, which item, and the window and threshold that decided it. With `current`, only those that still hold."""
    return await histories.retirements(cache, slot, limit, only_current=current)


@router.get("/slots/{name}/events")
async def list_events(
    cache: TheCache,
    slot: TheSlot,
    cursor: Annotated[int | None, Cursor] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> EventPage:
    return await events.page(cache, slot, cursor, limit)


@router.get("/slots/{name}/days")
async def list_days(slot: TheSlot, first: FirstDay = None, last: LastDay = None) -> Days:
    """Totals for each UTC day of serving. They are kept for two years."""
    return Days(days=await days.days(slot, first, last))


@router.get("/slots/{name}/report")
async def get_report(
    cache: TheCache, slot: TheSlot, first: FirstDay = None, last: LastDay = None, top: Top = 20
) -> RangeReport:
    """A range of days, with its totals, its leading items and its experiments' lift."""
    return await days.report(cache, slot, first, last, top)


@router.get("/slots/{name}/report.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def get_report_csv(
    cache: TheCache,
    slot: TheSlot,
    table: TableName = "days",
    first: FirstDay = None,
    last: LastDay = None,
    top: Top = 20,
) -> Response:
    """One of the report's tables."""
    write_csv(text := StringIO(), *tables_of(await days.report(cache, slot, first, last, top))[table])
    return Response(text.getvalue().encode(CSV_ENCODING), media_type="text/csv")


@router.get("/slots/{name}/experiment")
async def get_experiment(slot: TheSlot, number: int | None = None) -> ExperimentReport:
    """By default, the latest."""
    return await slots.experiment(slot, number)


@router.get("/slots/{name}/experiments")
async def list_experiments(slot: TheSlot) -> Experiments:
    return Experiments(experiments=await slots.experiments(slot))
