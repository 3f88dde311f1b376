"""Filling requests with the items of highest priority for each viewer."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, as_int, dtype_of, entry, inner
from ennui.evidence.conditions import CLICKED, POSITION, POSITION_PLACES, REPEAT, REPEAT_PLACES, weight_of
from ennui.evidence.counting import NO_ROW, Lookup, row_of
from ennui.evidence.events import ASIDE, OPENS
from ennui.evidence.records import History, Totals
from ennui.policies.auto.guests import GOLDEN, place_guest
from ennui.policies.auto.learning import SOURCE
from ennui.policies.auto.ranking import Candidate, Ranking, drop_top, push
from ennui.policies.auto.selector import priority
from ennui.policies.auto.state import Belief, Model
from ennui.policies.base import CLICKED_EARLIER, NO_ITEM, Items, ViewerItem

CANDIDATE: Final = dtype_of(Candidate)
# A candidate's `node`, where it has no place in the ranking.
EXAMINED, FROM_POOL, UNTRIED = -1, -2, -3
LAST_RESORT: Final = -1e300  # as a priority: shown only if nothing else is left
STALE_GUESS: Final = 3.0  # other workers' unseen impressions are guessed at up to this many times their number
SECOND_OFFER_SHARE: Final = 0.1
SECOND_OFFER_CLICKS: Final = 40
SECOND_CLICKS_AS_PROOF: Final = 8


@inner
def _untried_from(histories: Table[History], lookup: Lookup, pool: Items, place: int) -> int:
    """The place of the newest untried item at or before this one, or -1."""
    while place >= 0 and row_of(histories, lookup, as_int(pool[place])) != NO_ROW:
        place -= 1
    return place


@inner
def _find(cells: Items, viewer_items: Table[ViewerItem], first: int, item: int) -> int:
    """The item's cell in a hash table of indices into `viewer_items`. Those before `first` are of earlier requests."""
    cell = (item * 40503) & (len(cells) - 1)
    while cells[cell] >= first and viewer_items[cells[cell]].item != item:
        cell = (cell + 1) & (len(cells) - 1)
    return cell


@inner
def _others_share(model: Model, item: int, chance: float) -> float:
    """A random guess at what other workers are giving the item, so that they do not all back the same long shot."""
    return STALE_GUESS * model.staleness * ((chance * 65536 + item * GOLDEN) % 1)


@inner
def _shortlist(best: Table[Candidate], count: int, value: float, row: int) -> int:
    """Insert into the request's best candidates, which are kept in falling order."""
    if count == len(best) and value <= best[count - 1].value:
        return count
    place = min(count, len(best) - 1)
    while place > 0 and best[place - 1].value < value:
        best[place] = best[place - 1]
        place -= 1
    best[place].value, best[place].row = value, row
    return min(count + 1, len(best))


@inner
def _fill(
    totals: Totals,
    histories: Table[History],
    lookup: Lookup,
    model: Model,
    beliefs: Table[Belief],
    ranking: Ranking,
    pool: Items,
    member: NDArray[np.bool_],
    newest: int,
    positions: NDArray[np.uint8],
    viewer_starts: Items,
    viewer_items: Table[ViewerItem],
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
    heap: Table[Candidate],
    cells: Items,
) -> bool:
    """Return False if `heap` proved too small. Its far end holds the candidates that one request has taken out."""
    best, heap, size = heap[: len(positions)], heap[len(positions) :], as_int(0)
    if len(member) and model.ranked:
        row = as_int(ranking[0])
        size = push(heap, size, beliefs[row].priority, as_int(histories[row].item), row, as_int(0), 0.0)
    elif not len(member):
        for item in pool:
            row = row_of(histories, lookup, as_int(item))
            if row != NO_ROW:
                size = push(heap, size, beliefs[row].priority, as_int(item), row, as_int(FROM_POOL), 0.0)
    untried = newest
    if newest < len(pool) - 1:  # workers that cannot see each other spread over the next few
        for _ in range(int(chance * 4096 % 1 * min(3 * model.staleness / max(model.fresh.owed, 1.0), 256))):
            further = _untried_from(histories, lookup, pool, untried - 1)
            if further < 0:
                break
            untried = further
    start = untried
    if untried >= 0:
        size = push(heap, size, model.fresh.index, as_int(pool[untried]), as_int(NO_ROW), as_int(UNTRIED), 0.0)

    # Whether people click an item twice can be learned only by sometimes offering it again, some time later.
    offer_again = chance < SECOND_OFFER_SHARE and totals.rewards > 10 * SECOND_OFFER_CLICKS
    offer_again &= model.expected[CLICKED + 1] < SECOND_OFFER_CLICKS
    # Repeats are avoided as far as they are thought to cost, so doubt about that counts in their favour.
    repeat_bonus = 1 + 2 / np.sqrt(model.rewarded[REPEAT + 1] + 25)
    clicked_bonus = 1 + 2 / np.sqrt(model.rewarded[CLICKED + 1] + 25)
    click_twice = model.rewarded[CLICKED + 1] >= SECOND_CLICKS_AS_PROOF

    for request in range(len(items)):
        first = as_int(viewer_starts[request])
        for place in range(first, viewer_starts[request + 1]):
            cells[_find(cells, viewer_items, first, as_int(viewer_items[place].item))] = place
        count, taken = as_int(0), len(heap)
        while size > 0 and (count < len(best) or heap[0].value > best[count - 1].value):
            if size + 4 > taken:
                return False
            top = heap[0]
            value, item, row, node, added = top.value, top.item, top.row, top.node, top.added
            size = drop_top(heap, size)
            if node == UNTRIED:
                untried = _untried_from(histories, lookup, pool, untried - 1)
                untried = newest if untried < 0 else untried
                if untried != start:
                    size = push(heap, size, value, as_int(pool[untried]), row, node, 0.0)
            elif node != EXAMINED:
                for child in range(2 * node + 1, min(2 * node + 3, model.ranked) if node >= 0 else 2 * node):
                    other = as_int(ranking[child])
                    size = push(heap, size, beliefs[other].priority, as_int(histories[other].item), other, child, 0.0)
                if node >= 0 and not (item < len(member) and member[item]):
                    continue
                if model.staleness > 1:
                    value = priority(model, beliefs[row], _others_share(model, item, chance))
                    size = push(heap, size, value, item, row, as_int(EXAMINED), 0.0)
                    continue
            taken -= 1
            heap[taken].value, heap[taken].item, heap[taken].row, heap[taken].added = value, item, row, added
            place = cells[_find(cells, viewer_items, first, item)]
            if place >= first:
                seen = viewer_items[place]
                if seen.barred:
                    continue
                interest = weight_of(model.weights[REPEAT:], REPEAT_PLACES, as_int(seen.repeat)) * repeat_bonus
                clicked = seen.clicked > (CLICKED_EARLIER if offer_again else 0)
                if clicked:
                    interest *= model.weights[CLICKED + 1] * clicked_bonus
                value -= abs(value) * (1 - min(interest, 1.0)) if value < np.inf else 0.0
                if clicked and not click_twice:
                    value = LAST_RESORT
            count = _shortlist(best, count, value, taken)

        for column in range(len(best)):
            items[request, column], flags[request, column] = NO_ITEM, 0
        for column in range(count):
            chosen = heap[best[column].row]
            belief = model.fresh if chosen.row == NO_ROW else beliefs[chosen.row]
            items[request, column] = chosen.item
            if belief.streak or belief.hope > belief.index:
                flags[request, column] = ASIDE
            elif chosen.added == 0 and (chosen.row == NO_ROW or belief.retired):
                flags[request, column] = OPENS
            chosen.added += weight_of(model.weights[POSITION:], POSITION_PLACES, as_int(positions[column]))
            unseen = 0.0 if chosen.row == NO_ROW else _others_share(model, chosen.item, chance)
            chosen.value = priority(model, belief, chosen.added + unseen)
        for place in range(taken, len(heap)):
            back = heap[place]
            size = push(heap, size, back.value, back.item, back.row, as_int(EXAMINED), back.added)
    return True


@entry(SOURCE)
def choose(
    all_totals: Table[Totals],
    histories: Table[History],
    lookup: Lookup,
    models: Table[Model],
    beliefs: Table[Belief],
    ranking: Ranking,
    pool: Items,
    member: NDArray[np.bool_],
    untried_below: NDArray[np.int64],
    positions: NDArray[np.uint8],
    viewer_starts: Items,
    viewer_items: Table[ViewerItem],
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
) -> None:
    """Fill `items` and `flags`. A small pool comes with no `member`, and is read whole. `chance` is uniform."""
    totals, model = all_totals[0], models[0]
    if len(positions) == 0 or len(pool) == 0:
        items[:], flags[:] = NO_ITEM, 0
        return
    newest = _untried_from(histories, lookup, pool, untried_below[0] if len(member) else len(pool) - 1)
    untried_below[0], room, size = newest, 128 + 4 * len(positions) + (0 if len(member) else len(pool)), 2
    for request in range(len(items)):
        while size < 2 * (viewer_starts[request + 1] - viewer_starts[request]):
            size *= 2
    heap: Table[Candidate] = np.empty(room, CANDIDATE)  # type: ignore[assignment]
    while not _fill(
        totals, histories, lookup, model, beliefs, ranking, pool, member, newest, positions, viewer_starts,
        viewer_items, chance, items, flags, heap, np.full(size, -1, np.int32),
    ):  # fmt: skip
        if len(heap) > len(pool):  # so many tried items are outside the pool that reading it whole is quicker
            member = member[:0]
        heap = np.empty(4 * len(heap), CANDIDATE)  # type: ignore[assignment]

    if totals.rewards and len(items):
        place_guest(totals, histories, lookup, model, beliefs, pool, viewer_starts, viewer_items, chance, items, flags)
