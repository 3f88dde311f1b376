"""The default policy: UCB-Threshold that sets its own threshold. docs/rule.md explains it."""

from typing import Literal

from ennui.policies.auto.policy import Auto
from ennui.policies.base import PolicySettings, RewardRange


class AutoSettings(PolicySettings):
    """It has no parameter: the scale of rewards, too, is learned."""

    name: Literal["auto"] = "auto"

    def build(self, reward_range: RewardRange, seed: int) -> Auto:
        return Auto()
