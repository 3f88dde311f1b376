"""Random rotation: the yardstick for every other policy."""

from typing import Literal

import numpy as np

from ennui.policies.base import Choices, Policy, PolicySettings, Requests, RewardRange
from ennui.policies.fill import NO_RANKING, fill
from ennui.policies.memoryless import Memoryless


class Random(Memoryless):
    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        return fill(requests, NO_RANKING, rng)


class RandomSettings(PolicySettings):
    """Every eligible item is equally likely."""

    name: Literal["random"] = "random"

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Random()
