"""Turn a ranking into rows of distinct items that each request may be shown."""

import numpy as np
from numpy.typing import NDArray

from ennui.policies.base import Choices, Items, Requests
from ennui.policies.compiled import compiled
from ennui.policies.hashing import EMPTY, cell_of, uniform_at

NO_RANKING: Items = np.empty(0, np.int32)
BLIND_DRAWS = 16  # after so many misses, little of the pool is left and a scan is cheaper


def fill(requests: Requests, ranking: Items, rng: np.random.Generator, explore: float = 0.0) -> Choices:
    """Give each position the best item left in `ranking`, which must lie in the pool.

    With chance `explore`, and when the ranking runs out, the position gets a uniform draw from the pool instead.
    """
    items = np.empty((requests.size, len(requests.positions)), np.int32)
    _fill(items, ranking, requests.pool.items, requests.known_starts, requests.known, explore, rng.random())
    return Choices(items, np.zeros(items.shape, np.uint8))


def depth(requests: Requests) -> int:
    """How far down a ranking any one of the requests can need to go."""
    starts, width = requests.known_starts, len(requests.positions)
    return width + int((starts[1:] - starts[:-1]).max(initial=0)) if len(requests.known) else width


def ranked(items: Items, scores: NDArray[np.float64], needed: int) -> Items:
    """The `needed` items of highest score, best first."""
    if needed == 1 and len(items):
        best = scores.argmax()
        return items[best : best + 1].copy()
    return items[(-scores).argsort()[:needed]]


@compiled
def _uniform(state: NDArray[np.int64]) -> float:
    state[0] += 1
    return uniform_at(state[0])


@compiled
def _draw(pool: Items, taken: Items, state: NDArray[np.int64]) -> int:
    for _ in range(min(BLIND_DRAWS, len(pool))):
        item = pool[int(_uniform(state) * len(pool))]
        if taken[cell_of(taken, item)] == EMPTY:
            return int(item)
    chosen, free = EMPTY, 0
    for item in pool:
        if taken[cell_of(taken, item)] == EMPTY:
            free += 1
            if _uniform(state) * free < 1:
                chosen = item
    return chosen


@compiled
def _fill(
    rows: Items,
    ranking: Items,
    pool: Items,
    known_starts: NDArray[np.int32],
    known: NDArray[np.void],
    explore: float,
    seed: float,
) -> None:
    state = np.empty(1, np.int64)
    state[0] = int(seed * 2.0**53)
    width = rows.shape[1]
    for request in range(len(rows)):
        first, last = known_starts[request], known_starts[request + 1]
        size = 4
        while size < 2 * (last - first + width):
            size *= 2
        taken = np.empty(size, np.int32)
        taken[:] = EMPTY
        for entry in range(first, last):
            if known[entry]["barred"]:
                taken[cell_of(taken, known[entry]["item"])] = known[entry]["item"]
        rank = 0
        for column in range(width):
            while rank < len(ranking) and taken[cell_of(taken, ranking[rank])] != EMPTY:
                rank += 1
            item = ranking[rank] if rank < len(ranking) and _uniform(state) >= explore else _draw(pool, taken, state)
            rows[request, column] = item
            taken[cell_of(taken, item)] = item
