"""Filling requests with the items of highest priority for each viewer."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.constants import NEWCOMER_SHARE, STALE_GUESS
from ennui.policies.auto.index import priority
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import CLASSES, RETIRED, Floats, Record, Records
from ennui.policies.auto.ranking import BLOCK, ENTRY, HEADER, UNTRIED, drop_top, is_member, push, refresh
from ennui.policies.auto.weights import interest
from ennui.policies.base import NO_ITEM, Items
from ennui.policies.events import OPENS

# A heap entry's code is an item's number, or minus a node of the tree, or this for the next untried item.
NEXT_UNTRIED: Final = -(1 << 40)
UNEXAMINED: Final = -1.0  # as the exposure that this call has added to an entry
NEWCOMERS: Final = 8
NEWCOMER_TRIALS: Final = 8  # a newcomer is unproven until it has had this many first tries' worth of exposure
RETEST_SHARE: Final = 0.1
RETEST_CLICKS: Final = 40
GOLDEN: Final = 0.6180339887498949


@inner
def row_for(row_of: Items, item: int) -> int:
    return int(row_of[item]) - 1 if item < len(row_of) else -1


@inner
def untried_at_or_before(pool: Items, row_of: Items, place: int) -> int:
    while place >= 0 and row_for(row_of, pool[place]) >= 0:
        place -= 1
    return place


@inner
def find_known(table: Items, known: Records, first: int, item: int) -> int:
    """The item's place in a hash table of indices into `known`. Indices before `first` are of earlier requests."""
    place = (item * 40503) & (len(table) - 1)
    while table[place] >= first and known[table[place]].item != item:
        place = (place + 1) & (len(table) - 1)
    return place


@inner
def others_share(slot: Record, item: int, chance: float) -> float:
    """A random guess at what other workers are giving the item, so that they do not all back the same long shot."""
    return float(STALE_GUESS * slot.staleness * ((chance * 65536 + item * GOLDEN) % 1))


@inner
def newcomer(slot: Record, histories: Records, row_of: Items, pool: Items) -> int:
    """The newest of the pool's last few items that has hardly been shown."""
    for place in range(len(pool) - 1, max(len(pool) - 1 - NEWCOMERS, -1), -1):
        row = row_for(row_of, pool[place])
        if row < 0 or histories[row].exposure + histories[row].unconfirmed < NEWCOMER_TRIALS * slot.fresh.owed:
            return int(pool[place])
    return NO_ITEM


@inner
def shortlist(best: Records, count: int, wanted: int, value: float, code: int) -> int:
    """Insert into the request's best candidates, which are kept in falling order."""
    if count == wanted and value <= best[count - 1].value:
        return count
    place = min(count, wanted - 1)
    while place > 0 and best[place - 1].value < value:
        best[place] = best[place - 1]
        place -= 1
    best[place].value, best[place].code = value, code
    return min(count + 1, wanted)


@inner
def fill(
    slot: Record,
    histories: Records,
    ranks: Records,
    row_of: Items,
    pool: Items,
    member: NDArray[np.bool_],
    tree: Floats,
    positions: NDArray[np.uint8],
    known_starts: Items,
    known: Records,
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
    heap: Records,
    table: Items,
) -> bool:
    """Return False if `heap` proved too small. Its far end holds the candidates that one request has taken out."""
    wanted, leaves = len(positions), (len(tree) - HEADER) // 2
    best, heap = heap[:wanted], heap[wanted:]
    size = np.int64(0)
    if leaves > 0:
        newest = untried_at_or_before(pool, row_of, int(tree[UNTRIED]))
        tree[UNTRIED] = newest
        if tree[HEADER + 1] > -math.inf:
            size = push(heap, size, tree[HEADER + 1], np.int64(-1), 0.0)
    else:
        newest = untried_at_or_before(pool, row_of, len(pool) - 1)
        for item in pool:
            row = row_for(row_of, item)
            if row >= 0:
                size = push(heap, size, ranks[row].key, np.int64(item), UNEXAMINED)

    # Workers that cannot see each other's choices start at different untried items, and wrap around.
    start = newest
    if newest < len(pool) - 1:
        for _ in range(int(chance * 4096 % 1 * slot.crowding)):
            further = untried_at_or_before(pool, row_of, start - 1)
            if further < 0:
                break
            start = further
    untried = start
    if untried >= 0:
        size = push(heap, size, slot.fresh.index, np.int64(NEXT_UNTRIED), 0.0)

    # Whether people click an item twice can be learned only by sometimes offering it again.
    retesting = chance < RETEST_SHARE and slot.rewards > 10 * RETEST_CLICKS
    retesting &= slot.clicked.expected[1] + slot.clicked.awaited[1] < RETEST_CLICKS * slot.noise

    for request in range(len(items)):
        first, last = np.int64(known_starts[request]), known_starts[request + 1]
        for entry in range(first, last):
            table[find_known(table, known, first, np.int64(known[entry].item))] = entry
        count, taken = np.int64(0), len(heap)
        while size > 0 and (count < wanted or heap[0].value > best[count - 1].value):
            if size + BLOCK + 2 > taken:
                return False
            value, code, added = heap[0].value, heap[0].code, heap[0].added
            size = drop_top(heap, size)
            if code == NEXT_UNTRIED:
                code = np.int64(pool[untried])
                untried = untried_at_or_before(pool, row_of, untried - 1)
                if untried < 0:
                    untried = newest
                if untried != start:
                    size = push(heap, size, value, np.int64(NEXT_UNTRIED), 0.0)
            elif code <= -leaves and code < 0:
                for row in range((-code - leaves) * BLOCK, min((-code - leaves + 1) * BLOCK, slot.rows)):
                    if is_member(member, ranks[row].item):
                        size = push(heap, size, ranks[row].key, ranks[row].item, UNEXAMINED)
                continue
            elif code < 0:
                for node in range(-2 * code, -2 * code + 2):
                    if tree[HEADER + node] > -math.inf:
                        size = push(heap, size, tree[HEADER + node], -node, 0.0)
                continue
            elif added == UNEXAMINED and slot.staleness > 1:
                guess = priority(slot, histories[row_for(row_of, code)], others_share(slot, code, chance))
                size = push(heap, size, guess, code, 0.0)
                continue
            added = max(added, 0.0)
            taken -= 1
            heap[taken].value, heap[taken].code, heap[taken].added = value, code, added
            entry = table[find_known(table, known, first, code)]
            if entry >= first:
                if known[entry].barred:
                    continue
                clicked = known[entry].clicked and not retesting
                weight = min(max(interest(slot, np.int64(known[entry].repeat), clicked), 1e-6), 1.0)
                value = value * weight if value > 0 else value * (2 - weight)
            count = shortlist(best, count, wanted, value, taken)

        for column in range(wanted):
            items[request, column], flags[request, column] = NO_ITEM, 0
        for column in range(count):
            chosen = heap[best[column].code]
            row = row_for(row_of, chosen.code)
            history = histories[row] if row >= 0 else slot.fresh
            items[request, column] = chosen.code
            if chosen.added == 0 and (row < 0 or (history.state == RETIRED and not history.retesting)):
                flags[request, column] = OPENS
            chosen.added += slot.positions.weight[min(positions[column], CLASSES - 1)]
            chosen.value = priority(
                slot, history, chosen.added + (others_share(slot, chosen.code, chance) if row >= 0 else 0.0)
            )
        for place in range(taken, len(heap)):
            size = push(heap, size, heap[place].value, heap[place].code, heap[place].added)

        if count == wanted and (chance + request * GOLDEN) % 1 < NEWCOMER_SHARE and slot.rewards > 0:
            guest = newcomer(slot, histories, row_of, pool)
            welcome = guest != NO_ITEM and table[find_known(table, known, first, guest)] < first
            for column in range(wanted):
                welcome &= items[request, column] != guest
            if welcome:
                items[request, wanted - 1] = guest
                flags[request, wanted - 1] = OPENS if row_for(row_of, guest) < 0 and request * NEWCOMER_SHARE < 1 else 0
    return True


def choose(
    slots: Records,
    histories: Records,
    ranks: Records,
    row_of: Items,
    changed: Items,
    pool: Items,
    member: NDArray[np.bool_],
    tree: Floats,
    positions: NDArray[np.uint8],
    known_starts: Items,
    known: Records,
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
) -> None:
    """Fill `items` and `flags`. A small pool comes with no tree, and is read whole. `chance` is uniform in [0, 1)."""
    slot = slots[0]
    room = 256 + 4 * len(positions)
    if len(tree) > HEADER:
        refresh(tree, slot, ranks, changed, member)
    else:
        room += len(pool)
    table_size = 2
    for request in range(len(items)):
        while table_size < 2 * (known_starts[request + 1] - known_starts[request]):
            table_size *= 2
    table = np.empty(table_size, np.int32)
    while len(positions) > 0:
        for place in range(table_size):
            table[place] = -1
        heap = np.empty(room, ENTRY)
        if fill(
            slot, histories, ranks, row_of, pool, member, tree, positions, known_starts, known, chance, items, flags,
            heap, table,
        ):  # fmt: skip
            break
        room *= 4
