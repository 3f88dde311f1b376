"""Sets of eligible items, worked out once for each filter and each change to the catalogue."""

from collections.abc import Iterable, Sequence

import numpy as np

from ennui.catalogue.index import Index, is_private
from ennui.policies.base import SMALL_POOL, Items, Pool

_CACHE_BYTES = 48 * 1024 * 1024
_BYTES_PER_ENTRY = 4096


class Pools:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._version = index.version
        self._cached: dict[tuple[frozenset[str], frozenset[str], frozenset[str]], Pool] = {}
        self._bytes = 0

    def eligible(self, slot_tags: frozenset[str], without: frozenset[str], tags: Iterable[str] = ()) -> Pool:
        """The live items that carry all of both sets of tags, less the ids in `without`."""
        if self._version != self.index.version or self._bytes > _CACHE_BYTES:
            self._version, self._cached, self._bytes = self.index.version, {}, 0
        key = (slot_tags, without, frozenset(tags) - slot_tags)
        pool = self._cached.get(key)
        if pool is None:
            pool = self._cached[key] = Pool(self._find(*key), self.index.traits)
            mask_bytes = len(self.index.live) if len(pool.items) > SMALL_POOL else 0
            self._bytes += _BYTES_PER_ENTRY + pool.items.nbytes + mask_bytes
        return pool

    def _find(self, slot_tags: frozenset[str], without: frozenset[str], tags: frozenset[str]) -> Items:
        index = self.index
        allowed = index.live if is_private(slot_tags) else index.public
        if slot_tags or tags:
            found = index.postings.with_all(slot_tags | tags)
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
