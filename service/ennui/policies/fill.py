"""Turn a ranking into rows of distinct items that each request may be shown."""

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import compiled
from ennui.policies.base import NO_ITEM, Choices, Items, Requests
from ennui.policies.hashing import EMPTY, cell_of, cells_for, uniform_at

NO_RANKING: Items = np.empty(0, np.int32)
BLIND_DRAWS = 16  # after so many misses, little of the pool is left and a scan is cheaper


def fill(requests: Requests, ranking: Items, rng: np.random.Generator, explore: float = 0.0) -> Choices:
    """Give each position the best item left in `ranking`, which must lie in the pool.

    With chance `explore`, and when the ranking runs out, the position gets a uniform draw from the pool instead.
    """
    items = np.empty((requests.size, len(requests.positions)), np.int32)
    taken, counter = np.empty(cells_for(depth(requests)), np.int32), int(rng.random() * 2**53)
    _fill(items, ranking, requests.pool.items, requests.viewer_starts, requests.viewer_items, taken, explore, counter)
    return Choices(items, np.zeros(items.shape, np.uint8))


def depth(requests: Requests) -> int:
    """How far down a ranking any one of the requests can need to go."""
    starts, width = requests.viewer_starts, len(requests.positions)
    return width + int((starts[1:] - starts[:-1]).max(initial=0)) if len(requests.viewer_items) else width


def ranked(items: Items, scores: NDArray[np.float64], needed: int) -> Items:
    """The `needed` items of highest score, best first."""
    if needed == 1 and len(items):
        best = scores.argmax()
        return items[best : best + 1].copy()
    return items[(-scores).argsort()[:needed]]


@compiled
def _draw(pool: Items, taken: Items, counter: int) -> tuple[int, int]:
    """Any item of the pool that is not taken, and the next counter."""
    for _ in range(min(BLIND_DRAWS, len(pool))):
        counter += 1
        item = pool[int(uniform_at(counter) * len(pool))]
        if taken[cell_of(taken, item)] == EMPTY:
            return item, counter
    chosen, free = NO_ITEM, 0
    for index in range(len(pool)):
        if taken[cell_of(taken, pool[index])] == EMPTY:
            free += 1
            if uniform_at(counter + free) * free < 1:
                chosen = pool[index]
    return chosen, counter + free


@compiled
def _fill(
    rows: Items,
    ranking: Items,
    pool: Items,
    viewer_starts: NDArray[np.int32],
    viewer_items: NDArray[np.void],
    taken: Items,
    explore: float,
    counter: int,
) -> None:
    for request in range(len(rows)):
        for cell in range(len(taken)):
            taken[cell] = EMPTY
        for entry in range(viewer_starts[request], viewer_starts[request + 1]):
            if viewer_items[entry]["barred"]:
                taken[cell_of(taken, viewer_items[entry]["item"])] = viewer_items[entry]["item"]
        rank = 0
        for column in range(rows.shape[1]):
            while rank < len(ranking) and taken[cell_of(taken, ranking[rank])] != EMPTY:
                rank += 1
            counter += 1
            if rank < len(ranking) and uniform_at(counter) >= explore:
                rows[request, column] = ranking[rank]
            else:
                rows[request, column], counter = _draw(pool, taken, counter)
            taken[cell_of(taken, rows[request, column])] = rows[request, column]
