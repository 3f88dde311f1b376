"""A few requests show an item whatever its index, so that the rule cannot stay wrong for good."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, as_int, inner
from ennui.evidence.counting import NO_ROW, Lookup, row_of
from ennui.evidence.events import ASIDE, OPENS
from ennui.evidence.records import History, Totals
from ennui.evidence.silences import is_silent
from ennui.policies.auto.state import Belief, Model
from ennui.policies.base import NO_ITEM, Items, ViewerItem

GOLDEN: Final = 0.6180339887498949  # its multiples spread evenly over [0, 1)
SILENT_SHARE: Final = 0.25  # of requests, once a silence has lasted for
SILENT_DELAYS: Final = 3
NEWCOMERS: Final = 8
NEWCOMER_TRIALS: Final = 8  # a newcomer is unproven until it has had this many first tries' worth of exposure
RECENT_ARRIVALS: Final = 48


@inner
def _guest(
    totals: Totals,
    histories: Table[History],
    lookup: Lookup,
    model: Model,
    beliefs: Table[Belief],
    pool: Items,
    leader: int,
    chance: float,
) -> tuple[int, float, float]:
    """An item to show whatever its index, for what share of requests, and how often at most."""
    if is_silent(totals) and totals.now - totals.silent_since >= SILENT_DELAYS * totals.mean_delay:
        row = row_of(histories, lookup, leader)
        if row != NO_ROW and histories[row].last_at >= totals.silent_since:
            # Only another item's reward can tell a dead leader from no readers.
            return int(pool[int(chance * 256 % 1 * len(pool))]), SILENT_SHARE, np.inf
    for place in range(len(pool) - 1, max(len(pool) - 1 - NEWCOMERS, -1), -1):
        row = row_of(histories, lookup, as_int(pool[place]))
        had = 0.0 if row == NO_ROW else beliefs[row].exposure + beliefs[row].new_exposure
        if had < NEWCOMER_TRIALS * model.fresh.owed:
            return int(pool[place]), model.constants.newcomer_share, NEWCOMER_TRIALS * model.fresh.owed - had
    # Where items keep arriving, a recent flop may yet become news. Elsewhere that is rarer.
    newest = histories[row_of(histories, lookup, as_int(pool[-1]))]
    arriving = newest.first_at - totals.first_at > (totals.now - totals.first_at) / 2
    among = min(len(pool), model.ranked, RECENT_ARRIVALS if arriving else len(pool))
    share = model.constants.revisit_share / (1 if arriving else 10)
    return int(pool[len(pool) - 1 - int(chance * 256 % 1 * among)]), share, np.inf


@inner
def place_guest(
    totals: Totals,
    histories: Table[History],
    lookup: Lookup,
    model: Model,
    beliefs: Table[Belief],
    pool: Items,
    viewer_starts: Items,
    viewer_items: Table[ViewerItem],
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
) -> None:
    """In the last position of requests that are already filled."""
    guest, share, most = _guest(totals, histories, lookup, model, beliefs, pool, as_int(items[0, 0]), chance)
    for request in range(len(items)):
        for item in items[request]:
            if item == guest:
                return  # it is being tried on its merits
    flag, last = OPENS | ASIDE if row_of(histories, lookup, guest) == NO_ROW else ASIDE, items.shape[1] - 1
    for request in range(len(items)):
        if (chance + request * GOLDEN) % 1 < share and most > 0:
            free = items[request, last] != NO_ITEM and flags[request, last] == 0
            for place in range(viewer_starts[request], viewer_starts[request + 1]):
                free &= viewer_items[place].item != guest
            if free:
                items[request, last], flags[request, last], flag, most = guest, flag, ASIDE, most - 1
