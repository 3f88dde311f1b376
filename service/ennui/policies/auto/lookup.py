"""Finding an item's history, the next untried item, and what a request knows of an item."""

from typing import Final

from ennui.policies.auto.kernel import as_int, inner
from ennui.policies.auto.layout import Record, Records
from ennui.policies.base import Items

GOLDEN: Final = 0.6180339887498949  # its multiples spread evenly over [0, 1), so one draw serves a whole call


@inner
def row_for(row_of: Items, item: int) -> int:
    return int(row_of[item]) - 1 if item < len(row_of) else -1


@inner
def untried_at_or_before(pool: Items, row_of: Items, place: int) -> int:
    while place >= 0 and row_for(row_of, as_int(pool[place])) >= 0:
        place -= 1
    return place


@inner
def find_known(table: Items, viewer_items: Records, first: int, item: int) -> int:
    """The item's place in a hash table of indices into `viewer_items`. Those before `first` are of earlier requests."""
    place = (item * 40503) & (len(table) - 1)
    while table[place] >= first and viewer_items[table[place]].item != item:
        place = (place + 1) & (len(table) - 1)
    return place


@inner
def first_to_open(slot: Record, pool: Items, row_of: Items, newest: int, chance: float) -> int:
    """The newest untried item's place, or one further back if workers have been opening the same items."""
    start = newest
    if newest < len(pool) - 1:
        for _ in range(int(chance * 4096 % 1 * slot.crowding)):
            further = untried_at_or_before(pool, row_of, start - 1)
            if further < 0:
                break
            start = further
    return start
