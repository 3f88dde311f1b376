"""The catalogue's admin routes."""

import asyncio
from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, RootModel

from ennui import limits
from ennui.api.access import TheMirror, admin_router
from ennui.api.bodies import as_list, json_body, read_json, validated
from ennui.contract.items import Item, ItemId, ItemPage, ItemsRemoved, ItemsWritten
from ennui.errors import NotFoundError
from ennui.reports import catalogue
from ennui.serving.editing import item_number
from ennui.serving.mirror import Mirror
from ennui.store import items

_ITEMS_PER_TURN = 50  # of the event loop, so that requests get theirs

router = admin_router("items")


class Visibility(BaseModel):
    model_config = ConfigDict(extra="forbid")

    hidden: bool


class Ids(RootModel[list[ItemId]]):
    model_config = ConfigDict(coerce_numbers_to_str=True)


@router.put("/items", openapi_extra=json_body(list[Item]))
async def put_items(mirror: TheMirror, request: Request) -> ItemsWritten:
    """Adds or replaces items, and keeps their histories. If any item is invalid, none is written."""
    checked = []
    for place, value in enumerate(as_list(await read_json(request), limits.ITEMS_PER_CALL, "items"), 1):
        checked.append(validated(Item, value, str(place - 1)))
        if place % _ITEMS_PER_TURN == 0:
            await asyncio.sleep(0)
    await mirror.refresh()
    written = await items.write(mirror.link, checked)
    await mirror.refresh()
    return written


@router.get("/items")
async def list_items(
    mirror: TheMirror,
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    q: Annotated[str, Query(description="Part of an id or a title, in any letter case.")] = "",
    source: str | None = None,
    tag: str | None = None,
) -> ItemPage:
    return await catalogue.page(mirror, cursor, limit, q, source, tag)


@router.post("/items/remove", openapi_extra=json_body(Ids))
async def remove_items(mirror: TheMirror, request: Request) -> ItemsRemoved:
    """Removes items by id. Unknown ids are passed over."""
    ids = validated(Ids, as_list(await read_json(request), limits.ITEMS_PER_CALL, "ids")).root
    return await _remove(mirror, ids)


@router.get("/items/{item_id:text}")
async def get_item(mirror: TheMirror, item_id: str) -> Item:
    number = await item_number(mirror, item_id)
    if found := await items.read(mirror.link, [number]):
        return found[number]
    raise NotFoundError("id: the item has just been removed")


@router.patch("/items/{item_id:text}", openapi_extra=json_body(Visibility))
async def hide_item(mirror: TheMirror, item_id: str, request: Request) -> Item:
    """Takes an item down, or puts it back, and changes nothing else about it."""
    await items.set_hidden(mirror.link, item_id, validated(Visibility, await read_json(request)).hidden)
    return await get_item(mirror, item_id)


@router.delete("/items/{item_id:text}")
async def delete_item(mirror: TheMirror, item_id: str) -> ItemsRemoved:
    """Removes an item and its histories."""
    await item_number(mirror, item_id)
    return await _remove(mirror, [item_id])


async def _remove(mirror: Mirror, ids: list[str]) -> ItemsRemoved:
    removed = await items.remove(mirror.link, ids)
    await mirror.refresh()
    return ItemsRemoved(removed=removed)
