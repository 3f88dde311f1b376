"""Filling requests with the items of highest priority for each reader.

A request looks down the leaders of the tags that it favours, and then down all items in order of priority, for as long
as one could still make its list.
"""

import math
from typing import Annotated, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, Record, Table, as_int, dtype_of, entry, inlined, inner
from ennui.evidence.contexts import COLUMNS, OWN_COLUMN, Contexts
from ennui.evidence.counting import NO_ROW, Lookup, row_of
from ennui.evidence.descriptions import TAGS
from ennui.evidence.events import ASIDE, OPENS
from ennui.evidence.records import History, Totals
from ennui.evidence.signals import PAGE, TOPIC_CELLS, Reader
from ennui.policies.auto.candidates import (
    LAST_RESORT,
    Candidate,
    boost_of,
    candidate_cell,
    give,
    insert,
    interest_in,
    order_page,
    scaled,
    set_value,
    vary_topics,
    viewer_cell,
)
from ennui.policies.auto.guests import GOLDEN, place_guest
from ennui.policies.auto.learning import SOURCE
from ennui.policies.auto.ranking import Lead, Ranking, drop_top, push
from ennui.policies.auto.selector import promised
from ennui.policies.auto.shortlist import Listed, first_of
from ennui.policies.auto.state import Belief, Model, Suiting
from ennui.policies.auto.suiting import lift_of, prepare
from ennui.policies.base import NO_ITEM, Boost, Items, ViewerItem

CANDIDATES, RANKING, ROWS, UNTRIED = range(4)  # where a lead points
UNOPENED: Final = -1
SPARE: Final = 6  # candidates for each position, where a page should vary its topics
DEEPEST: Final = 40  # items that a personal request looks at in each search, once its list is full
FAVOURED: Final = TAGS + TOPIC_CELLS + COLUMNS  # tags, at most


class Progress(Record):
    candidates: int
    leads: int
    taken: int  # the heap's far end, from here, holds the leads that this request has taken
    newest: int  # two places among the untried: the first, and the one that this call began with
    start: int
    variety: float  # the share of its value that an item keeps, at worst, under others on its topic
    request: int
    first: int  # of its viewer's items
    best: int
    suiting: Suiting
    lifts: Annotated[Floats, ("<f8", FAVOURED)]


class Call(NamedTuple):
    totals: Totals
    histories: Table[History]
    lookup: Lookup
    contexts: Table[Contexts]
    model: Model
    beliefs: Table[Belief]
    ranking: Ranking
    pool: Items
    member: NDArray[np.bool_]
    shortlist: Table[Listed]
    boosts: Table[Boost]
    favourites: Items  # where there are boosts, the items that lead under them
    prospects: int
    columns: int
    viewer_items: Table[ViewerItem]
    chance: float
    candidates: Table[Candidate]
    cells: Items
    viewer_cells: Items
    heap: Table[Lead]
    tag_heap: Table[Lead]  # the next leader of each favoured tag
    best: Table[Lead]
    at: Progress


CANDIDATE, LEAD, PROGRESS = dtype_of(Candidate), dtype_of(Lead), dtype_of(Progress)


@inlined
def _untried_at(call: Call, place: int) -> tuple[int, int]:
    """The item and its place in the shortlist. Above the pool's places stand the prospects, with the best on top."""
    listed = call.prospects + len(call.pool) - 1 - place
    return as_int(call.pool[place] if place < len(call.pool) else call.shortlist[listed].item), listed


@inlined
def _untried_from(call: Call, place: int) -> int:
    """The place of the next untried item at or below this one, or -1."""
    while place >= 0 and row_of(call.histories, call.lookup, _untried_at(call, place)[0]) != NO_ROW:
        place -= 1
    return place


@inlined
def _promise(call: Call, listed: int) -> float:
    """Past the prospects, that of the last."""
    return float(call.shortlist[min(listed, call.prospects - 1)].promise) if call.prospects else 0.0


@inlined
def _lead_to_untried(call: Call, place: int) -> None:
    value = promised(call.model, call.model.fresh.index, _promise(call, _untried_at(call, place)[1]))
    call.at.leads = push(call.heap, call.at.leads, value, as_int(UNTRIED), place)


@inlined
def _open_leads(call: Call) -> None:
    at, model = call.at, call.model
    if len(call.member) and model.ranked:
        at.leads = push(call.heap, at.leads, call.beliefs[call.ranking[0]].priority, as_int(RANKING), as_int(0))
    for place in range(0 if len(call.member) else len(call.pool)):
        row = row_of(call.histories, call.lookup, as_int(call.pool[place]))
        if row != NO_ROW:
            at.leads = push(call.heap, at.leads, call.beliefs[row].priority, as_int(ROWS), row)
    at.start = at.newest
    # Workers that cannot see each other spread over the next few.
    for _ in range(int(call.chance * 4096 % 1 * min(3 * model.staleness / max(model.fresh.owed, 1.0), 256))):
        further = _untried_from(call, at.start - 1)
        if further < 0:
            break
        at.start = further
    if at.start >= 0:
        _lead_to_untried(call, at.start)


@inlined
def _candidate(call: Call, item: int, listed: int, promise: float) -> int:
    """Its place among the candidates. An untried item's tags are those at `listed` in the shortlist, or -1 for none."""
    cell = candidate_cell(call.cells, call.candidates, item)
    if call.cells[cell] < 0:
        new, call.cells[cell] = call.candidates[call.at.candidates], call.at.candidates
        call.at.candidates += 1
        new.item, new.row, new.promise = item, row_of(call.histories, call.lookup, item), promise
        new.added, new.request, new.is_led, new.boost = 0.0, -1, 0, boost_of(call.boosts, item)
        for place in range(TAGS):
            known = call.shortlist[listed].tags[place] if listed >= 0 else 0
            new.tags[place] = known if new.row == NO_ROW else call.histories[new.row].description.tags[place]
        belief = call.model.fresh if new.row == NO_ROW else call.beliefs[new.row]
        new.mean = promised(call.model, belief.mean, promise if new.row == NO_ROW else belief.worth)
        set_value(call.model, call.beliefs, new, call.chance)
    return int(call.cells[cell])


@inlined
def _offer(call: Call, reader: Reader, place: int) -> bool:
    """Put a candidate on the request's list if it belongs there. Say whether it is new to the viewer."""
    at, candidate = call.at, call.candidates[place]
    if candidate.request == at.request:
        return False
    candidate.request, value = at.request, candidate.value
    seen = call.viewer_cells[viewer_cell(call.viewer_cells, call.viewer_items, at.first, candidate.item)]
    interest = 1.0
    if seen >= at.first:
        if call.viewer_items[seen].barred:
            return False
        interest = interest_in(call.model, call.totals, call.viewer_items[seen], call.chance)
    lift = 1.0
    if at.suiting.is_personal and value < math.inf:
        lift = lift_of(call.model, call.contexts, reader, at.suiting, candidate.item, candidate.tags)
        # An item is best tried on the requests that it suits, where that costs least and tells most.
        value -= max(value - candidate.mean, 0.0) * max(1 - lift / at.suiting.best_lift, 0.0)
    candidate.earns = min(candidate.mean / value, 1.0) if 0 < value < math.inf else 1.0
    value = scaled(value, lift * interest * candidate.boost) if interest and candidate.boost else LAST_RESORT
    at.best = insert(call.best, at.best, value, place)
    return bool(seen < at.first)


@inlined
def _bar(call: Call) -> float:
    """What an item needs to be worth looking at."""
    count = call.at.best
    bar = -math.inf if count < call.columns else scaled(call.best[call.columns - 1].value, call.at.variety)
    return max(bar, call.best[count - 1].value) if count == len(call.best) else bar


@inlined
def _has_room(call: Call) -> bool:
    return call.at.candidates < len(call.candidates) and call.at.leads + 4 <= call.at.taken


@inlined
def _favoured(call: Call, reader: Reader, number: int) -> int:
    """One of the page's tags, of those that the viewer likes, or of those that the context lifts; or 0."""
    suiting, cell, column = call.at.suiting, number - TAGS, number - TAGS - TOPIC_CELLS
    if cell < 0:
        return as_int(reader.about[number])
    if column < 0:
        return as_int(reader.tags[cell] * (reader.taste[cell] > 0))
    tag = as_int(call.contexts[0].tags[column])
    return tag * (tag < OWN_COLUMN and suiting.lifts[column] >= suiting.usual_lift)


@inner
def _search_tags(call: Call, reader: Reader) -> None:
    """The favoured tags' leaders, merged by value. A tag is looked up only once the best of all items would do."""
    at, shortlist, heap, leads, depth = call.at, call.shortlist, call.tag_heap, as_int(0), 0
    for number in range(TAGS + TOPIC_CELLS + COLUMNS * at.suiting.in_context):
        column, most = number - TAGS - TOPIC_CELLS, math.inf
        if _favoured(call, reader, number):
            if column >= 0 and at.leads:
                most = scaled(call.heap[0].value, float(at.suiting.lifts[column]))
            leads = push(heap, leads, most, number, as_int(UNOPENED))
    while leads and depth < DEEPEST and heap[0].value > _bar(call) and _has_room(call):
        number, listed = heap[0].kind, heap[0].place
        leads, tag = drop_top(heap, leads), _favoured(call, reader, number)
        if listed == UNOPENED:
            at.suiting.one_tag[0], listed = tag, first_of(shortlist, tag)
            at.lifts[number] = lift_of(
                call.model, call.contexts, reader, at.suiting, as_int(NO_ITEM - 1), at.suiting.one_tag
            )
        else:
            place = _candidate(call, as_int(shortlist[listed].item), listed, float(shortlist[listed].promise))
            depth += _offer(call, reader, place) and at.best == len(call.best)
            listed += 1
        if listed < len(shortlist) and shortlist[listed].tag == tag:
            leads = push(heap, leads, scaled(float(shortlist[listed].value), at.lifts[number]), number, listed)


@inlined
def _follow(call: Call, kind: int, place: int) -> int:
    """The candidate that a lead points to, or -1. The leads that come after it are opened."""
    at, item, listed = call.at, as_int(NO_ITEM), call.prospects
    if kind == UNTRIED:
        item, listed = _untried_at(call, place)
        following = _untried_from(call, place - 1)
        if (at.newest if following < 0 else following) != at.start:
            _lead_to_untried(call, at.newest if following < 0 else following)
    elif kind == RANKING:
        for child in range(2 * place + 1, min(2 * place + 3, call.model.ranked)):
            at.leads = push(call.heap, at.leads, call.beliefs[call.ranking[child]].priority, kind, child)
        item = as_int(call.histories[call.ranking[place]].item)
        if not (item < len(call.member) and call.member[item]):
            return -1
    else:
        item = as_int(call.histories[place].item)
    return _candidate(call, item, listed if listed < call.prospects else -1, _promise(call, listed))


@inlined
def _search_by_priority(call: Call, reader: Reader) -> None:
    at, heap, depth = call.at, call.heap, 0
    while at.leads and depth < DEEPEST and scaled(heap[0].value, at.suiting.own_lift) > _bar(call) and _has_room(call):
        kind, place = heap[0].kind, heap[0].place
        at.leads = drop_top(heap, at.leads)
        if kind != CANDIDATES:
            place = _follow(call, kind, place)
            if place < 0 or call.candidates[place].is_led:
                continue
            call.candidates[place].is_led = 1
        at.taken -= 1
        heap[at.taken].place = place
        depth += _offer(call, reader, place) and at.best == len(call.best)


@inlined
def _fill(
    call: Call,
    positions: NDArray[np.uint8],
    viewer_starts: Items,
    readers: Table[Reader],
    items: Items,
    flags: NDArray[np.uint8],
) -> bool:
    """False if the call proved to have too little room."""
    at, model, viewer_items = call.at, call.model, call.viewer_items
    _open_leads(call)
    for request in range(len(items)):
        at.request, at.first, at.best, at.taken = request, viewer_starts[request], 0, len(call.heap)
        for place in range(at.first, viewer_starts[request + 1]):
            call.viewer_cells[
                viewer_cell(call.viewer_cells, viewer_items, at.first, as_int(viewer_items[place].item))
            ] = place
        reader = readers[min(request, len(readers) - 1)]
        prepare(model, call.totals, call.contexts, reader, (call.chance * 64 + request * GOLDEN) % 1, at.suiting)
        for item in call.favourites:
            if _has_room(call):
                _offer(call, reader, _candidate(call, as_int(item), as_int(-1), 0.0))
        if at.suiting.is_personal:
            _search_tags(call, reader)
        _search_by_priority(call, reader)
        if not _has_room(call):
            return False
        if at.variety < 1:
            vary_topics(model, call.candidates, call.best, at.best, call.columns)
        order_page(call.candidates, call.best, min(at.best, call.columns))

        for column in range(call.columns):
            items[request, column], flags[request, column] = NO_ITEM, 0
        for column in range(min(at.best, call.columns)):
            chosen = call.candidates[call.best[column].place]
            belief = model.fresh if chosen.row == NO_ROW else call.beliefs[chosen.row]
            items[request, column] = chosen.item
            if belief.streak or belief.hope > belief.index or (chosen.boost > 1 and chosen.value < model.threshold):
                flags[request, column] = ASIDE
            elif chosen.added == 0 and (chosen.row == NO_ROW or belief.retired):
                flags[request, column] = OPENS
            give(model, call.beliefs, chosen, as_int(positions[column]), call.chance)
        for taken in range(at.taken, len(call.heap)):
            place = call.heap[taken].place
            at.leads = push(call.heap, at.leads, call.candidates[place].value, as_int(CANDIDATES), place)
    return True


@entry(SOURCE)
def choose(
    all_totals: Table[Totals],
    histories: Table[History],
    lookup: Lookup,
    contexts: Table[Contexts],
    models: Table[Model],
    beliefs: Table[Belief],
    ranking: Ranking,
    pool: Items,
    member: NDArray[np.bool_],
    shortlist: Table[Listed],
    boosts: Table[Boost],
    favourites: Items,
    untried_below: int,
    positions: NDArray[np.uint8],
    viewer_starts: Items,
    viewer_items: Table[ViewerItem],
    readers: Table[Reader],
    chance: float,
    items: Items,
    flags: NDArray[np.uint8],
) -> int:
    """Fill `items` and `flags`, and return the next `untried_below`.

    A small pool comes with no `member`, and is read whole. `chance` is uniform.
    """
    totals, model, columns = all_totals[0], models[0], len(positions)
    if columns == 0 or len(pool) == 0:
        items[:], flags[:] = NO_ITEM, 0
        return untried_below
    varies = totals.tagged and columns > 1 and model.slopes[PAGE] < -0.02
    room, viewer_room, best = 64, 2, columns * (1 + SPARE * varies)
    for request in range(len(items)):
        while viewer_room < 2 * (viewer_starts[request + 1] - viewer_starts[request]):
            viewer_room *= 2
    while room < max(4 * columns + 2 * len(favourites), viewer_room, 16 * len(readers) - 16):
        room *= 2
    while True:
        leads: Table[Lead] = np.empty(FAVOURED + best + 2 * room + (0 if len(member) else len(pool)), LEAD)  # type: ignore[assignment]
        cells, progress = np.full(2 * room + viewer_room, -1, np.int32), np.zeros(1, PROGRESS)
        at = progress[0]
        call = Call(
            totals, histories, lookup, contexts, model, beliefs, ranking, pool, member, shortlist, boosts, favourites,
            first_of(shortlist, as_int(1)), columns, viewer_items, chance, np.empty(room, CANDIDATE),  # type: ignore[arg-type]
            cells[: 2 * room], cells[2 * room :], leads[best:-FAVOURED], leads[-FAVOURED:], leads[:best], at,
        )  # fmt: skip
        at.newest, at.variety = (
            _untried_from(call, untried_below),
            math.exp(model.slopes[PAGE] * min(columns - 1, 2) * varies),
        )
        if _fill(call, positions, viewer_starts, readers, items, flags):
            newest = progress[0].newest
            break
        if room > len(pool):  # so many tried items are outside the pool that reading it whole is quicker
            member = member[:0]
        room *= 4

    if totals.rewards and len(items):
        place_guest(totals, histories, lookup, model, beliefs, pool, viewer_starts, viewer_items, chance, items, flags)
    return int(newest)
