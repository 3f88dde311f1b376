"""Sets of eligible items, worked out once for each filter and each change to the catalogue."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ennui import limits
from ennui.catalogue.index import NO_FILTER, Index, TagFilter, is_private
from ennui.compiled import Table, table
from ennui.policies.base import SMALL_POOL, Boost, Items, Pool

Steering: TypeAlias = tuple[tuple[str | None, str | None, float], ...]  # boosts: an id or a tag, and a factor

_CACHE_BYTES = 48 * 1024 * 1024
_BYTES_PER_ENTRY = 4096


class Pools:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._version = index.version
        self._cached: dict[tuple[frozenset[str], frozenset[str], TagFilter], Pool] = {}
        self._boosts: dict[Steering, Table[Boost]] = {}
        self._bytes = 0

    def eligible(self, slot_tags: frozenset[str], without: frozenset[str], wanted: TagFilter = NO_FILTER) -> Pool:
        """The live items that carry the slot's tags and pass the filter, less the ids in `without`."""
        self._expire()
        if wanted is not NO_FILTER:
            wanted = TagFilter(*(tuple(sorted(set(tags))) for tags in (set(wanted.all) - slot_tags, *wanted[1:])))
        pool = self._cached.get(key := (slot_tags, without, wanted))
        if pool is None:
            pool = self._cached[key] = Pool(self._find(*key), self.index.traits)
            mask_bytes = len(self.index.live) if len(pool.items) > SMALL_POOL else 0
            self._bytes += _BYTES_PER_ENTRY + pool.items.nbytes + mask_bytes
        return pool

    def boosts(self, steering: Steering) -> Table[Boost]:
        """Each boosted item's factor. Those of its id and of its tags multiply."""
        self._expire()
        if steering not in self._boosts:
            index, factors = self.index, np.ones(len(self.index.live))
            for item_id, tag, factor in steering:
                factors[index.postings.with_all([tag]) if tag else index.numbers_of([item_id or ""])] *= factor
            boosts = self._boosts[steering] = table(Boost, int(np.count_nonzero(factors != 1)))
            boosts["item"][:] = np.flatnonzero(factors != 1)
            boosts["factor"][:] = np.minimum(factors[boosts["item"]], limits.BOOST_FACTOR)
            self._bytes += _BYTES_PER_ENTRY + boosts.nbytes
        return self._boosts[steering]

    def _expire(self) -> None:
        if self._version != self.index.version or self._bytes > _CACHE_BYTES:
            self._version, self._cached, self._boosts, self._bytes = self.index.version, {}, {}, 0

    def _find(self, slot_tags: frozenset[str], without: frozenset[str], wanted: TagFilter) -> Items:
        index = self.index
        allowed = index.live if is_private(slot_tags) else index.public
        if wanted.any:
            allowed = allowed & index.postings.mask_of_any(wanted.any, len(allowed))
        if wanted.none:
            allowed = allowed & ~index.postings.mask_of_any(wanted.none, len(allowed))
        if slot_tags or wanted.all:
            found = index.postings.with_all(slot_tags.union(wanted.all))
            found = found[allowed[found]]
        else:
            found = np.flatnonzero(allowed).astype(np.int32)
        if without:
            found = found[~np.isin(found, index.numbers_of(without))]
        if len(index.started_lately):  # an item is new from when its embargo lifts
            new = np.isin(found, index.started_lately)
            found = np.concatenate([found[~new], found[new]])
        return found


def among(pool: Pool, numbers: Sequence[int]) -> Pool:
    """Those of `numbers` that are in the pool, in the order given."""
    wanted, member = np.array(numbers, np.int32), pool.member
    wanted = wanted[wanted < len(member)]
    return Pool(wanted[member[wanted]])
