"""A slot with traits and contexts, driven by hand through the engine."""

import numpy as np

from ennui.compiled import table
from ennui.engine.annotating import CONTEXT_EVENTS, write_in_context
from ennui.engine.deciding import Engine, logged
from ennui.engine.rules import Rules, anonymous
from ennui.evidence.contexts import KEY_SHIFT
from ennui.evidence.descriptions import Traits
from ennui.evidence.events import EVENT, REWARD
from ennui.evidence.signals import CONTEXT_KEYS
from ennui.policies.base import Pool
from tests.policies.auto.slots import auto


def value(key, number):
    return (key + 1 << KEY_SHIFT) + number


class Site:
    def __init__(self, items, policy=None):
        self.traits, self.policy, self.evidence = table(Traits, items), policy or auto(), None
        self.engine, self.rng = Engine(Rules(0, first_item=0)), np.random.default_rng(0)
        self.pool, self.now, self.log, self._steps = None, 1000.0, [], 0

    def serve(self, requests, count=1, contexts=None, about=None):
        """`contexts` has a row a request, and a column a key. Returns the impressions."""
        self.pool = self.pool or Pool(np.arange(len(self.traits), dtype=np.int32), self.traits)
        requesters, evidence = anonymous(requests), self.evidence or self.policy.evidence
        if about is not None:
            requesters = requesters.copy()
            requesters["about"] = about
        self._values = None
        if contexts is not None:
            self._values = np.zeros((requests, CONTEXT_KEYS), np.uint32)
            self._values[:, : contexts.shape[1]] = value(np.arange(contexts.shape[1]), contexts)
        self.now += 1
        engine, pool = self.engine, self.pool
        readers = engine.readers(requesters, self._values, pool, evidence, self.now)
        choices = engine.choose(self.policy, self.rng, self.now, pool, pool, count, (), requesters, (), readers, 1)
        self._served, self._count = engine.answer(choices, requesters, self.now, self._steps, 0, 0, 0), count
        self._observe(logged(self._served, readers, pool, self.policy, evidence, 1))
        return self._served

    def click(self, chances):
        """On the latest impressions."""
        clicked = np.flatnonzero(self.rng.random(len(self._served)) < chances)
        events = self._served[clicked]
        events["kind"], events["reward"], events["at"] = REWARD, 1, self.now + 0.5
        if self._values is not None:
            room = np.empty((1 + CONTEXT_EVENTS) * len(events), EVENT)
            events = room[: write_in_context(events, self._values[clicked // self._count], room)]
        self._observe(events)

    def _observe(self, events):
        self.log.append(events)
        self._steps += len(events)
        (self.evidence or self.policy).observe(events)
