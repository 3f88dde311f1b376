"""Whose turn is next under a published rule: the revived, then the newest untried, then the longest-rested."""

from collections import OrderedDict
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ennui.policies.base import NO_ITEM, SMALL_POOL, Pool, Snapshot


class Verdict(NamedTuple):
    """The window that retired an item. Its size is 0 if the item's turn ended for another reason."""

    size: float = 0
    reward: float = 0
    bound: float = 0
    threshold: float = 0


def holds(pool: Pool, item: int) -> bool:
    if len(pool.items) <= SMALL_POOL:
        return bool(np.count_nonzero(pool.items == item))
    return item < len(pool.member) and bool(pool.member[item])


class Rotation:
    def __init__(self) -> None:
        self.tried: OrderedDict[int, Verdict] = OrderedDict()  # longest-rested first
        self.revived: dict[int, None] = {}
        self._untried_below: WeakKeyDictionary[Pool, int] = WeakKeyDictionary()

    def next_item(self, pool: Pool, slot_pool: Pool, barred: Collection[int], spent: Collection[int]) -> int:
        """The item to open for a request, or `NO_ITEM`. `spent` are those that its batch has opened, in order."""
        for item in chain((item for item in self.revived if holds(pool, item)), self._untried(pool)):
            if item not in barred and item not in spent:
                return item
        if not len(pool.items) or any(item not in spent for item in self._untried(slot_pool)):
            return NO_ITEM  # nothing returns while the slot has an untried item
        eligible = set(pool.items.tolist()) if len(pool.items) <= SMALL_POOL else None
        for item in chain((item for item in self.tried if item not in spent), spent):
            if item not in barred and (holds(pool, item) if eligible is None else item in eligible):
                return item
        return NO_ITEM

    def open(self, item: int) -> None:
        self.revived.pop(item, None)
        self.tried[item] = Verdict()
        self.tried.move_to_end(item)

    def forget(self, item: int) -> None:
        self.revived.pop(item, None)
        if self.tried.pop(item, None):
            self._untried_below.clear()

    def snapshot(self) -> Snapshot:
        return {
            "tried": np.array(list(self.tried), np.int32),
            "verdicts": np.array(list(self.tried.values()), np.float64),
            "revived": np.array(list(self.revived), np.int32),
        }

    def restore(self, snapshot: Snapshot) -> None:
        verdicts = map(Verdict._make, snapshot["verdicts"].tolist())
        self.tried = OrderedDict(zip(snapshot["tried"].tolist(), verdicts, strict=True))
        self.revived = dict.fromkeys(snapshot["revived"].tolist())
        self._untried_below.clear()

    def _untried(self, pool: Pool) -> Iterator[int]:
        end = self._untried_below.get(pool, len(pool.items))
        while end and pool.items.item(end - 1) in self.tried:
            end -= 1
        self._untried_below[pool] = end
        return (item for item in map(pool.items.item, range(end - 1, -1, -1)) if item not in self.tried)
