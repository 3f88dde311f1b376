"""A slot in miniature, for driving a policy by hand."""

import numpy as np
from numpy.lib.recfunctions import repack_fields

from ennui.evidence.events import EVENT, REWARD
from ennui.evidence.tables import Evidence
from ennui.policies.base import NO_ITEM, VIEWER_ITEM, Pool, Requests


def pool_of(count):
    return Pool(np.arange(count, dtype=np.int32))


class Driver:
    def __init__(self, policy, items):
        self.policy = policy
        self.pool = pool_of(items)
        self.now = 1000.0
        self.log = []
        self.retirements = []
        self._rng = np.random.default_rng(0)
        self._steps = 0

    def choose(self, requests=1, width=1, barred=(), pool=None):
        viewer_items = np.zeros(requests * len(barred), VIEWER_ITEM)
        viewer_items["item"], viewer_items["barred"] = np.tile(barred, requests), True
        starts = np.arange(requests + 1, dtype=np.int32) * len(barred)
        positions = np.arange(width, dtype=np.uint8)
        return self.policy.choose(
            Requests(self.now, pool or self.pool, self.pool, positions, starts, viewer_items), self._rng
        )

    def peek(self):
        return self.choose().items[0, 0]

    def serve(self, requests=1, flags=0, **asked):
        return self.record(self.choose(requests, **asked), flags)

    def record(self, choices, flags=0, repeat=0):
        filled = choices.items != NO_ITEM
        events = np.zeros(filled.sum(), EVENT)
        events["item"], events["flags"] = choices.items[filled], choices.flags[filled] | flags
        events["position"], events["repeat"] = filled.nonzero()[1], repeat
        events["at"] = events["served_at"] = self.now
        events["step"] = self._steps + 2 * np.arange(len(events))
        self._steps += 2 * len(events)
        self._observe(events)
        return events

    def report(self, impressions, kind, reward=0):
        events = impressions.copy()
        events["kind"], events["at"], events["reward"] = kind, self.now, reward
        return self._observe(events)

    def step(self, reward):
        served = self.serve()
        self.report(served, REWARD, reward)
        return int(served["item"][0])

    def _observe(self, events):
        self.log.append(events)
        retirements = self.policy.observe(events)
        self.retirements += retirements
        return retirements


def saved(policy):
    """All that a worker would store."""
    return policy.snapshot(), (policy.evidence if policy.counts_evidence else Evidence()).snapshot()


def loaded(policy, stored):
    evidence = Evidence()
    evidence.restore(stored[1])
    policy.start_from(evidence, stored[0])
    return policy


def frozen(policy):
    return [
        {name: repack_fields(array, recurse=True).tobytes() for name, array in part.items()} for part in saved(policy)
    ]
