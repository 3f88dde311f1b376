"""The service's part in a simulation: it remembers viewers, and turns impressions and feedback into events."""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.policies.base import (
    ANSWERS_AFTER_A_CLICK,
    CLICKED_EARLIER,
    CLICKED_RECENTLY,
    HOURS_AFTER_A_CLICK,
    NO_ITEM,
    VIEWER_ITEM,
    Choices,
    Items,
)
from ennui.policies.compiled import compiled
from ennui.policies.events import CLICKED_BEFORE, EVENT, IMPRESSION, MUTED, REWARD, Events
from ennui.serving.viewer_memory import FADE_HOURS, IMPRESSIONS_THAT_TEACH, MOST_ENTRIES
from ennui.simulation.audience import Audience
from ennui.simulation.chances import Records, viewer_at

# A viewer's row lists the most recently shown item first, and ends at a `repeat` of 0.
MEMORY: Final = np.dtype([("item", "i4"), ("hour", "i4"), ("repeat", "u1"), ("clicked", "?")])
LAST_CLICK: Final = np.dtype([("hour", "i8"), ("answers_since", "i8")])
MOST_REPEATS: Final = 127


class Ledger:
    def __init__(self, audience: Audience) -> None:
        self._laws = audience.laws
        self._pace = audience.world.requests_per_second
        viewers = audience.world.audience.viewers or 0
        items = audience.available(audience.world.requests)
        self._memory = np.zeros((viewers, min(items, MOST_ENTRIES)), MEMORY)
        self._last_clicks = np.zeros(viewers, LAST_CLICK)
        self._nothing_known = np.empty(0, VIEWER_ITEM)
        self._awaited = np.zeros(1024, EVENT)  # a binary heap of feedback on its way, by `at`
        self._awaited_count = 0

    def recall(self, step: int, requests: int) -> tuple[NDArray[np.int32], Records]:
        """What the next requests' viewers have seen, as `viewer_starts` and `viewer_items`."""
        starts = np.zeros(requests + 1, np.int32)
        if not len(self._memory):
            return starts, self._nothing_known
        viewer_items = np.empty(requests * self._memory.shape[1], VIEWER_ITEM)
        return starts, viewer_items[
            : _recall(self._laws, self._memory, self._last_clicks, self._pace, step, starts, viewer_items)
        ]

    def record(self, step: int, choices: Choices, reactions: Records) -> Events:
        """The events of these requests, and then the feedback that arrives before the next ones."""
        most = self._awaited_count + reactions.size
        if most > len(self._awaited):
            self._awaited = np.concatenate([self._awaited, np.zeros(most, EVENT)])
        events = np.empty(reactions.size + most, EVENT)
        count, self._awaited_count = _record(
            self._laws,
            self._memory,
            self._last_clicks,
            self._awaited,
            self._awaited_count,
            self._pace,
            step,
            *choices,
            reactions,
            events,
        )
        events = events[:count]
        if len(self._memory) and events["flags"].max(initial=0) >= MUTED:  # the highest flag that it sets
            return events[events["flags"] < MUTED]
        return events


@compiled
def _faded_repeat(entry: np.void, hour: int) -> int:
    return int(entry["repeat"] >> min((hour - entry["hour"]) // FADE_HOURS, 8))


@compiled
def _recall(
    laws: Records,
    memory: Records,
    last_clicks: Records,
    pace: float,
    step: int,
    starts: NDArray[np.int32],
    viewer_items: Records,
) -> int:
    count, hour = 0, int(step / pace / 3600)
    for row in range(len(starts) - 1):
        viewer = viewer_at(laws, step + row)
        seen, last = memory[viewer], last_clicks[viewer]
        is_recent = last["answers_since"] < ANSWERS_AFTER_A_CLICK and hour - last["hour"] < HOURS_AFTER_A_CLICK
        click = CLICKED_RECENTLY if is_recent else CLICKED_EARLIER
        for entry in range(len(seen)):
            if not seen[entry]["repeat"]:
                break
            repeat = _faded_repeat(seen[entry], hour)
            viewer_items[count]["item"], viewer_items[count]["repeat"] = seen[entry]["item"], repeat
            viewer_items[count]["clicked"], viewer_items[count]["barred"] = (
                click if repeat and seen[entry]["clicked"] else 0,
                False,
            )
            count += 1
        starts[row + 1] = count
    return count


@compiled
def _remember(seen: Records, event: np.void) -> None:
    entry = 0
    while entry < len(seen) - 1 and seen[entry]["repeat"] and seen[entry]["item"] != event["item"]:
        entry += 1
    hour = int(event["at"] / 3600)
    repeat = _faded_repeat(seen[entry], hour) if seen[entry]["item"] == event["item"] else 0
    clicked = repeat > 0 and seen[entry]["clicked"]
    for later in range(entry, 0, -1):
        seen[later] = seen[later - 1]
    seen[0]["item"], seen[0]["repeat"], seen[0]["clicked"] = event["item"], min(repeat + 1, MOST_REPEATS), clicked
    seen[0]["hour"], event["repeat"] = hour, repeat
    event["flags"] |= CLICKED_BEFORE * clicked | MUTED * (repeat >= IMPRESSIONS_THAT_TEACH)


@compiled
def _await(heap: Events, count: int, impression: np.void, reward: float, at: float) -> None:
    while count and heap[(count - 1) // 2]["at"] > at:
        heap[count] = heap[(count - 1) // 2]
        count = (count - 1) // 2
    heap[count] = impression
    heap[count]["kind"], heap[count]["reward"], heap[count]["at"] = REWARD, reward, at


@compiled
def _drop_first(heap: Events, last: int) -> None:
    hole, child = 0, 1
    while child < last:
        if child + 1 < last and heap[child + 1]["at"] < heap[child]["at"]:
            child += 1
        if heap[last]["at"] <= heap[child]["at"]:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = heap[last]


@compiled
def _record(
    laws: Records,
    memory: Records,
    last_clicks: Records,
    heap: Events,
    awaited: int,
    pace: float,
    step: int,
    items: Items,
    flags: NDArray[np.uint8],
    reactions: Records,
    events: Events,
) -> tuple[int, int]:
    count, (requests, width) = 0, items.shape
    for row in range(requests):
        for column in range(width):
            if items[row, column] == NO_ITEM:
                continue
            event = events[count]
            count += 1
            event["kind"], event["flags"], event["item"] = IMPRESSION, flags[row, column], items[row, column]
            event["position"], event["step"] = column, (step + row) * width + column
            event["at"] = event["served_at"] = step / pace
            event["reward"] = event["repeat"] = event["viewer"] = 0
            event["learner"] = event["experiment"] = event["variant"] = 0
            if len(memory):
                viewer = viewer_at(laws, step + row)
                event["viewer"] = viewer + 1
                last_clicks[viewer]["answers_since"] += column == 0
                _remember(memory[viewer], event)
            reaction = reactions[row, column]
            if reaction["due"] < math.inf:
                # The batch is served at one instant, and the delay runs from then.
                _await(heap, awaited, event, reaction["reward"], (reaction["due"] - row) / pace)
                awaited += 1
    while awaited and heap[0]["at"] <= (step + requests) / pace:
        events[count] = heap[0]
        if len(memory):
            seen, last = memory[heap[0]["viewer"] - 1], last_clicks[heap[0]["viewer"] - 1]
            last["hour"], last["answers_since"] = int(heap[0]["at"] / 3600), 0
            for entry in range(len(seen)):
                if seen[entry]["item"] == heap[0]["item"] and seen[entry]["repeat"]:
                    seen[entry]["clicked"] = True
        count += 1
        awaited -= 1
        _drop_first(heap, awaited)
    return count, awaited
