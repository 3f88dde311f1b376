"""UCB-Threshold: Algorithm 1 of Kim, Vojnovic and Yun, NeurIPS 2024 (arXiv 2404.14202).

An item is retired once `mean + sqrt(12 ln T / w)` over its last w = 1, 2, 4, ... rewards falls under `1 - delta`.
The paper's regret bounds assume endless fresh items, best means near 1, and each reward known before the next step.
"""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from ennui.policies.published import Block, PublishedSettings, Schedule


def threshold_block(steps: int, horizon: int, delta: float) -> Block:
    return Block(steps, 12 * math.log(horizon), 1 - delta)


class UcbThresholdSettings(PublishedSettings):
    """The published rule, exactly. Give `delta`, or what is known about the rotting."""

    name: Literal["ucb-threshold"] = "ucb-threshold"
    delta: float | None = Field(default=None, gt=0, lt=1, description="The threshold is 1 - delta.")
    total_rotting: float | None = Field(default=None, ge=0, description="V: the most that means fall in all.")
    abrupt_changes: float | None = Field(default=None, ge=1, description="S: means fall on fewer steps than this.")
    beta: float | None = Field(default=None, gt=0, description="How rare good items are. Left out, it is 1.")

    @model_validator(mode="after")
    def _fixes_delta(self) -> Self:
        known = {self.total_rotting, self.abrupt_changes, self.beta} - {None}
        if (self.delta is None) != bool(known):
            raise ValueError("give either delta, or any of total_rotting, abrupt_changes and beta")
        if max(self.total_rotting or 0, self.abrupt_changes or 0) > self.horizon:
            raise ValueError("total_rotting and abrupt_changes cannot exceed horizon")
        return self

    @property
    def effective_delta(self) -> float:
        """With `beta` alone, nothing is taken to rot."""
        if self.delta is not None:
            return self.delta
        horizon, beta = self.horizon, max(self.beta or 1, 1)
        deltas = []
        if self.abrupt_changes is not None:
            deltas.append((self.abrupt_changes / horizon) ** (1 / (beta + 1)))
        if self.total_rotting is not None or not deltas:
            deltas.append(max(((self.total_rotting or 0) / horizon) ** (1 / (beta + 2)), horizon ** (-1 / (beta + 1))))
        return float(min(deltas))

    def schedule(self, seed: int) -> Schedule:
        return Schedule(threshold_block(self.horizon, self.horizon, self.effective_delta))
