"""Subsampled UCB (Bayati and others, 2020), a baseline for the simulator: plain UCB on √T items drawn once."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from ennui.compiled import compiled
from ennui.policies.base import Choices, Policy, PolicySettings, Requests, RewardRange
from ennui.policies.counting import SHOWN, Counting
from ennui.policies.fill import depth, fill, ranked


@compiled
def optimism(step: float) -> float:
    """An item's index is its mean plus this over the root of its impressions."""
    return math.sqrt(2 * math.log(1 + step * math.log(step) ** 2))


class Ssucb(Counting):
    def __init__(self, sample: int) -> None:
        super().__init__()
        self._sample = sample

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        items = requests.pool.items[: self._sample]  # a simulated catalogue is in random order
        shown, earned = self.counts(items)
        bonus = optimism(self.totals[SHOWN] + 1) / np.sqrt(np.maximum(shown, 1))
        index = np.where(shown, self.standing(shown, earned) + bonus, np.inf)
        return fill(requests, ranked(items, index, depth(requests)), rng)


class SsucbSettings(PolicySettings):
    name: Literal["ssucb"] = "ssucb"
    horizon: int = Field(ge=2)

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Ssucb(math.isqrt(self.horizon))
