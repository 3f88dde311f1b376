"""A worker's copy of the catalogue, without the items' data but for their links."""

import math
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ennui.catalogue.postings import Postings
from ennui.catalogue.traits import traits_of
from ennui.compiled import table
from ennui.contract.items import PRIVATE_TAG_PREFIX, Listing, extras_of
from ennui.evidence.descriptions import Traits
from ennui.policies.base import Items

_STARTS_REMEMBERED = 1000
_NEVER = np.iinfo(np.int64).max

_TERMS = np.dtype(
    [("listed", "?"), ("hidden", "?"), ("taken_down", "?"), ("private", "?"), ("starts", "i8"), ("ends", "i8")]
)
_ABSENT = (False, False, False, False, 0, 0)
_LISTED_TRAITS = ["published_at", "tags", "past_impressions", "past_clicks", "looks", "price"]


def is_private(tags: Iterable[str]) -> bool:
    return any(tag.startswith(PRIVATE_TAG_PREFIX) for tag in tags)


@lru_cache(maxsize=4096)
def _shared(tags: tuple[str, ...]) -> tuple[str, ...]:
    """Most items have the same tags as many others, and can hold the same tuple."""
    return tuple(map(sys.intern, tags))


class TagFilter(NamedTuple):
    """An item needs all of the first, one of the second if there are any, and none of the third."""

    all: tuple[str, ...] = ()
    any: tuple[str, ...] = ()
    none: tuple[str, ...] = ()


NO_FILTER = TagFilter()


class Links:
    """By item number. Several share one object, since an object costs about as much memory as a link."""

    _PER_BLOCK, _BETWEEN = 16, b"\xff"  # which UTF-8 never holds

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def __getitem__(self, number: int) -> bytes:
        return self._blocks[number // self._PER_BLOCK].split(self._BETWEEN)[number % self._PER_BLOCK]

    def __setitem__(self, number: int, link: bytes) -> None:
        block, place = divmod(number, self._PER_BLOCK)
        links = self._blocks[block].split(self._BETWEEN)
        links[place] = link
        self._blocks[block] = self._BETWEEN.join(links)

    def reserve(self, number: int) -> None:
        self._blocks += [self._BETWEEN * (self._PER_BLOCK - 1)] * (number // self._PER_BLOCK + 1 - len(self._blocks))


class Index:
    """Items are known by number. Numbers rise with arrival and are never used again."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.ids: list[str | None] = []
        self.tags: list[tuple[str, ...]] = []
        self.links = Links()  # held here, so that /click redirects while Redis is out
        self.versions: dict[int, dict[int, str | None]] = {}  # of the items that have any: their names, by number
        self.postings = Postings()
        self.terms = np.zeros(0, _TERMS)
        self.traits = table(Traits, 0)
        self.live = np.zeros(0, np.bool_)  # listed, not hidden and within its schedule
        self.public = np.zeros(0, np.bool_)  # live, and with no private tag
        self.started_lately = np.zeros(0, np.int32)  # scheduled items, in the order that they started
        self._scheduled = np.zeros(0, np.int32)
        self.version = 0
        self.removals = 0
        self._next_change = math.inf

    def update(self, numbers: Sequence[int], listings: Sequence[Listing | None], now: float) -> None:
        """Take in changed items. A listing of None is a removal."""
        self._reserve(max(numbers, default=0))
        rows = [self._replace(number, listing) for number, listing in zip(numbers, listings, strict=True)]
        changed = np.array(numbers, np.int32)
        self.terms[changed] = terms = np.array(rows, _TERMS)
        self.traits.view(np.ndarray)[_LISTED_TRAITS][changed] = traits_of(listings).view(np.ndarray)[_LISTED_TRAITS]
        timed = terms["listed"] & ((terms["starts"] != -_NEVER) | (terms["ends"] != _NEVER))
        if timed.any():
            self._scheduled = np.concatenate([self._scheduled, changed[timed]])
            self._next_change = -math.inf
        self._judge(changed, now)

    def advance(self, now: float) -> None:
        """Start and end the items whose time has come."""
        if now < self._next_change:
            return
        moment = int(now * 1e6)
        waiting = self._scheduled[~self.live[self._scheduled]]
        self._judge(self._scheduled, now)
        if len(started := waiting[self.live[waiting]]):
            self.started_lately = np.concatenate([self.started_lately, started])[-_STARTS_REMEMBERED:]
        terms = self.terms[self._scheduled]
        edges = np.where(terms["starts"] > moment, terms["starts"], terms["ends"])
        ahead = (edges > moment) & (edges != _NEVER)
        self._next_change = edges[ahead].min(initial=_NEVER) / 1e6
        self._scheduled = np.unique(self._scheduled[ahead])

    def id_of(self, number: int) -> str | None:
        return self.ids[number] if number < len(self.ids) else None

    def numbers_of(self, ids: Iterable[str]) -> list[int]:
        """Ids that are not in the catalogue are left out."""
        return [number for number in map(self.numbers.get, ids) if number]

    def admits(self, number: int, wanted: TagFilter) -> bool:
        if not (number < len(self.live) and self.live[number]):
            return False
        own = set(self.tags[number])
        return (
            own.issuperset(wanted.all)
            and own.isdisjoint(wanted.none)
            and not (wanted.any and own.isdisjoint(wanted.any))
        )

    def is_embargoed(self, number: int, now: float) -> bool:
        return number < len(self.terms) and bool(self.terms["starts"][number] > now * 1e6)

    def removed(self, numbers: Items) -> Items:
        """Those that were deleted, as against those that this copy has yet to hear of."""
        known = numbers[numbers < len(self.ids)]
        return known.compress(~self.terms["listed"][known])

    def _replace(self, number: int, listing: Listing | None) -> tuple[bool, bool, bool, bool, int, int]:
        old_id, tags = self.ids[number], _shared(tuple(listing[1])) if listing else ()
        if tags != self.tags[number]:  # Most edits keep them, and removals make a tag's items be sorted again.
            self.postings.remove(number, self.tags[number])
            self.postings.add(number, tags)
            self.tags[number] = tags
        self.versions.pop(number, None)
        if listing is None:
            if old_id is not None and self.numbers.get(old_id) == number:
                del self.numbers[old_id]
            self.ids[number], self.links[number] = None, b""
            self.removals += 1
            return _ABSENT
        item_id, _, starts, ends, link, withheld, hidden = listing[:7]
        self.ids[number], self.links[number] = item_id, link.encode()
        self.numbers[item_id] = number
        private = PRIVATE_TAG_PREFIX in "".join(tags) and is_private(tags)
        if versions := extras_of(listing)[0][3:]:
            self.versions[number] = dict(versions)
        closed = hidden or withheld is not None
        return True, closed, hidden, private, -_NEVER if starts is None else starts, _NEVER if ends is None else ends

    def _judge(self, numbers: Items, now: float) -> None:
        terms, moment = self.terms[numbers], int(now * 1e6)
        live = terms["listed"] & ~terms["hidden"] & (terms["starts"] <= moment) & (moment < terms["ends"])
        self.live[numbers], self.public[numbers] = live, live & ~terms["private"]
        self.version += 1

    def _reserve(self, number: int) -> None:
        missing = number + 1 - len(self.ids)
        if missing > 0:
            self.ids += [None] * missing
            self.tags += [()] * missing
            self.links.reserve(number)
        if number >= len(self.live):
            more = number + number // 4 + 1 - len(self.live)
            self.terms = np.concatenate([self.terms, np.zeros(more, _TERMS)])
            old, self.traits = self.traits, table(Traits, len(self.terms))  # its spare room takes no memory
            self.traits[: len(old)] = old
            self.live, self.public = np.pad(self.live, (0, more)), np.pad(self.public, (0, more))
