"""Retrieval: the untried items of a pool that promise most, and the leaders of each tag, as of some moment."""

import math
from typing import Annotated, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Float32, Int32, Record, Table, as_int, dtype_of, entry, inner
from ennui.evidence.counting import NO_ROW, Lookup, row_of
from ennui.evidence.descriptions import HINT_CLICKS, TAGS, Description, Norms, Tags, Traits, count_tags, describe
from ennui.evidence.records import History, Totals
from ennui.policies.auto.learning import SOURCE
from ennui.policies.auto.priors import prior_of, promise_of
from ennui.policies.auto.ranking import Ranking
from ennui.policies.auto.selector import price_worth, promised
from ennui.policies.auto.state import Belief, Model, TagEffects
from ennui.policies.base import Items

# A larger pool is sampled: its newest, a stretch at random, those with good hints in a longer one, and the leaders.
WHOLE_POOL: Final = 8192
NEWEST, STRETCH, HINTED_STRETCH, HINTED, LEADERS = 1024, 4096, 131_072, 2048, 1024
FEWEST_PROSPECTS: Final = 32
TAG_DEPTH: Final = 64
MOST_ENTRIES: Final = 32_768  # among all tags


class Listed(Record):
    """The prospects come first, under no tag, and then each tag's leaders. Each run falls in value."""

    tag: Annotated[int, "<u2"]
    tags: Annotated[Tags, ("<u2", TAGS)]
    item: Int32
    value: Float32
    promise: Float32


LISTED: Final = dtype_of(Listed)
DESCRIPTION: Final = dtype_of(Description)


@inner
def first_of(shortlist: Table[Listed], tag: int) -> int:
    """Where the tag's run starts, or would."""
    low, high = as_int(0), len(shortlist)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if shortlist[middle].tag < tag else (low, middle)
    return low


@inner
def _is_hinted(traits: Traits, norms: Norms) -> bool:
    past = traits.past_clicks - 1.5 * traits.past_impressions * norms.past_rate
    return bool(max(past, traits.rewards_elsewhere - 1.5 * traits.expected_elsewhere) > HINT_CLICKS)


@entry(SOURCE)
def sample(
    histories: Table[History],
    models: Table[Model],
    ranking: Ranking,
    pool: Items,
    member: NDArray[np.bool_],
    traits: Table[Traits],
    norms: Table[Norms],
    earlier: Table[Listed],
    chance: float,
) -> Items:
    """Of a large pool, with repeats. What was listed earlier is kept, so that the best of all is found in time."""
    items, count = np.empty(NEWEST + STRETCH + HINTED + LEADERS + len(earlier), np.int32), 0
    start, hinted = int(chance * len(pool)), 0
    for step in range(min(HINTED_STRETCH, len(pool))):
        item = pool[start + step - len(pool)]
        if step < STRETCH or (hinted < HINTED and _is_hinted(traits[item], norms[0])):
            items[count], count, hinted = item, count + 1, hinted + (step >= STRETCH)
    for place in range(len(earlier) + min(models[0].ranked, LEADERS)):
        item = earlier[place].item if place < len(earlier) else histories[ranking[place - len(earlier)]].item
        if item < len(member) and member[item]:
            items[count], count = item, count + 1
    for place in range(NEWEST):
        items[count + place] = pool[place - NEWEST]
    return items[: count + NEWEST]


@entry(SOURCE)
def score(
    histories: Table[History],
    lookup: Lookup,
    models: Table[Model],
    beliefs: Table[Belief],
    tags: Table[TagEffects],
    items: Items,
    traits: Table[Traits],
    norms: Table[Norms],
    source: int,
    now: float,
    by_tag: bool,
) -> tuple[Table[Listed], NDArray[np.float64]]:
    """An entry for each run that each item belongs in, from the newest item, and the keys that sort them."""
    model, count = models[0], 0
    listed: Table[Listed] = np.empty(len(items) * (1 + TAGS * by_tag), LISTED)  # type: ignore[assignment]
    keys = np.empty(len(listed))
    scratch: Table[Description] = np.zeros(1, DESCRIPTION)  # type: ignore[assignment]
    for item in items[::-1]:
        row, promise = row_of(histories, lookup, as_int(item)), 0.0
        if row == NO_ROW:
            description = scratch[0]
            describe(traits[item], norms[0], source, now, description)
            shift, own, doubt = prior_of(model, tags, description)
            promise = promise_of(model, shift, own, doubt)[1] + price_worth(model, description)
            value = promised(model, model.fresh.index, promise)
        else:
            description, value = histories[row].description, beliefs[row].priority
        rank = 0.5 - math.atan(value / model.fresh.deviation / 8) / 4
        for run in range(-1 if row == NO_ROW else 0, count_tags(description.tags) if by_tag else 0):
            new = listed[count]
            new.tag = description.tags[run] if run >= 0 else 0
            new.item, new.value, new.promise, keys[count] = item, value, promise, new.tag + rank
            for place in range(TAGS):
                new.tags[place] = description.tags[place]
            count += 1
    return listed[:count], keys[:count]


@entry(SOURCE)
def cut(listed: Table[Listed], order: NDArray[np.int64], totals: Table[Totals]) -> tuple[Table[Listed], int]:
    """The head of each run, in that order, and how many are prospects."""
    runs = count = rank = 0
    for place in range(len(order)):
        runs += place == 0 or listed[order[place]].tag != listed[order[place - 1]].tag
    kept: Table[Listed] = np.empty(len(order), LISTED)  # type: ignore[assignment]
    prospects, depth = (
        min(FEWEST_PROSPECTS + totals[0].items // 2, HINTED),
        min(MOST_ENTRIES // (runs + 1) + 1, TAG_DEPTH),
    )
    for place in range(len(order)):
        tag = listed[order[place]].tag
        rank = rank + 1 if place and tag == listed[order[place - 1]].tag else 0
        if rank < (depth if tag else prospects):
            kept[count], count = listed[order[place]], count + 1
    return kept[:count].copy(), first_of(kept[:count], as_int(1))
