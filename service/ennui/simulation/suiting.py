"""The hidden truth about topics: how an item suits a request's page, context and viewer."""

import math
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, Singles, digest_of, entry, inlined
from ennui.policies.base import NO_ITEM, Items
from ennui.policies.hashing import cell_of
from ennui.simulation.chances import Records, interest, is_unseen, worn_rate

Visits: TypeAlias = NDArray[np.int32]  # a row a request
ABOUT, VIEWER, GROUPS = range(3)  # its columns. From GROUPS on: its context's values, and last its viewer's tastes
_SOURCE: Final = digest_of("simulation")


class Topics(NamedTuple):
    """A group is a value of a context key, or a viewer. Its effects are logarithms."""

    tags: Items  # a row an item
    likings: Singles  # a row a group, a column a tag
    mains: Floats  # by group
    kinship: float
    page_fatigue: float
    recent_fatigue: float
    half_life: float
    pages: NDArray[np.int32]  # how many each viewer has seen,
    last_seen: NDArray[np.int32]  # and the last that had each tag, counting from 1


@inlined
def _holds(items: Items, item: int) -> bool:
    found = False
    for place in range(len(items)):
        found |= items[place] == item
    return found


@inlined
def _shared(tags: Items, item: int, other: int) -> float:
    shared = 0
    for own in range(tags.shape[1] if other != NO_ITEM else 0):
        for theirs in range(tags.shape[1]):
            shared += tags[item, own] == tags[other, theirs]
    return shared / tags.shape[1] if shared else 0.0


@inlined
def _liking(likings: Singles, visit: Visits, tag: int) -> float:
    liking = 0.0
    for column in range(GROUPS, len(visit)):
        liking += likings[visit[column], tag]
    return liking


@inlined
def _suitability(topics: Topics, visit: Visits, item: int, above: Items) -> float:
    """Without the main effects, which are alike for all items. Nobody follows a link to the page that they are on."""
    if item == visit[ABOUT]:
        return 0.0
    tags, viewer = topics.tags, visit[VIEWER]
    effect = topics.kinship * _shared(tags, item, visit[ABOUT])
    for other in above:
        effect += topics.page_fatigue * _shared(tags, item, other)
    for tag in tags[item]:
        effect += _liking(topics.likings, visit, tag)
        if topics.recent_fatigue and topics.last_seen[viewer, tag]:
            since = topics.pages[viewer] - topics.last_seen[viewer, tag]
            effect += topics.recent_fatigue * 2.0 ** (-since / topics.half_life) / tags.shape[1]
    return math.exp(effect)


@entry(_SOURCE, allocates=False)
def suit(topics: Topics, laws: Records, first_step: int, visits: Visits, shown: Items, factors: Floats) -> None:
    """Fill in what multiplies the chance of each impression, and tire the viewers of its tags."""
    for row in range(len(shown)):
        visit, page, main = visits[row], shown[row], 0.0
        for group in visit[GROUPS:]:
            main += topics.mains[group]
        for column in range(len(page)):
            if page[column] != NO_ITEM:
                factors[row, column] = math.exp(main) * _suitability(topics, visit, page[column], page[:column])
        if topics.recent_fatigue and not is_unseen(laws[0], first_step + row):
            topics.pages[visit[VIEWER]] += 1
            for item in page:
                for place in range(topics.tags.shape[1] if item != NO_ITEM else 0):
                    topics.last_seen[visit[VIEWER], topics.tags[item, place]] = topics.pages[visit[VIEWER]]


@entry(_SOURCE, allocates=False)
def best_suited(
    topics: Topics,
    visits: Visits,
    laws: Records,
    curves: Floats,
    items: Records,
    by_fresh_rate: Items,
    pairs: NDArray[np.int64],
    meetings: NDArray[np.int32],
    first_step: int,
    rates: Floats,
    rows: Items,
) -> None:
    """Fill each place of each row with the item that is likeliest to be clicked below those before it.

    `rates` comes full of -1, and takes each item's worn rate when that is first needed.
    """
    law = laws[0]
    for row in range(len(rows)):
        visit, best, most_liked = visits[row], rows[row], 0.0
        for tag in range(topics.likings.shape[1] if len(visit) > GROUPS else 0):
            most_liked = max(most_liked, _liking(topics.likings, visit, tag))
        bound = math.exp(most_liked * topics.tags.shape[1] + max(topics.kinship, 0.0))
        for column in range(len(best)):
            best[column], highest, above = NO_ITEM, -1.0, best[:column]
            for number in by_fresh_rate:
                item = items[number]
                if item["fresh"] * bound <= highest:
                    break
                if item["arrives"] > first_step:
                    continue
                if rates[number] < 0:
                    rates[number] = worn_rate(law, curves, item, first_step)
                if rates[number] * bound <= highest or number == visit[ABOUT] or _holds(above, number):
                    continue
                rate = rates[number] * _suitability(topics, visit, number, above)
                if law["viewers"] and rate > highest:
                    rate *= interest(law, meetings[cell_of(pairs, visit[VIEWER] * len(items) + number)])
                if rate > highest:
                    best[column], highest = number, rate
