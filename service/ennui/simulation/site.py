"""Hands a world's signals to the engine, in the forms and in the order in which the service does."""

from typing import cast

import numpy as np

from ennui.compiled import Table, table
from ennui.engine.annotating import CONTEXT_EVENTS, write_in_context
from ennui.engine.deciding import Engine, logged
from ennui.engine.rules import Records
from ennui.evidence.contexts import KEY_SHIFT, Names
from ennui.evidence.descriptions import Traits, tag_number
from ennui.evidence.events import EMPTY_ANSWER, EVENT, MUTED, REWARD, Event, Events
from ennui.evidence.signals import CONTEXT_KEYS, NO_READERS, Reader
from ennui.evidence.tables import Evidence
from ennui.policies.base import Choices, Policy, Pool
from ennui.simulation.delivery import Delivery
from ennui.simulation.signals import Signals, tag_name
from ennui.simulation.world import World


def context_names(values: Names) -> Names:
    """For `Asks.context`."""
    names, keys = np.zeros((len(values), CONTEXT_KEYS), np.uint32), values.shape[1]
    names[:, :keys] = values + (np.arange(1, keys + 1) << KEY_SHIFT)
    return names


def _traits(world: World, signals: Signals) -> Table[Traits]:
    """As in the service, an item with no date counts as published when it was added."""
    tags, past, ages = signals.listings
    traits = table(Traits, len(ages))
    numbers = np.array([tag_number(tag_name(tag)) for tag in range(tags.max(initial=0) + 1)])
    traits["tags"][:, : tags.shape[1]] = numbers[tags]
    traits["past_impressions"][:], traits["past_clicks"][:] = past.T
    traits["published_at"][:] = world.epoch + (signals.arrivals - ages) / world.requests_per_second
    return traits


class Site:
    """For each batch: `ask`, then the engine's choice, `events`, and in time `observe`."""

    def __init__(self, world: World, signals: Signals, engine: Engine, policy: Policy) -> None:
        self.traits = _traits(world, signals)
        self._world, self._signals, self._engine, self._policy = world, signals, engine, policy
        self._delivery = Delivery(engine, world, keeps_muted=True)
        self._evidence = Evidence()
        policy.start_from(self._evidence)
        self._has_about = bool(world.about) and world.sends("about")
        self._contexts: Names | None = None  # of this batch
        self._awaited: dict[int, Names] = {}  # the context of each impression whose reward is on its way
        self._readers = NO_READERS

    def ask(self, step: int, now: float, requesters: Records, pool: Pool) -> tuple[Records, Table[Reader]]:
        context, about = self._signals.asks(step, len(requesters))
        if self._has_about:
            requesters = requesters.copy()
            requesters["about"] = about
        self._contexts = context_names(context.astype(np.uint32)) if context.shape[1] else None
        self._readers = self._engine.readers(requesters, self._contexts, pool, self._evidence, now)
        return requesters, self._readers

    def events(
        self, step: int, now: float, requesters: Records, choices: Choices, reactions: Records, pool: Pool
    ) -> Events:
        answers = self._engine.answer(choices, requesters, now, self._delivery.next_name, 0, 0, 0)
        log = logged(answers, self._readers, pool, self._policy, self._evidence, 0)
        feedback = self._delivery.feedback(step, requesters, answers, reactions)
        if self._contexts is not None:
            feedback = self._in_context(feedback, answers, reactions, self._contexts)
        events = np.empty(len(log) + len(feedback), EVENT)
        events[: len(log)], events[len(log) :] = log, feedback
        return events

    def observe(self, events: Events) -> None:
        is_empty = events["kind"] == EMPTY_ANSWER
        if not self._policy.counts_evidence:
            self._evidence.observe(events)
            is_empty |= events["flags"] & MUTED > 0
        self._policy.observe(events[~is_empty] if is_empty.any() else events)

    def _in_context(self, feedback: Events, answers: Events, reactions: Records, contexts: Names) -> Events:
        """An impression's token carries its context to its feedback."""
        first, requests = int(answers["step"][0]), np.cumsum(answers["position"] == 0) - 1
        for index in np.flatnonzero(reactions["due"][requests, answers["position"]] < np.inf).tolist():
            self._awaited[first + index] = contexts[requests[index]]
        if not len(feedback):
            return feedback
        values = [
            self._awaited.pop(name) if kind == REWARD else contexts[requests[name - first]]
            for kind, name in zip(feedback["kind"].tolist(), feedback["step"].tolist(), strict=True)
        ]
        events = table(Event, (1 + CONTEXT_EVENTS) * len(feedback))
        return events[: write_in_context(cast(Table[Event], feedback), np.array(values), events)]
