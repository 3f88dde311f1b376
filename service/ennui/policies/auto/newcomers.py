"""A small share of requests goes to the newest items, even when the best known item is unlikely to be beaten."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.policies.auto.constants import NEWCOMER_SHARE
from ennui.policies.auto.kernel import as_int, inner
from ennui.policies.auto.layout import Record, Records
from ennui.policies.auto.lookup import GOLDEN, row_for
from ennui.policies.base import NO_ITEM, Items
from ennui.policies.events import OPENS

NEWCOMERS: Final = 8
NEWCOMER_TRIALS: Final = 8  # a newcomer is unproven until it has had this many first tries' worth of exposure


@inner
def newest_unproven(slot: Record, histories: Records, row_of: Items, pool: Items) -> tuple[int, float]:
    """One of the pool's last few items, and the exposure that it lacks."""
    for place in range(len(pool) - 1, max(len(pool) - 1 - NEWCOMERS, -1), -1):
        row = row_for(row_of, as_int(pool[place]))
        had = histories[row].exposure + histories[row].unconfirmed if row >= 0 else 0.0
        if had < NEWCOMER_TRIALS * slot.fresh.owed:
            return int(pool[place]), NEWCOMER_TRIALS * slot.fresh.owed - had
    return NO_ITEM, 0.0


@inner
def welcome(
    slot: Record,
    histories: Records,
    row_of: Items,
    pool: Items,
    viewer_starts: Items,
    viewer_items: Records,
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
) -> None:
    """Put the newcomer in the last position of a few requests that were already filled."""
    guest, lacking = newest_unproven(slot, histories, row_of, pool)
    last = items.shape[1] - 1
    if guest == NO_ITEM or slot.rewards == 0:
        return
    for request in range(len(items)):
        for column in range(last + 1):
            if items[request, column] == guest:
                return  # it is being tried on its merits
    opens = row_for(row_of, guest) < 0
    for request in range(len(items)):
        if (chance + request * GOLDEN) % 1 < NEWCOMER_SHARE and lacking > 0:
            free = items[request, last] != NO_ITEM and flags[request, last] == 0
            for entry in range(viewer_starts[request], viewer_starts[request + 1]):
                free &= viewer_items[entry].item != guest
            if free:
                items[request, last], flags[request, last] = guest, OPENS if opens else 0
                opens, lacking = False, lacking - 1
