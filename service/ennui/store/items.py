"""The catalogue in Redis.

An item has a number, a listing (what decides whether it is eligible, which every worker holds) and its data.
"""

import random
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import cast

import orjson

from ennui.contract.items import Item, ItemsWritten, Listing
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Argument, Call, Script

_WRITE, _REMOVE, _READ = Script("write_items"), Script("remove_items"), Script("read_fields")
_TAKE_DOWN = Script("write_items", even_when_full=True)
_KEYS = (keys.META, keys.CHANGES, keys.NUMBERS, keys.LISTINGS, keys.DATA)
_KEEP = ""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Redis runs one script at a time, so a short one keeps /recommend from waiting.
_ITEMS_PER_SCRIPT = 50
_ITEMS_PER_SCAN = 2000


async def write(link: Link, items: Sequence[Item]) -> ItemsWritten:
    # Policies try higher numbers first, so a sorted list must not get sorted numbers. The last of a repeated id wins.
    distinct = list({item.id: item for item in items}.values())
    random.shuffle(distinct)
    written = ItemsWritten()
    for start in range(0, len(distinct), _ITEMS_PER_SCRIPT):
        fields = [field for item in distinct[start : start + _ITEMS_PER_SCRIPT] for field in _fields(item)]
        added, changed, unchanged = await link.run(_WRITE(_KEYS, *fields))
        written.added += added
        written.changed += changed
        written.unchanged += unchanged
    return written


async def set_hidden(link: Link, item_id: str, hidden: bool) -> None:
    await link.run(_TAKE_DOWN(_KEYS, item_id, _KEEP, orjson.dumps(hidden), _KEEP, _KEEP))


async def remove(link: Link, ids: Sequence[str]) -> int:
    removed = 0
    for start in range(0, len(ids), _ITEMS_PER_SCRIPT):
        removed += await link.run(_REMOVE(_KEYS, *ids[start : start + _ITEMS_PER_SCRIPT]))
    return removed


def data_call(numbers: Iterable[int]) -> Call:
    """Replies with each item's data as JSON, or None for one that is gone."""
    return _READ((keys.DATA,), *numbers)


async def read(link: Link, numbers: Sequence[int]) -> dict[int, Item]:
    """The items that still exist."""
    listings, data = await read_listings(link, numbers), await link.run(data_call(numbers))
    rows = zip(numbers, listings, data, strict=True)
    return {number: _item(listing, value) for number, listing, value in rows if listing and value}


def as_stored(text: str) -> str:
    """How text reads inside an item's stored data."""
    return orjson.dumps(text)[1:-1].decode()


async def read_listings(link: Link, numbers: Sequence[int]) -> list[Listing | None]:
    return _parse(row or b"null" for row in await link.run(_READ((keys.LISTINGS,), *numbers)))


async def scan_listings(link: Link) -> AsyncIterator[tuple[list[int], list[Listing | None]]]:
    """Every item that exists throughout the scan, at least once."""
    cursor = 0
    while True:
        async with link.client() as redis:
            cursor, page = await redis.hscan(keys.LISTINGS, cursor, count=_ITEMS_PER_SCAN)
        rows = cast(dict[bytes, bytes], page)
        yield list(map(int, rows)), _parse(rows.values())
        if not cursor:
            return


def _parse(rows: Iterable[bytes]) -> list[Listing | None]:
    return cast(list[Listing | None], orjson.loads(b"[%b]" % b",".join(rows)))


def _fields(item: Item) -> tuple[Argument, ...]:
    starts, ends = (moment and (moment - _EPOCH) // _MICROSECOND for moment in (item.starts_at, item.ends_at))
    return (
        item.id,
        orjson.dumps([item.id, list(dict.fromkeys(item.tags)), starts, ends])[1:-1],
        _KEEP if item.hidden is None else orjson.dumps(item.hidden),
        _KEEP if item.source is None else orjson.dumps(item.source),
        orjson.dumps(item.data, option=orjson.OPT_SORT_KEYS),
    )


def _item(listing: Listing, data: bytes) -> Item:
    item_id, tags, starts, ends, hidden, source = listing
    starts_at, ends_at = (None if moment is None else _EPOCH + moment * _MICROSECOND for moment in (starts, ends))
    return Item.model_construct(
        id=item_id,
        data=orjson.loads(data),
        tags=tags,
        starts_at=starts_at,
        ends_at=ends_at,
        hidden=hidden,
        source=source,
    )
