"""The latest first, as most feeds are ordered."""

from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from ennui.policies.base import Choices, Items, Policy, PolicySettings, Pool, Requests, RewardRange
from ennui.policies.fill import depth, fill
from ennui.policies.memoryless import Memoryless

_SPARE = 512  # ranked beyond what is needed, so that a request with more exclusions seldom starts again


class Newest(Memoryless):
    def __init__(self) -> None:
        self._rankings: WeakKeyDictionary[Pool, Items] = WeakKeyDictionary()

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        pool, needed = requests.pool, min(depth(requests), len(requests.pool.items))
        ranking = self._rankings.get(pool)
        if ranking is None or len(ranking) < needed:
            ranking = self._rankings[pool] = _newest(requests, needed + _SPARE)
        return fill(requests, ranking, rng)


def _newest(requests: Requests, count: int) -> Items:
    """Among those of one date, the last to arrive comes first."""
    items, traits = requests.pool.items[::-1], requests.slot_pool.traits
    if not len(traits):
        return items[:count].copy()
    dates = traits["published_at"][items]
    recent = np.flatnonzero(dates >= np.partition(dates, -count)[-count]) if count < len(items) else slice(None)
    return items[recent][np.argsort(-dates[recent], kind="stable")[:count]]


class NewestSettings(PolicySettings):
    """The eligible items with the latest `published_at`."""

    name: Literal["newest"] = "newest"

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Newest()
