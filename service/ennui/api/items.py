"""The catalogue's admin routes."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Header, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, RootModel

from ennui import limits
from ennui.api.access import TheCache, TheWorker, admin_router
from ennui.api.bodies import Model, as_list, json_body, read_json, validated
from ennui.api.changes import Author, TheAuthor, without_query
from ennui.api.corrections import corrected
from ennui.api.merging import merge_rows
from ennui.api.patches import IfMatch, patch_body, patched_item, read_patch
from ennui.api.problems import described
from ennui.contract.imports import Merged, Row
from ennui.contract.items import Item, ItemId, ItemPage, ItemQuery, ItemsRemoved, ItemsWritten
from ennui.contract.keys import READERS
from ennui.contract.names import Name
from ennui.errors import ChangedError, InvalidError, NotFoundError
from ennui.reports import catalogue
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.editing import Precondition, unknown_item
from ennui.serving.pace import Pace
from ennui.store import items

_ITEMS_PER_TURN = 100  # of the event loop, so that requests get theirs

router, editing, deleting = admin_router("items", *READERS), admin_router("items", "editor"), admin_router("items")


class Ids(RootModel[list[ItemId]]):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class VersionChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Name | None = Field(description="Null is the original.")


@editing.put("/items", openapi_extra=json_body(list[Item]), responses=described(412))
async def put_items(
    worker: TheWorker,
    author: TheAuthor,
    request: Request,
    if_none_match: Annotated[Literal["*"] | None, Header(description="With one item: only add it, else 412.")] = None,
) -> ItemsWritten:
    """Adds or replaces items, and keeps their histories. If any item is invalid, none is written."""
    cache, checked = worker.cache, await _checked(await _read_list(request), Item, worker.recommender.pace)
    if if_none_match and len(checked) != 1:
        raise InvalidError("If-None-Match: it takes one item at a time")
    await cache.refresh()
    if len(checked) == 1:
        written = await _put_one(cache, author, checked[0], must_be_new=bool(if_none_match))
    else:
        written = await items.write(cache.link, checked)
        await author.wrote(
            "items.put", None, [item.id for item in checked], added=written.added, changed=written.changed
        )
    await cache.refresh()
    return written


@router.get("/items")
async def list_items(cache: TheCache, author: TheAuthor, query: Annotated[ItemQuery, Query()]) -> ItemPage:
    page = await catalogue.page(cache, query)
    page.items = [author.view_of(item) for item in page.items]
    return page


@deleting.post("/items/remove", openapi_extra=json_body(Ids))
async def remove_items(cache: TheCache, author: TheAuthor, request: Request) -> ItemsRemoved:
    """Removes items by id. Unknown ids are passed over."""
    ids = validated(Ids, as_list(await read_json(request), limits.ITEMS_PER_CALL, "ids")).root
    removed = await items.remove(cache.link, ids)
    await author.wrote("items.remove", None, ids, removed=removed)
    await cache.refresh()
    return ItemsRemoved(removed=removed)


@editing.post("/items/merge", openapi_extra=json_body(list[Row]))
async def merge_items(
    worker: TheWorker,
    author: TheAuthor,
    request: Request,
    overwrite: bool = False,
    update_only: bool = False,
    dry_run: bool = False,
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
    if rows and not dry_run:
        await author.wrote(
            "items.import", rows[0].source, added=merged.added, changed=merged.changed + len(merged.withheld)
        )
    return merged


@router.get("/items/{item_id:text}")
async def get_item(cache: TheCache, author: TheAuthor, item_id: str, response: Response) -> Item:
    item, response.headers["ETag"] = await _read(cache, item_id)
    return author.view_of(item)


@editing.patch("/items/{item_id:text}", openapi_extra=patch_body(Item), responses=described(412))
async def patch_item(
    cache: TheCache, author: TheAuthor, item_id: str, check: IfMatch, request: Request, response: Response
) -> Item:
    """Changes only what it names, inside `data` too. `{"hidden": true}` takes the item down.

    An import keeps these corrections, until its source says something new of the same field.
    """
    patch = await read_patch(request, Item)
    await _edit(
        cache, author, item_id, partial(patched_item, patch=patch), check, is_takedown=patch.keys() == {"hidden"}
    )
    return await get_item(cache, author, item_id, response)


@editing.post("/items/{item_id:text}/keep", openapi_extra=json_body(VersionChoice), responses=described(412))
async def keep_version(
    cache: TheCache, author: TheAuthor, item_id: str, check: IfMatch, request: Request, response: Response
) -> Item:
    """Ends a headline test. This version becomes the item's own `data`, and the others go."""
    name = validated(VersionChoice, await read_json(request)).version

    def keep(item: Item) -> Item:
        versions: dict[str | None, dict[str, Any]] = {None: {}}
        versions |= {each.name: each.data for each in item.versions or ()}
        if name not in versions:
            raise NotFoundError(f"version: the item has none named {name!r}")
        return item.model_copy(update={"data": item.data | versions[name], "versions": None})

    await _edit(cache, author, item_id, keep, check)
    return await get_item(cache, author, item_id, response)


@deleting.delete("/items/{item_id:text}", responses=described(412))
async def delete_item(
    cache: TheCache, author: TheAuthor, item_id: str, check: IfMatch, request: Request
) -> ItemsRemoved:
    """Removes an item and its histories."""
    item, _ = await _read(cache, item_id)
    if "If-Match" in request.headers:
        removed = await items.remove_checked(cache.link, item_id, lambda stored: check(_with_etag(item_id, stored)[1]))
    else:  # no run of edits may hold up a takedown
        removed = await items.remove(cache.link, [item_id])
    await author.did("item.delete", item_id, before=_as_recorded(item))
    await cache.refresh()
    return ItemsRemoved(removed=removed)


async def _put_one(cache: CatalogueCache, author: Author, item: Item, *, must_be_new: bool) -> ItemsWritten:
    def only_add(item_id: str, stored: items.Stored) -> Item:
        if stored.item:
            raise ChangedError(f"id: there is already an item {item_id[:200]!r}")
        return item

    (before,) = await items.read_by_id(cache.link, [item.id])
    written = await (items.update(cache.link, [item.id], only_add) if must_be_new else items.write(cache.link, [item]))
    if not before.item:
        await author.did("item.add", item.id, after=_as_recorded(item))
    elif written.changed:
        kept = {name: getattr(before.item, name) for name in ("hidden", "source") if getattr(item, name) is None}
        await author.changed(
            "item.edit", item.id, _as_recorded(before.item), _as_recorded(item.model_copy(update=kept))
        )
    return written


async def _edit(
    cache: CatalogueCache,
    author: Author,
    item_id: str,
    edit: Callable[[Item], Item],
    check: Precondition,
    *,
    is_takedown: bool = False,
) -> None:
    states: list[Item] = []

    def change(item_id: str, stored: items.Stored) -> items.Corrected:
        item, etag = _with_etag(item_id, stored)
        check(etag)
        states[:] = item, edit(item)
        states[1].hidden = item.hidden if states[1].hidden is None else states[1].hidden
        return corrected(items.Corrected(item, stored.originals), states[1])

    await cache.refresh()
    await items.update(cache.link, [item_id], change, even_when_full=is_takedown)
    await author.changed("item.edit", item_id, *map(_as_recorded, states))


def _as_recorded(item: Item) -> dict[str, Any]:
    fields = item.model_dump(mode="json", exclude={"id"}) | {"source": without_query(item.source)}
    return {name: value for name, value in fields.items() if value not in (None, [])} | {"hidden": bool(item.hidden)}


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
