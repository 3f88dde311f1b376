"""How an item suits the page and the reader. Each signal is a few bits of an event, and 0 says nothing either way.

| Signal   | Is                                                                                  |
| KINSHIP  | The share of its tags, or of theirs if fewer, that it has in common with the page's |
| PAGE     | How many items above it in the answer are on its topic                              |
| RECENT   | The same among the viewer's latest items, the earlier counting for less             |
| TASTE    | The logarithm of the viewer's click rate on its tags, over their own usual rate     |
| ACTIVITY | The logarithm of that usual rate, over the slot's                                   |
"""

import math
from typing import Annotated, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Record, Singles, as_int, inner, table
from ennui.evidence.descriptions import TAGS, Tags, count_tags, holds

KINSHIP, PAGE, RECENT, TASTE, ACTIVITY = range(5)
SIGNALS: Final = 5
# An event has the nearest of its signal's levels, or 0.
_LEVELS: Final = ([0.5, 1], [1, 2.3], [0.6, 1.7], [-0.9, -0.35, 0.35, 0.8, 1.4], [-0.5, 0.6])
LEVELS: Final = np.concatenate(_LEVELS)
LEVEL_STARTS: Final = np.cumsum([0, *map(len, _LEVELS)])
# Impressions are counted at these, and a model learns the difference. Half way between no effect and the usual one,
# since two signals that were both counted too high would each be credited for the other's absence.
USUAL_SLOPES: Final = np.array([0.4, 0, 0, 0.4, 1])
_BITS: Final = 3

CONTEXT_KEYS: Final = 16
TOPIC_CELLS: Final = 64
LATEST_ITEMS: Final = 12
RECENCY: Final = 0.5 * 0.85 ** np.arange(LATEST_ITEMS)


class Reader(Record):
    """What is known of one request beyond its items."""

    context: Annotated[NDArray[np.uint32], ("<u4", CONTEXT_KEYS)]  # see contexts.py; zeros pad the end
    about: Annotated[Tags, ("<u2", TAGS)]  # of the page's own item
    activity: float
    latest: Annotated[NDArray[np.int32], ("<i4", LATEST_ITEMS)]  # the viewer's, from the most recent
    topics: int  # cells in use, of a hash table of the tags that the viewer has met
    tags: Annotated[Tags, ("<u2", TOPIC_CELLS)]
    taste: Annotated[Singles, ("<f4", TOPIC_CELLS)]
    evidence: Annotated[Singles, ("<f4", TOPIC_CELLS)]  # for that, in clicks
    recent: Annotated[Singles, ("<f4", TOPIC_CELLS)]


NO_READERS: Final = table(Reader, 1)  # one row may serve for all


@inner
def encoded(signal: int, value: float) -> int:
    code, least = 0, abs(value)
    for level in range(LEVEL_STARTS[signal], LEVEL_STARTS[signal + 1] if value else 0):
        if abs(value - LEVELS[level]) < least:
            code, least = level + 1 - LEVEL_STARTS[signal], abs(value - LEVELS[level])
    return code << _BITS * signal


@inner
def level_of(signals: int, signal: int) -> int:
    """Its place among `LEVELS`, or -1."""
    code = signals >> _BITS * signal & (1 << _BITS) - 1
    return as_int(min(LEVEL_STARTS[signal] + code, LEVEL_STARTS[signal + 1]) - 1 if code else -1)


@inner
def topic_cell(reader: Reader, tag: int) -> int:
    """Where the tag is, or would go."""
    cell = tag & (TOPIC_CELLS - 1)
    while reader.tags[cell] != 0 and reader.tags[cell] != tag:
        cell = (cell + 1) & (TOPIC_CELLS - 1)
    return cell


@inner
def likeness(tags: Tags, others: Tags) -> float:
    shared = 0
    for tag in tags:
        shared += tag != 0 and holds(others, tag)
    return shared / min(count_tags(tags), count_tags(others)) if shared else 0.0


@inner
def viewer_signals(reader: Reader, item: int, tags: Tags) -> tuple[float, float, float]:
    """RECENT and TASTE, and the clicks that the taste rests on."""
    count, recent, taste, evidence = count_tags(tags) if reader.topics else 0, 0.0, 0.0, 0.0
    if count == 0:
        return 0.0, 0.0, 0.0
    for place in range(count):
        cell = topic_cell(reader, as_int(tags[place]))
        recent, taste, evidence = (
            recent + reader.recent[cell],
            taste + reader.taste[cell],
            evidence + reader.evidence[cell],
        )
    for place in range(LATEST_ITEMS):  # seeing the item itself again is a repeat
        recent -= count * RECENCY[place] * (reader.latest[place] == item)
    return max(recent, 0.0) / count, taste / math.sqrt(count), evidence / count


@inner
def signals_of(reader: Reader, item: int, tags: Tags, page: float) -> int:
    recent, taste, _ = viewer_signals(reader, item, tags)
    signals = encoded(as_int(KINSHIP), likeness(tags, reader.about)) | encoded(as_int(PAGE), page)
    signals |= encoded(as_int(RECENT), recent) | encoded(as_int(TASTE), taste)
    return signals | encoded(as_int(ACTIVITY), reader.activity)
