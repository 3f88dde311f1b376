"""The rule behind the policy interface. A call to `choose` or `observe` is one call into compiled code."""

from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np

from ennui.policies.auto import report
from ennui.policies.auto.choice import choose
from ennui.policies.auto.fold import fold
from ennui.policies.auto.kernel import array, entry
from ennui.policies.auto.layout import HISTORY, RANK, RETIREMENT, SLOT, WINDOWS, Floats
from ennui.policies.auto.memory import Memory
from ennui.policies.auto.ranking import BLOCK, HEADER, SEEN, UNTRIED
from ennui.policies.base import (
    SMALL_POOL,
    VIEWER_ITEM,
    Choices,
    Explanation,
    Items,
    Learned,
    Policy,
    Pool,
    Requests,
    Retirement,
    Snapshot,
    Window,
)
from ennui.policies.events import EVENT, Events

NO_TREE = np.zeros(HEADER)
NO_MEMBERS = np.zeros(0, np.bool_)
_FIELDS = ["kind", "flags", "position", "repeat", "item", "at", "served_at", "reward"]
READ_FIELDS = EVENT[_FIELDS]  # Numba has no type for the spare bytes


@cache
def kernels() -> tuple[Callable[..., Any], ...]:
    memory = array(SLOT), array(HISTORY), array(RANK), array("i4"), array("i4")
    pool = array("i4", readonly=True), array("?", readonly=True), array("f8")
    requests = array("u1", readonly=True), array("i4", readonly=True), array(VIEWER_ITEM, readonly=True)
    return (
        entry(choose, *memory, *pool, *requests, numba.float64, array("i4", 2), array("u1", 2)),
        entry(fold, array(READ_FIELDS, readonly=True), *memory, array(RETIREMENT)),
        entry(report.reassess, array(SLOT), array(HISTORY), array("f8")),
    )


class Auto(Policy):
    def __init__(self) -> None:
        self._choose, self._fold, self._reassess = kernels()
        self._memory = Memory()
        self._retired = np.zeros(16, RETIREMENT)
        self._trees: WeakKeyDictionary[Pool, tuple[int, Floats]] = WeakKeyDictionary()

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        memory, pool, contiguous = self._memory, requests.pool, np.ascontiguousarray
        member, tree = (pool.member, self._tree(pool)) if len(pool.items) > SMALL_POOL else (NO_MEMBERS, NO_TREE)
        shape = len(requests.viewer_starts) - 1, len(requests.positions)
        items, flags = np.empty(shape, np.int32), np.empty(shape, np.uint8)
        self._choose(
            memory.slots, memory.histories, memory.ranks, memory.row_of, memory.changed,
            contiguous(pool.items), member, tree,
            contiguous(requests.positions), contiguous(requests.viewer_starts), contiguous(requests.viewer_items),
            rng.random(), items, flags,
        )  # fmt: skip
        return Choices(items, flags)

    def _tree(self, pool: Pool) -> Floats:
        cached = self._trees.get(pool)
        if cached is None or cached[0] != self._memory.layout:
            tree = np.zeros(HEADER + 2 * max(len(self._memory.ranks) // BLOCK, 1))
            tree[SEEN], tree[UNTRIED] = -1, len(pool.items) - 1
            cached = self._trees[pool] = self._memory.layout, tree
        return cached[1]

    def observe(self, events: Events) -> list[Retirement]:
        memory, rest = self._memory, np.frombuffer(np.ascontiguousarray(events), READ_FIELDS)
        retirements = []
        while True:
            done, retired = self._fold(
                rest, memory.slots, memory.histories, memory.ranks, memory.row_of, memory.changed, self._retired
            )
            if retired:
                for at, size, reward, bound, threshold, item in self._retired[:retired].tolist():
                    retirements.append(Retirement(at, item, Window(size, reward, bound), threshold))
            if done == len(rest):
                return retirements
            rest = rest[done:]
            if retired < len(self._retired):
                memory.make_room(int(rest["item"][0]))

    def explain(self, item: int, now: float) -> Explanation:
        slots, row = self._memory.slots.copy(), self._memory.row(item)
        if row is None:
            index = float(slots[0]["fresh"]["index"]) if slots[0]["rewards"] else None
            return Explanation("fresh", index, report.threshold_of(slots[0]))
        histories, window_bounds = self._memory.histories[row : row + 1].copy(), np.zeros(WINDOWS + 1)
        slots["now"] = max(slots["now"][0], now)
        self._reassess(slots, histories, window_bounds)
        return report.explanation(slots[0], histories[0], window_bounds)

    def learned(self) -> Learned:
        return report.learned(self._memory.slots[0])

    def forget(self, items: Items) -> None:
        self._memory.forget(items)

    def snapshot(self) -> Snapshot:
        return self._memory.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._memory.restore(snapshot)
