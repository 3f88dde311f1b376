"""Adds what the site knows to the events of an answer, so that the log alone is enough to learn from."""

import math
from typing import Final

import numpy as np

from ennui.compiled import Floats, Table, as_int, dtype_of, entry, inner
from ennui.engine.rules import SOURCE
from ennui.evidence.conditions import CLICKED, POSITION, POSITION_PLACES, REPEAT, REPEAT_PLACES, weight_of
from ennui.evidence.contexts import VALUES_AN_EVENT, Names, pack_context
from ennui.evidence.counting import NO_ROW, Lookup, row_of
from ennui.evidence.descriptions import (
    AGE,
    ELSEWHERE,
    TAGS,
    Description,
    Norms,
    Traits,
    copy_tags,
    describe,
    pack_description,
)
from ennui.evidence.events import CLICKED_BEFORE, HANDICAP_STEP, IMPRESSION, IN_CONTEXT, Event
from ennui.evidence.records import History, Totals
from ennui.evidence.signals import CONTEXT_KEYS, Reader, likeness, signals_of

DESCRIPTION: Final = dtype_of(Description)
CONTEXT_EVENTS: Final = CONTEXT_KEYS // VALUES_AN_EVENT  # at most
REVIEWED: Final = 2  # tried items whose descriptions are looked over, for each impression
NEW_HINT, NEWLY_KNOWN = 5, 64  # smaller changes are not worth an event
_PLACES, _SEEN_CELLS = 256, 256


@inner
def _start(events: Table[Event], count: int, like: Event) -> Event:
    """An event that goes to the same learner."""
    events[count] = like
    event = events[count]
    event.flags = event.position = event.repeat = event.signals = event.handicap = 0
    return event


@inner
def write_context(values: Names, like: Event, events: Table[Event], count: int) -> int:
    """Append the events that must come just before `like`, and return the new count."""
    for first in range(0, CONTEXT_KEYS, VALUES_AN_EVENT):
        if values[first]:
            pack_context(values, first, _start(events, count, like))
            count += 1
    return count


@inner
def _handicap(weights: Floats, event: Event) -> int:
    worth = weight_of(weights[POSITION:], POSITION_PLACES, as_int(event.position))
    worth *= weight_of(weights[REPEAT:], REPEAT_PLACES, as_int(event.repeat))
    worth *= weights[CLICKED + (event.flags & CLICKED_BEFORE != 0)]
    return min(round(-math.log(worth) / HANDICAP_STEP), 255)


@inner
def _is_news(now: Description, before: Description, is_first: bool) -> bool:
    """An item's age stays as it was at first, and so does its record elsewhere once this slot knows it best."""
    if before.looks and not now.looks:  # it was deleted, or this worker has yet to hear of it
        return False
    for hint in range(3):
        if not is_first and (hint == AGE or (hint == ELSEWHERE and now.known[hint] == 0)):
            now.hints[hint], now.known[hint] = before.hints[hint], before.known[hint]
    is_news = now.looks != before.looks or now.price != before.price
    for place in range(TAGS):
        is_news |= now.tags[place] != before.tags[place]
    for hint in range(3):
        is_news |= abs(as_int(now.hints[hint]) - before.hints[hint]) >= (1 if is_first else NEW_HINT)
        is_news |= abs(as_int(now.known[hint]) - as_int(before.known[hint])) >= NEWLY_KNOWN
    return is_news


@entry(SOURCE)
def annotate(
    answers: Table[Event],
    readers: Table[Reader],
    traits: Table[Traits],
    all_norms: Table[Norms],
    weights: Floats,
    all_totals: Table[Totals],
    histories: Table[History],
    lookup: Lookup,
    source: int,
    logged: Table[Event],
) -> int:
    """Mark the impressions with their signals, and write what is to be logged. Returns how many events that is.

    Each request's context goes before it. Descriptions go last: of the items shown, and of the next few tried ones.
    """
    norms, totals, count, request = all_norms[0], all_totals[0], 0, -1
    page = np.empty((min(len(answers), _PLACES), TAGS), np.uint16)
    for event in answers:
        request += event.position == 0
        reader = readers[min(request, len(readers) - 1)]
        if event.kind == IMPRESSION and (norms.has_tags or reader.context[0]):
            if event.position == 0:
                count = write_context(reader.context, event, logged, count)
            event.flags |= IN_CONTEXT * (reader.context[0] != 0)
            event.handicap = _handicap(weights, event)
        if event.kind == IMPRESSION and norms.has_tags:
            tags, alike = page[event.position], 0.0
            copy_tags(traits[event.item], norms, tags)
            for above in range(event.position):
                alike += likeness(tags, page[above])
            event.signals = signals_of(reader, as_int(event.item), tags, alike)
        logged[count] = event
        count += 1

    scratch: Table[Description] = np.zeros(2, DESCRIPTION)  # type: ignore[assignment]
    seen, last = np.full(_SEEN_CELLS, -1, np.int32), answers[len(answers) - 1]
    for place in range(len(answers) + min(REVIEWED * len(answers), totals.items) if len(traits) else 0):
        if place < len(answers):
            like, item = answers[place], answers[place].item
        else:
            like, item = last, histories[(REVIEWED * totals.served + place - len(answers)) % totals.items].item
        if like.kind != IMPRESSION or seen[item % _SEEN_CELLS] == item or item >= len(traits):
            continue
        seen[item % _SEEN_CELLS], row = item, row_of(histories, lookup, as_int(item))
        describe(traits[item], norms, source, like.at, scratch[0])
        if _is_news(scratch[0], scratch[1] if row == NO_ROW else histories[row].description, row == NO_ROW):
            event = _start(logged, count, like)
            event.item, count = item, count + 1
            pack_description(scratch[0], event)
    return count


@entry(SOURCE, allocates=False)
def write_in_context(feedback: Table[Event], values: Names, logged: Table[Event]) -> int:
    """Each view or reward after the context of its impression, which is its row of `values`."""
    count = 0
    for place in range(len(feedback)):
        count = write_context(values[place], feedback[place], logged, count)
        logged[count] = feedback[place]
        count += 1
    return count


@entry(SOURCE, allocates=False)
def describe_one(
    traits: Table[Traits], norms: Table[Norms], source: int, now: float, descriptions: Table[Description]
) -> None:
    describe(traits[0], norms[0], source, now, descriptions[0])
