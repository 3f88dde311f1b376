"""Puts like requests to a policy, under the slot's pins and frequency cap, and with what their viewers have seen."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import Final, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, entry, table
from ennui.engine.annotating import CONTEXT_EVENTS, REVIEWED, annotate
from ennui.engine.events import write_answers
from ennui.engine.readers import fill_readers
from ennui.engine.rules import NO_CAP, NO_MEMORY, SOURCE, Records, Rules, anonymous
from ennui.engine.viewer_memory import Memories, is_capped, recall
from ennui.evidence.contexts import Names
from ennui.evidence.events import ASIDE, EVENT, Event, Events
from ennui.evidence.signals import NO_READERS, Reader
from ennui.evidence.tables import Evidence
from ennui.policies.base import NO_BOOSTS, NO_ITEM, VIEWER_ITEM, Boost, Choices, Items, Policy, Pool, Requests

Pins: TypeAlias = tuple[tuple[int, int], ...]  # position and item, by rising position
MUST_WAIT: Final = -1

_NOBODY: Final = Memories(0)
_NO_VIEWER_ITEMS: Final = np.zeros(0, VIEWER_ITEM)


class Engine:
    """One slot's rules, and the memories of the viewers who are asking it."""

    __slots__ = ("_is_asking", "rules", "state")

    def __init__(self, rules: Rules, memories: Memories = _NOBODY) -> None:
        self.rules = rules
        self.state = rules.record, memories.entries, memories.sizes  # what its compiled functions take first
        self._is_asking: NDArray[np.bool_] | None = None

    def without_cap(self) -> "Engine":
        """For a list that is served as it is. It shares this one's memories."""
        if not self.rules.frequency_cap:
            return self
        engine, record = Engine(self.rules), self.rules.record.copy()
        record["cap"] = NO_CAP
        engine.state = record, *self.state[1:]
        return engine

    def capped(self, requesters: Records, pins: Pins, now: float) -> list[int]:
        """For each request, the pins that the cap bars, as a bit for each position: see `uncapped`.

        What it bars depends on the viewer's request before, so any but their first `MUST_WAIT` for another batch.
        """
        if self._is_asking is None:
            self._is_asking = np.zeros(len(self.state[2]), np.bool_)
        found = np.zeros(len(requesters), np.int64)
        _find_capped(*self.state, requesters, np.array(pins, np.int32).reshape(-1, 2), now, self._is_asking, found)
        capped: list[int] = found.tolist()
        return capped

    def readers(
        self, requesters: Records, contexts: Names | None, slot_pool: Pool, evidence: Evidence, now: float
    ) -> Table[Reader]:
        """For `choose` and `logged`. `contexts` has a row for each request, if any has one."""
        has_topics = slot_pool.has_tags and requesters is not anonymous(len(requesters))
        if contexts is None and not has_topics:
            return NO_READERS
        readers = table(Reader, len(requesters))
        if contexts is not None:
            readers["context"] = contexts
        if has_topics:
            fill_readers(*self.state, requesters, slot_pool.traits, slot_pool.norms, evidence.totals, now, readers)
        return readers

    def choose(
        self,
        policy: Policy,
        rng: np.random.Generator,
        now: float,
        pool: Pool,
        slot_pool: Pool,
        count: int,
        pins: Pins,
        requesters: Records,
        excluded: Sequence[Sequence[int]] = (),
        readers: Table[Reader] = NO_READERS,
        source: int = 0,
        boosts: Table[Boost] = NO_BOOSTS,
    ) -> Choices:
        """Up to `count` items for each request, pins included. `excluded` is empty, or has a list for each request."""
        positions, pin_table, bars, bar_spans = _arranged(count, pins)
        size = len(requesters)
        if excluded:
            barred = [sorted({*items, *bars.tolist()}) for items in excluded]
            bars = np.array(list(chain.from_iterable(barred)), np.int32)
            bar_spans = np.array(list(pairwise(accumulate(map(len, barred), initial=0))), np.int32)
        if len(bars) or requesters is not anonymous(size):
            room = size * (self.state[1].shape[1] + len(pins) + 1) + len(bars)
            starts, viewer_items = np.empty(size + 1, np.int32), np.empty(room, VIEWER_ITEM)
            viewer_items = viewer_items[: recall(*self.state, requesters, now, bars, bar_spans, starts, viewer_items)]
        else:
            starts, viewer_items = _no_starts(size), _NO_VIEWER_ITEMS
        requests = Requests(
            now, pool, slot_pool, positions, starts, viewer_items, self.rules.confirm_views, readers, source, boosts
        )
        if not pins:
            return policy.choose(requests, rng)
        own = policy.choose(requests, rng) if len(positions) else _blank(size, 0)
        choices = _blank(size, count)
        _insert_pins(pin_table, *own, *choices)
        return choices

    def answer(
        self, choices: Choices, requesters: Records, now: float, step: int, learner: int, experiment: int, variant: int
    ) -> Events:
        """The events of these choices, numbered from `step`. The viewers' memories take them in."""
        items, flags = choices
        events = np.zeros(items.size, EVENT)
        count = write_answers(*self.state, requesters, items, flags, now, step, learner, experiment, variant, events)
        return events[:count]


def logged(
    answers: Events, readers: Table[Reader], slot_pool: Pool, policy: Policy, evidence: Evidence, source: int
) -> Events:
    """Marks what `Engine.answer` gave with its signals, and returns it among its contexts and items' descriptions."""
    if not len(slot_pool.traits) and readers is NO_READERS:
        return answers
    totals, histories, _, lookup, _ = evidence.arrays
    events = np.empty((2 + REVIEWED) * len(answers) + CONTEXT_EVENTS * len(readers), EVENT)
    count = annotate(
        cast(Table[Event], answers), readers, slot_pool.traits, slot_pool.norms, policy.weights, totals, histories,
        lookup, source, cast(Table[Event], events),
    )  # fmt: skip
    return events[:count]


def uncapped(pins: Pins, capped: int) -> Pins:
    return tuple(pin for pin in pins if not capped >> pin[0] & 1)


@lru_cache(maxsize=1024)
def _arranged(count: int, pins: Pins) -> tuple[NDArray[np.uint8], Items, Items, NDArray[np.int32]]:
    """The positions left to the policy, the pins, and their items as bars that hold for every request."""
    pinned = dict(pins)
    return (
        np.array([position for position in range(count) if position not in pinned], np.uint8),
        np.array(pins, np.int32).reshape(-1, 2),
        np.array(sorted(pinned.values()), np.int32),
        np.array([(0, len(pins))], np.int32),
    )


@lru_cache(maxsize=1024)
def _no_starts(size: int) -> NDArray[np.int32]:
    return np.zeros(size + 1, np.int32)


def _blank(size: int, count: int) -> Choices:
    return Choices(np.empty((size, count), np.int32), np.empty((size, count), np.uint8))


@entry(SOURCE, allocates=False)
def _find_capped(
    rules: Records,
    entries: Records,
    sizes: NDArray[np.int32],
    requesters: Records,
    pins: Items,
    now: float,
    is_asking: NDArray[np.bool_],
    capped: NDArray[np.int64],
) -> None:
    for request in range(len(requesters)):
        row = requesters[request]["memory"]
        if row != NO_MEMORY and is_asking[row]:
            capped[request] = MUST_WAIT
        elif row != NO_MEMORY:
            is_asking[row] = True
            for pin in range(len(pins)):
                if is_capped(rules, entries[row], sizes[row], pins[pin, 1], now):
                    capped[request] |= 1 << pins[pin, 0]
    for request in range(len(requesters)):
        if requesters[request]["memory"] != NO_MEMORY:
            is_asking[requesters[request]["memory"]] = False


@entry(SOURCE, allocates=False)
def _insert_pins(
    pins: Items, own_items: Items, own_flags: NDArray[np.uint8], items: Items, flags: NDArray[np.uint8]
) -> None:
    """Where the policy's own choices run out, later pins move up."""
    for request in range(len(items)):
        pin = own = 0
        for position in range(items.shape[1]):
            has_own = own < own_items.shape[1] and own_items[request, own] != NO_ITEM
            if pin < len(pins) and (pins[pin, 0] == position or not has_own):
                items[request, position], flags[request, position] = pins[pin, 1], ASIDE
                pin += 1
            elif has_own:
                items[request, position], flags[request, position] = own_items[request, own], own_flags[request, own]
                own += 1
            else:
                items[request, position], flags[request, position] = NO_ITEM, 0
