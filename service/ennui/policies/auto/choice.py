"""Filling requests with the items of highest priority for each viewer."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.constants import STALE_GUESS
from ennui.policies.auto.index import priority
from ennui.policies.auto.kernel import as_int, inner
from ennui.policies.auto.layout import CLASSES, RETIRED, Floats, Record, Records
from ennui.policies.auto.lookup import GOLDEN, find_known, first_to_open, row_for, untried_at_or_before
from ennui.policies.auto.newcomers import welcome
from ennui.policies.auto.ranking import BLOCK, ENTRY, HEADER, UNTRIED, drop_top, is_member, push, refresh
from ennui.policies.auto.weights import interest
from ennui.policies.base import CLICKED_EARLIER, NO_ITEM, Items
from ennui.policies.events import OPENS

# A heap entry's code is an item's number, or minus a node of the tree, or this for the next untried item.
NEXT_UNTRIED: Final = -(1 << 40)
UNEXAMINED: Final = -1.0  # as the exposure that this call has added to an entry
LAST_RESORT: Final = -1e300  # as a priority: shown only if nothing else is left
SECOND_OFFER_SHARE: Final = 0.1
SECOND_OFFER_CLICKS: Final = 40
SECOND_CLICKS_AS_PROOF: Final = 8


@inner
def others_share(slot: Record, item: int, chance: float) -> float:
    """A random guess at what other workers are giving the item, so that they do not all back the same long shot."""
    return float(STALE_GUESS * slot.staleness * ((chance * 65536 + item * GOLDEN) % 1))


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
    viewer_starts: Items,
    viewer_items: Records,
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
    heap: Records,
    table: Items,
) -> bool:
    """Return False if `heap` proved too small. Its far end holds the candidates that one request has taken out."""
    wanted, leaves = len(positions), (len(tree) - HEADER) // 2
    best, heap = heap[:wanted], heap[wanted:]
    size = as_int(0)
    if leaves > 0:
        newest = untried_at_or_before(pool, row_of, int(tree[UNTRIED]))
        tree[UNTRIED] = newest
        if tree[HEADER + 1] > -math.inf:
            size = push(heap, size, tree[HEADER + 1], as_int(-1), 0.0)
    else:
        newest = untried_at_or_before(pool, row_of, len(pool) - 1)
        for item in pool:
            row = row_for(row_of, as_int(item))
            if row >= 0:
                size = push(heap, size, ranks[row].key, as_int(item), UNEXAMINED)

    untried = start = first_to_open(slot, pool, row_of, newest, chance)  # and from there, round the whole pool
    if untried >= 0:
        size = push(heap, size, slot.fresh.index, as_int(NEXT_UNTRIED), 0.0)

    # Whether people click an item twice can be learned only by sometimes offering it again, some time later.
    offer_again = chance < SECOND_OFFER_SHARE and slot.rewards > 10 * SECOND_OFFER_CLICKS
    offer_again &= slot.clicked.expected[1] + slot.clicked.awaited[1] < SECOND_OFFER_CLICKS * slot.noise
    click_twice = slot.clicked.reward[1] >= SECOND_CLICKS_AS_PROOF * slot.noise

    for request in range(len(items)):
        first, last = as_int(viewer_starts[request]), viewer_starts[request + 1]
        for entry in range(first, last):
            table[find_known(table, viewer_items, first, as_int(viewer_items[entry].item))] = entry
        count, taken = as_int(0), len(heap)
        while size > 0 and (count < wanted or heap[0].value > best[count - 1].value):
            if size + BLOCK + 2 > taken:
                return False
            value, code, added = heap[0].value, heap[0].code, heap[0].added
            size = drop_top(heap, size)
            if code == NEXT_UNTRIED:
                code = as_int(pool[untried])
                untried = untried_at_or_before(pool, row_of, untried - 1)
                if untried < 0:
                    untried = newest
                if untried != start:
                    size = push(heap, size, value, as_int(NEXT_UNTRIED), 0.0)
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
            entry = table[find_known(table, viewer_items, first, code)]
            if entry >= first:
                if viewer_items[entry].barred:
                    continue
                clicked = viewer_items[entry].clicked > (CLICKED_EARLIER if offer_again else 0)
                weight = min(max(interest(slot, as_int(viewer_items[entry].repeat), clicked), 1e-6), 1.0)
                value = value * weight if value > 0 else value * (2 - weight)
                if clicked and not click_twice:
                    value = LAST_RESORT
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
            unseen = others_share(slot, chosen.code, chance) if row >= 0 else 0.0
            chosen.value = priority(slot, history, chosen.added + unseen)
        for place in range(taken, len(heap)):
            size = push(heap, size, heap[place].value, heap[place].code, heap[place].added)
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
    viewer_starts: Items,
    viewer_items: Records,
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
        while table_size < 2 * (viewer_starts[request + 1] - viewer_starts[request]):
            table_size *= 2
    table = np.empty(table_size, np.int32)
    while len(positions) > 0:
        for place in range(table_size):
            table[place] = -1
        heap = np.empty(room, ENTRY)
        if fill(
            slot, histories, ranks, row_of, pool, member, tree, positions, viewer_starts, viewer_items,
            chance, items, flags,
            heap, table,
        ):  # fmt: skip
            welcome(slot, histories, row_of, pool, viewer_starts, viewer_items, chance, items, flags)
            break
        room *= 4
