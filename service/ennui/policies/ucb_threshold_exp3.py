"""Algorithm 2 of Kim, Vojnovic and Yun, NeurIPS 2024: EXP3 picks Algorithm 1's delta for each block of about √T steps.

This follows the paper's text. In its authors' code the candidates start at 1 and are twice as many.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ennui.policies.hashing import uniform_at
from ennui.policies.published import Block, PublishedSettings, Schedule
from ennui.policies.ucb_threshold import threshold_block

C = 100
BEGUN, PICK, WEIGHTS = 0, 1, slice(2, None)  # `state`: blocks begun, the candidate in force, and log weights


class Exp3Schedule(Schedule):
    def __init__(self, horizon: int, seed: int) -> None:
        self._horizon, self._first_draw = horizon, int(np.random.default_rng(seed).integers(2**62))
        self._length = length = math.isqrt(horizon - 1) + 1
        self._blocks = -(-horizon // length)
        self._candidates = count = math.ceil(math.log2(length) / 2)
        self._alpha = min(1, math.sqrt(count * math.log(count) / ((math.e - 1) * self._blocks)))
        self._scale = C * length * math.log(length) + 4 * math.sqrt(length * math.log(horizon))
        super().__init__(threshold_block(length, length, 1 / 2))
        self.state = np.zeros(2 + count)

    def chances(self) -> NDArray[np.float64]:
        weights = np.exp(self.state[WEIGHTS] - self.state[WEIGHTS].max())
        return np.asarray((1 - self._alpha) * weights / weights.sum() + self._alpha / self._candidates)

    def begin(self, last_reward: float) -> Block:
        begun, pick, steps = int(self.state[BEGUN]), int(self.state[PICK]), self.steps_ahead(1)
        if begun % self._blocks:
            gain = 1 / 2 + last_reward / self._scale
            self.state[WEIGHTS][pick] += self._alpha / (self._candidates * self.chances()[pick]) * gain
        else:
            self.state[WEIGHTS] = 0
        pick = int(self.chances().cumsum()[:-1].searchsorted(uniform_at(self._first_draw + begun), "right"))
        self.state[BEGUN], self.state[PICK] = begun + 1, pick
        return threshold_block(steps, self._length, 2.0 ** -(pick + 1))

    def steps_ahead(self, blocks: int) -> int:
        before = (int(self.state[BEGUN]) + blocks - 1) % self._blocks
        return min(self._length, self._horizon - before * self._length)


class UcbThresholdExp3Settings(PublishedSettings):
    """The published rule for when nothing is known but the horizon."""

    name: Literal["ucb-threshold-exp3"] = "ucb-threshold-exp3"

    def schedule(self, seed: int) -> Schedule:
        return Exp3Schedule(self.horizon, seed)
