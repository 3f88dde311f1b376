"""Finding a pool's best items without reading them all: a heap of candidates, fed from a tree of maxima."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import Floats, Record, Records

BLOCK: Final = 16  # rows under one leaf of a tree
HEADER: Final = 2  # a tree's array starts with the two numbers below; node n is at HEADER + n, and the root is 1
SEEN: Final = 0  # how many of the slot's changes the tree reflects; negative until it is built
UNTRIED: Final = 1  # the pool has no untried item after this place

ENTRY: Final = np.dtype([("value", "f8"), ("added", "f8"), ("code", "i8")], align=True)


@inner
def push(heap: Records, size: int, value: float, code: int, added: float) -> int:
    place = size
    while place > 0 and heap[(place - 1) >> 1].value < value:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].value, heap[place].code, heap[place].added = value, code, added
    return size + 1


@inner
def drop_top(heap: Records, size: int) -> int:
    size -= 1
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1].value > heap[child].value:
            child += 1
        if heap[child].value <= heap[size].value:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[size]
    return size


@inner
def is_member(member: NDArray[np.bool_], item: int) -> bool:
    return item < len(member) and bool(member[item])


@inner
def best_in_block(slot: Record, ranks: Records, member: NDArray[np.bool_], block: int) -> float:
    best = -math.inf
    for row in range(block * BLOCK, min((block + 1) * BLOCK, slot.rows)):
        if ranks[row].key > best and is_member(member, ranks[row].item):
            best = ranks[row].key
    return best


@inner
def refresh(tree: Floats, slot: Record, ranks: Records, changed: NDArray[np.int32], member: NDArray[np.bool_]) -> None:
    """Bring a pool's tree up to date from the ring of changed rows, or build it anew if that has gone round."""
    leaves = (len(tree) - HEADER) // 2
    seen = int(tree[SEEN])
    if seen < 0 or slot.changes - seen > len(changed):
        for block in range(leaves):
            tree[HEADER + leaves + block] = best_in_block(slot, ranks, member, block)
        for node in range(leaves - 1, 0, -1):
            tree[HEADER + node] = max(tree[HEADER + 2 * node], tree[HEADER + 2 * node + 1])
    else:
        previous = -1
        for change in range(seen, slot.changes):
            block = changed[change & (len(changed) - 1)] // BLOCK
            if block != previous:
                previous, node = block, leaves + block
                best = best_in_block(slot, ranks, member, block)
                while node > 0 and tree[HEADER + node] != best:
                    tree[HEADER + node] = best
                    best = max(best, tree[HEADER + (node ^ 1)])
                    node >>= 1
    tree[SEEN] = slot.changes
