"""Textbook epsilon-greedy: mostly the best mean so far, now and then any item."""

from typing import Literal

import numpy as np
from pydantic import Field

from ennui.policies.base import Choices, Policy, PolicySettings, Requests, RewardRange, boosted
from ennui.policies.counting import Counting
from ennui.policies.fill import depth, fill, ranked


class EpsilonGreedy(Counting):
    def __init__(self, epsilon: float) -> None:
        super().__init__()
        self._epsilon = epsilon

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        needed = depth(requests)
        items = self.contenders(requests, needed)
        means = boosted(self.standing(*self.counts(items)), requests.boosts, items)
        return fill(requests, ranked(items, means, needed), rng, self._epsilon)


class EpsilonGreedySettings(PolicySettings):
    """The best mean reward so far, or with chance `epsilon` any item."""

    name: Literal["epsilon-greedy"] = "epsilon-greedy"
    epsilon: float = Field(default=0.1, ge=0, le=1)

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return EpsilonGreedy(self.epsilon)
