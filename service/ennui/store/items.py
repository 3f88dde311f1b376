"""The catalogue in Redis.

An item has a number, a listing (what decides whether it is eligible, which every worker holds) and its data. If it
has versions or corrections, they follow its data on a line of their own.
"""

import hashlib
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar, cast

import orjson

from ennui.contract.items import (
    NO_HINTS,
    Item,
    ItemsWritten,
    Listing,
    Past,
    Version,
    extras_of,
    link_of,
    looks_of,
    numbered_versions,
)
from ennui.errors import UnavailableError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Argument, Call, Script

_WRITE, _WRITE_WHEN_FULL = Script("write_items"), Script("write_items", even_when_full=True)
_REMOVE, _READ, _READ_BY_ID = Script("remove_items"), Script("read_fields"), Script("read_items")
_KEYS = (keys.META, keys.CHANGES, keys.NUMBERS, keys.LISTINGS, keys.DATA)
_KEEP = _ANY_DIGEST = ""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Redis runs one script at a time, so a short one keeps /recommend from waiting.
_ITEMS_PER_SCRIPT = 50
_ITEMS_PER_SCAN = 2000
_ATTEMPTS = 20

T = TypeVar("T")
Rest = Callable[[], Awaitable[None]]


class Stored(NamedTuple):
    item: Item | None
    digest: str  # changes whenever the item does
    originals: Mapping[str, Any] = {}  # see `Corrected`


class Corrected(NamedTuple):
    item: Item
    originals: Mapping[str, Any]  # of each field that an editor changed, what its source had said


_ABSENT = Stored(None, hashlib.sha1(usedforsecurity=False).hexdigest())


async def write(link: Link, items: Sequence[Item]) -> ItemsWritten:
    """The last of a repeated id wins."""
    written = ItemsWritten()
    for turn in _in_turns({item.id: item for item in items}.values()):
        await _write(link, _WRITE, [field for item in turn for field in _fields(item)], written)
    return written


async def update(
    link: Link,
    ids: Iterable[str],
    change: Callable[[str, Stored], Corrected | Item | None],
    *,
    dry_run: bool = False,
    even_when_full: bool = False,
    rest: Rest | None = None,
) -> ItemsWritten:
    """Writes what `change` makes of each stored item, unless that is None. It runs again after a conflict."""
    written, script = ItemsWritten(), _WRITE_WHEN_FULL if even_when_full else _WRITE
    for waiting in _in_turns(ids):
        for _ in range(_ATTEMPTS):
            fields: list[Argument] = []
            for item_id, stored in zip(waiting, await read_by_id(link, waiting), strict=True):
                if (item := change(item_id, stored)) is None:
                    continue
                if item is stored.item:
                    written.unchanged += 1
                elif not dry_run:
                    fields += _fields(
                        *(item if isinstance(item, Corrected) else (item, stored.originals)), stored.digest
                    )
                elif stored.item:
                    written.changed += 1
                else:
                    written.added += 1
            if not fields or not (waiting := await _write(link, script, fields, written)):
                break
        else:
            raise _contended(waiting[0])
        if rest:
            await rest()
    return written


async def remove(link: Link, ids: Sequence[str]) -> int:
    removed = 0
    for start in range(0, len(ids), _ITEMS_PER_SCRIPT):
        fields = [field for item_id in ids[start : start + _ITEMS_PER_SCRIPT] for field in (item_id, _ANY_DIGEST)]
        count, _ = await link.run(_REMOVE(_KEYS, *fields))
        removed += count
    return removed


async def remove_checked(link: Link, item_id: str, check: Callable[[Stored], None]) -> int:
    """Removes the item as `check` saw it, unless that raises. It runs again after a conflict."""
    for _ in range(_ATTEMPTS):
        (stored,) = await read_by_id(link, [item_id])
        check(stored)
        removed, conflicts = await link.run(_REMOVE(_KEYS, item_id, stored.digest))
        if not conflicts:
            return int(removed)
    raise _contended(item_id)


def data_call(numbers: Iterable[int]) -> Call:
    """Replies with what `parsed` reads for each item, or None for one that is gone."""
    return _READ((keys.DATA,), *numbers)


def parsed(stored: bytes) -> tuple[dict[str, Any], list[dict[str, Any]], dict[str, Any]]:
    """An item's data, its versions, and the originals of its corrections."""
    data, _, rest = stored.partition(b"\n")
    versions, originals = orjson.loads(rest) if rest else ([], {})
    return orjson.loads(data), versions, originals


def _stored_data(item: Item, originals: Mapping[str, Any]) -> bytes:
    lines: list[object] = [item.data]
    if item.versions or originals:
        lines.append([[version.model_dump() for version in item.versions or ()], originals])
    return b"\n".join(orjson.dumps(line, option=orjson.OPT_SORT_KEYS) for line in lines)


async def read(link: Link, numbers: Sequence[int]) -> dict[int, Item]:
    """The items that still exist."""
    listings, data = await read_listings(link, numbers), await link.run(data_call(numbers))
    rows = zip(numbers, listings, data, strict=True)
    return {number: _item(listing, value)[0] for number, listing, value in rows if listing and value}


async def read_by_id(link: Link, ids: Sequence[str]) -> list[Stored]:
    found = await link.run(_READ_BY_ID((keys.NUMBERS, keys.LISTINGS, keys.DATA), *ids))
    return [_stored(row, data) if row else _ABSENT for row, data in zip(found[::2], found[1::2], strict=True)]


def _stored(row: bytes, data: bytes) -> Stored:
    item, originals = _item(orjson.loads(row), data)
    return Stored(item, hashlib.sha1(row + data, usedforsecurity=False).hexdigest(), originals)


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


async def numbers_from(link: Link, source: str | None) -> list[int]:
    """With None, from any source."""
    found = set[int]()
    async for numbers, listings in scan_listings(link):
        found.update(
            number
            for number, listing in zip(numbers, listings, strict=True)
            if listing and source in (None, listing[7])
        )
    return sorted(found)


def _contended(item_id: str) -> UnavailableError:
    return UnavailableError(f"item {item_id[:200]!r} is being changed by others")


def _parse(rows: Iterable[bytes]) -> list[Listing | None]:
    return cast(list[Listing | None], orjson.loads(b"[%b]" % b",".join(rows)))


def _in_turns(values: Iterable[T]) -> list[list[T]]:
    """Policies try higher numbers first, so a sorted list must not get sorted numbers."""
    mixed = list(values)
    random.shuffle(mixed)
    return [mixed[start : start + _ITEMS_PER_SCRIPT] for start in range(0, len(mixed), _ITEMS_PER_SCRIPT)]


async def _write(link: Link, script: Script, fields: list[Argument], written: ItemsWritten) -> list[str]:
    """Returns the ids that were not as expected."""
    added, changed, unchanged, conflicts = await link.run(script(_KEYS, *fields))
    written.count(ItemsWritten(added=added, changed=changed, unchanged=unchanged))
    return [item_id.decode() for item_id in conflicts]


def _fields(item: Item, originals: Mapping[str, Any] = {}, expected: str = "") -> tuple[Argument, ...]:
    """With `expected`, the item was made from the stored one, so a source of None is meant."""
    starts, ends = _microseconds(item.starts_at), _microseconds(item.ends_at)
    hints = _microseconds(item.published_at), item.past and (item.past.impressions, item.past.clicks), item.price
    versions = numbered_versions(item) if item.versions else ()
    return (
        item.id,
        expected,
        orjson.dumps([item.id, list(dict.fromkeys(item.tags)), starts, ends, link_of(item.data), item.withheld])[1:-1],
        _KEEP if item.hidden is None else orjson.dumps(item.hidden),
        _KEEP if item.source is None and not expected else orjson.dumps(item.source),
        b"" if hints == NO_HINTS and not versions else orjson.dumps((*hints, *versions)),
        (looks_of(item.data) + sum(number for number, _ in versions) - 1) % 0xFFFF + 1,  # a new version is a new look
        _stored_data(item, originals),
    )


def _item(listing: Listing, stored: bytes) -> tuple[Item, dict[str, Any]]:
    item_id, tags, starts, ends, _, withheld, hidden, source = listing[:8]
    published, past, price = extras_of(listing)[0][:3]
    data, versions, originals = parsed(stored)
    item = Item.model_construct(
        id=item_id,
        data=data,
        tags=tags,
        starts_at=_moment(starts),
        ends_at=_moment(ends),
        hidden=hidden,
        source=source,
        withheld=withheld,
        published_at=_moment(published),
        past=Past.model_construct(impressions=past[0], clicks=past[1]) if past else None,
        price=price,
        versions=[Version.model_construct(**version) for version in versions] or None,
    )
    return item, originals


def _microseconds(moment: datetime | None) -> int | None:
    return None if moment is None else (moment - _EPOCH) // _MICROSECOND


def _moment(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else _EPOCH + microseconds * _MICROSECOND
