"""An audience's feedback on its way to the engine: views arrive at once, and rewards when they are due."""

import math

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import entry, strict_inner
from ennui.engine.deciding import Engine
from ennui.engine.events import write_answers, write_feedback
from ennui.engine.rules import SOURCE, Records
from ennui.engine.viewer_memory import note
from ennui.evidence.events import EMPTY_ANSWER, EVENT, IMPRESSION, MUTED, REWARD, UNCONFIRMED, VIEW, Events
from ennui.policies.base import Choices, Items
from ennui.simulation.world import World

_SPARE_EVENTS = 1024


class Delivery:
    def __init__(self, engine: Engine, world: World, *, keeps_muted: bool) -> None:
        self._rules, self._entries, self._sizes = engine.state
        self._pace, self._epoch, self._keeps_muted = world.requests_per_second, world.epoch, keeps_muted
        self._heap = np.zeros(1024, EVENT)  # of rewards on their way, by `at`
        self._awaited = 0
        self.next_name = 0  # the `step` of the next impression's event
        self._events = np.zeros(0, EVENT)  # several batches share one array
        self._used = 0

    def events(self, step: int, requesters: Records, choices: Choices, reactions: Records) -> Events:
        """What a policy is to observe of these requests, and of the feedback that arrives before the next ones."""
        start = self._make_room(reactions.size)
        self._used, self._awaited, self.next_name = _deliver(
            self._rules, self._entries, self._sizes, requesters, *choices, reactions, step, self._pace, self._epoch,
            self._heap, self._awaited, self.next_name, self._events, start, self._keeps_muted,
        )  # fmt: skip
        return self._events[start : self._used]

    def feedback(self, step: int, requesters: Records, answers: Events, reactions: Records) -> Events:
        """Only the feedback, for a caller that has made the `answers`, named from `next_name`. None is left out."""
        start = self._make_room(reactions.size)
        count, self._awaited = _follow_up(
            self._rules, self._entries, self._sizes, answers, reactions, step + len(requesters), self._pace,
            self._epoch, self._heap, self._awaited, self._events[start:],
        )  # fmt: skip
        self._used, self.next_name = start + count, self.next_name + len(answers)
        return self._events[start : self._used]

    def _make_room(self, impressions: int) -> int:
        """Returns where the next events go."""
        start = self._used
        most_awaited = self._awaited + impressions
        if most_awaited >= len(self._heap):
            self._heap = np.concatenate([self._heap, np.zeros(most_awaited, EVENT)])
        if start + 2 * impressions + most_awaited > len(self._events):
            self._events, start = np.zeros(2 * (impressions + most_awaited) + _SPARE_EVENTS, EVENT), 0
        return start


@strict_inner
def _push(heap: Events, count: int, impression: np.void, reward: float, at: float) -> None:
    while count and heap[(count - 1) // 2]["at"] > at:
        heap[count] = heap[(count - 1) // 2]
        count = (count - 1) // 2
    heap[count] = impression
    heap[count]["kind"], heap[count]["reward"], heap[count]["at"] = REWARD, reward, at


@strict_inner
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


@entry(SOURCE, allocates=False)
def _follow_up(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    answers: Events,
    reactions: Records,
    next_step: int,
    pace: float,
    epoch: float,
    heap: Events,
    awaited: int,
    events: Events,
) -> tuple[int, int]:
    """Write the feedback that arrives before `next_step`. Returns how many events that is, and how many are awaited."""
    count, request = 0, -1
    for impression in answers:
        request += impression["position"] == 0
        reaction = reactions[request, impression["position"]]
        if impression["kind"] == IMPRESSION and impression["flags"] & UNCONFIRMED and reaction["seen"]:
            events[count] = impression
            events[count]["kind"] = VIEW
            count = write_feedback(events[count], False, events, count)
        if reaction["due"] < math.inf:
            # The batch is served at one instant, and the delay runs from then.
            _push(heap, awaited, impression, reaction["reward"], epoch + (reaction["due"] - request) / pace)
            awaited += 1
    while awaited and heap[0]["at"] <= epoch + next_step / pace:
        count = write_feedback(heap[0], False, events, count)  # whoever clicks has sent a view
        awaited -= 1
        _drop_first(heap, awaited)
    for event in events[:count]:
        if event["viewer"]:
            row = event["viewer"] - 1
            sizes[row] = note(rules[0], entries[row], sizes[row], event)
    return count, awaited


@entry(SOURCE, allocates=False)
def _deliver(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    requesters: Records,
    items: Items,
    flags: NDArray[np.uint8],
    reactions: Records,
    step: int,
    pace: float,
    epoch: float,
    heap: Events,
    awaited: int,
    next_name: int,
    room: Events,
    start: int,
    keeps_muted: bool,
) -> tuple[int, int, int]:
    events, now, next_step = room[start:], epoch + step / pace, step + len(requesters)
    answered = write_answers(rules, entries, sizes, requesters, items, flags, now, next_name, 0, 0, 0, events)
    count, awaited = _follow_up(
        rules, entries, sizes, events[:answered], reactions, next_step, pace, epoch, heap, awaited, events[answered:]
    )
    observed = 0
    for index in range(answered + count):
        event = events[index]
        if event["kind"] != EMPTY_ANSWER and (keeps_muted or not event["flags"] & MUTED):
            if observed < index:
                events[observed] = event
            observed += 1
    return start + observed, awaited, next_name + answered
