"""The record of changes: how a route adds to it, and the route that reads it."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from fastapi import Depends, Query, Request

from ennui.api.access import TheCache, admin_router
from ennui.contract.items import Item
from ennui.contract.keys import BATCH_HEADER, READERS, ChangePage, ChangeRecord, NamedKey
from ennui.errors import UnavailableError
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.store import changes

Fields = dict[str, Any]
_IDS_NAMED = 20

logger = logging.getLogger(__name__)
router = admin_router("operations", *READERS)


class Author:
    """Whoever is calling."""

    def __init__(self, cache: CatalogueCache, request: Request) -> None:
        self.key: NamedKey = request.state.key
        self._cache = cache
        self._batch = request.headers.get(BATCH_HEADER)

    async def did(
        self, action: str, target: str | None, before: Fields | None = None, after: Fields | None = None
    ) -> None:
        await self._note(action, target, before, after, secrets.token_hex(), {})

    async def changed(self, action: str, target: str, before: Fields, after: Fields) -> None:
        """Only the fields that differ, and nothing if none does."""
        if before != after:
            await self.did(action, target, *_differences(before, after))

    async def wrote(self, action: str, source: str | None, ids: Sequence[str] = (), **counts: int) -> None:
        if any(counts.values()):
            named = {"ids": ids} if 0 < len(ids) <= _IDS_NAMED else None
            await self._note(action, without_query(source), None, named, self._batch or secrets.token_hex(), counts)

    def view_of(self, item: Item) -> Item:
        source = item.source if self.key.role == "admin" else without_query(item.source)
        return item if source == item.source else item.model_copy(update={"source": source})

    async def _note(
        self,
        action: str,
        target: str | None,
        before: Fields | None,
        after: Fields | None,
        batch: str,
        counts: Mapping[str, int],
    ) -> None:
        at = self._cache.clock.now()
        change = ChangeRecord(at=at, key=self.key.name, action=action, target=target, before=before, after=after)
        try:
            await changes.note(self._cache.link, change, batch, counts)
        except UnavailableError:  # the change itself was made, so its caller must not be told that it failed
            logger.error("The record of changes missed %s by %r", action, self.key.name)


def without_query(source: str | None) -> str | None:
    """That of a feed's address often holds a token."""
    return source.partition("?")[0] if source and "://" in source else source


def _differences(before: Fields, after: Fields) -> tuple[Fields, Fields]:
    """Inside an item's `data` too."""
    names = [name for name in before | after if before.get(name) != after.get(name)]
    old, new = ({name: each.get(name) for name in names} for each in (before, after))
    if isinstance(old.get("data"), dict) and isinstance(new.get("data"), dict):
        old["data"], new["data"] = _differences(before["data"], after["data"])
    return old, new


async def _author(cache: TheCache, request: Request) -> Author:
    return Author(cache, request)


TheAuthor = Annotated[Author, Depends(_author)]


@router.get("/changes")
async def list_changes(
    cache: TheCache,
    cursor: Annotated[int | None, Query(ge=0, lt=2**62, description="The previous page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> ChangePage:
    """Who changed what, when, and from what."""
    return await changes.page(cache.link, cursor, limit)


@router.get("/me")
async def get_own_key(author: TheAuthor) -> NamedKey:
    """The name and role of the key that is calling."""
    return author.key
