"""UCB-TP (Kim, Vojnovic and Yun, ICML 2022), a baseline for the simulator. It knows the fastest rotting."""

import math
from typing import Literal

from pydantic import Field

from ennui.policies.published import Block, PublishedSettings, Schedule


class UcbTpSettings(PublishedSettings):
    name: Literal["ucb-tp"] = "ucb-tp"
    rotting_rate: float = Field(ge=0, description="The most that a mean falls in one step.")

    def schedule(self, seed: int) -> Schedule:
        delta = max(self.rotting_rate ** (1 / 3), self.horizon**-0.5)
        return Schedule(Block(self.horizon, 8 * math.log(self.horizon), 1 - delta, self.rotting_rate))
