"""The catalogue's admin routes."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import ConfigDict, RootModel

from ennui import limits
from ennui.api.access import TheCache, TheWorker, admin_router
from ennui.api.bodies import Model, as_list, json_body, read_json, validated
from ennui.api.merging import merge_rows
from ennui.api.patches import IfMatch, patch_body, patched_item, read_patch
from ennui.api.problems import described
from ennui.contract.imports import Merged, Row
from ennui.contract.items import Item, ItemId, ItemPage, ItemsRemoved, ItemsWritten
from ennui.reports import catalogue
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.editing import unknown_item
from ennui.serving.pace import Pace
from ennui.store import items

_ITEMS_PER_TURN = 100  # of the event loop, so that requests get theirs

router = admin_router("items")


class Ids(RootModel[list[ItemId]]):
    model_config = ConfigDict(coerce_numbers_to_str=True)


@router.put("/items", openapi_extra=json_body(list[Item]))
async def put_items(worker: TheWorker, cache: TheCache, request: Request) -> ItemsWritten:
    """Adds or replaces items, and keeps their histories. If any item is invalid, none is written."""
    checked = await _checked(await _read_list(request), Item, worker.recommender.pace)
    await cache.refresh()
    written = await items.write(cache.link, checked)
    await cache.refresh()
    return written


@router.get("/items")
async def list_items(
    cache: TheCache,
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    q: Annotated[str, Query(description="Part of an id or a title, in any letter case.")] = "",
    source: str | None = None,
    tag: str | None = None,
) -> ItemPage:
    return await catalogue.page(cache, cursor, limit, q, source, tag)


@router.post("/items/remove", openapi_extra=json_body(Ids))
async def remove_items(cache: TheCache, request: Request) -> ItemsRemoved:
    """Removes items by id. Unknown ids are passed over."""
    ids = validated(Ids, as_list(await read_json(request), limits.ITEMS_PER_CALL, "ids")).root
    return await _remove(cache, ids)


@router.post("/items/merge", openapi_extra=json_body(list[Row]))
async def merge_items(
    worker: TheWorker, request: Request, overwrite: bool = False, update_only: bool = False, dry_run: bool = False
) -> Merged:
    """Lays rows over the stored items, as `ennui import` does. What a row leaves out is kept."""
    values, cache, pace = await _read_list(request), worker.cache, worker.recommender.pace
    async with pace.one_at_a_time:
        rows = await _checked(values, Row, pace)
        await cache.refresh()
        merged = await merge_rows(
            cache.link, rows, overwrite=overwrite, update_only=update_only, dry_run=dry_run, rest=pace.rest
        )
        await cache.refresh()
    return merged


@router.get("/items/{item_id:text}")
async def get_item(cache: TheCache, item_id: str, response: Response) -> Item:
    item, response.headers["ETag"] = await _read(cache, item_id)
    return item


@router.patch("/items/{item_id:text}", openapi_extra=patch_body(Item), responses=described(412))
async def patch_item(cache: TheCache, item_id: str, check: IfMatch, request: Request, response: Response) -> Item:
    """Changes only what it names, inside `data` too. `{"hidden": true}` takes the item down."""
    patch = await read_patch(request, Item)

    def change(item_id: str, stored: items.Stored) -> Item:
        item, etag = _with_etag(item_id, stored)
        check(etag)
        return patched_item(item, patch)

    await cache.refresh()
    await items.update(cache.link, [item_id], change, even_when_full=patch.keys() == {"hidden"})
    return await get_item(cache, item_id, response)


@router.delete("/items/{item_id:text}", responses=described(412))
async def delete_item(cache: TheCache, item_id: str, check: IfMatch, request: Request) -> ItemsRemoved:
    """Removes an item and its histories."""
    if "If-Match" not in request.headers:  # then no run of edits may hold up a takedown
        await _read(cache, item_id)
        return await _remove(cache, [item_id])
    await cache.refresh()
    removed = await items.remove_checked(cache.link, item_id, lambda stored: check(_with_etag(item_id, stored)[1]))
    await cache.refresh()
    return ItemsRemoved(removed=removed)


async def _read_list(request: Request) -> list[Any]:
    return as_list(await read_json(request), limits.ITEMS_PER_CALL, "items")


async def _checked(values: list[Any], model: type[Model], pace: Pace) -> list[Model]:
    checked = []
    for place, value in enumerate(values, 1):
        checked.append(validated(model, value, str(place - 1)))
        if place % _ITEMS_PER_TURN == 0:
            await pace.rest()
    return checked


async def _read(cache: CatalogueCache, item_id: str) -> tuple[Item, str]:
    await cache.refresh()
    (stored,) = await items.read_by_id(cache.link, [item_id])
    return _with_etag(item_id, stored)


def _with_etag(item_id: str, stored: items.Stored) -> tuple[Item, str]:
    if stored.item is None:
        raise unknown_item(item_id)
    return stored.item, f'"{stored.digest}"'


async def _remove(cache: CatalogueCache, ids: list[str]) -> ItemsRemoved:
    removed = await items.remove(cache.link, ids)
    await cache.refresh()
    return ItemsRemoved(removed=removed)
