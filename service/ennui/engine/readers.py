"""What a request's page and its viewer's memory say about topics. Tastes are kept nowhere else, and go with that."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, as_int, entry, inner
from ennui.engine.rules import NO_MEMORY, SOURCE, Records
from ennui.engine.viewer_memory import faded, hour_of
from ennui.evidence.descriptions import Norms, Traits, copy_tags, holds
from ennui.evidence.levels import fit_log_level
from ennui.evidence.records import Totals
from ennui.evidence.signals import LATEST_ITEMS, RECENCY, TOPIC_CELLS, Reader, topic_cell
from ennui.policies.base import NO_ITEM

MOST_TOPICS: Final = TOPIC_CELLS * 3 // 4
TASTE_SPREAD: Final = 0.9  # of the logarithms of a viewer's likings for tags
ACTIVITY_CLICKS: Final = 3.0  # what the prior of their usual rate is worth


@inner
def _add(reader: Reader, traits: Traits, norms: Norms, exposure: float, clicks: float, recency: float) -> None:
    """Until the end, `evidence` holds exposure and `taste` holds clicks."""
    for tag in traits.tags:
        if tag == 0:
            break
        cell = topic_cell(reader, as_int(tag))
        if reader.tags[cell] == 0:
            if reader.topics == MOST_TOPICS or holds(norms.common_tags, tag):
                continue
            reader.tags[cell], reader.topics = tag, reader.topics + 1
        reader.evidence[cell] += exposure
        reader.taste[cell] += clicks
        reader.recent[cell] += recency


@inner
def _read_memory(
    reader: Reader, entries: Records, first_item: int, hour: int, traits: Table[Traits], norms: Norms, rate: float
) -> None:
    """Of every slot. The latest items and the clicked come first, in case the table fills."""
    clicks = exposure = 0.0
    for is_leading in (True, False):
        rank = 0
        for at in range(len(entries) - 1, -1, -1):
            item = entries[at]["item"]
            if not first_item <= item < len(traits):
                continue
            _, seen, clicked = faded(entries[at], hour)
            if seen == 0 and not clicked:
                continue
            if is_leading == (clicked or rank < LATEST_ITEMS):
                if rank < LATEST_ITEMS:
                    reader.latest[rank] = item
                showings = math.sqrt(max(seen, 1))
                _add(
                    reader, traits[item], norms, showings, 1.0 * clicked, RECENCY[rank] if rank < LATEST_ITEMS else 0.0
                )
                clicks, exposure = clicks + clicked, exposure + showings
            rank += 1
    usual, tags_each = (clicks + ACTIVITY_CLICKS) / (exposure + ACTIVITY_CLICKS / rate), 0.0
    for cell in range(TOPIC_CELLS):
        tags_each += reader.evidence[cell] / max(exposure, 1.0)
    tags_each = max(tags_each, 1.0)  # an item's tags share the credit for its click
    prior, variance = ACTIVITY_CLICKS * tags_each, TASTE_SPREAD**2 / tags_each
    for _ in range(2):  # a tag that was shown often must not set the viewer's usual rate alone
        clicks, exposure = prior, prior / rate
        for cell in range(TOPIC_CELLS):
            share = 1 / (1 + reader.evidence[cell] * usual * variance)
            clicks, exposure = clicks + share * reader.taste[cell], exposure + share * reader.evidence[cell]
        usual = clicks / exposure
    reader.activity = math.log(usual / rate)
    for cell in range(TOPIC_CELLS):
        if reader.tags[cell]:
            own, expected = float(reader.taste[cell]), reader.evidence[cell] * usual
            taste, left = fit_log_level(-variance / 2, math.sqrt(variance), own, expected)
            reader.taste[cell], reader.evidence[cell] = taste + left / 2, variance / left - 1


@entry(SOURCE, allocates=False)
def fill_readers(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    requesters: Records,
    traits: Table[Traits],
    norms: Table[Norms],
    totals: Table[Totals],
    now: float,
    readers: Table[Reader],
) -> None:
    rate = (totals[0].rewards + 1) / (totals[0].seen + 50)
    for request in range(len(requesters)):
        row, about, reader = requesters[request]["memory"], requesters[request]["about"], readers[request]
        for rank in range(LATEST_ITEMS):
            reader.latest[rank] = NO_ITEM
        if 0 <= about < len(traits):
            copy_tags(traits[about], norms[0], reader.about)
        if row != NO_MEMORY:
            first_item = as_int(rules[0]["click_item"] + 1)
            _read_memory(reader, entries[row][: sizes[row]], first_item, hour_of(now), traits, norms[0], rate)
