"""The list that each request brings: what the editors, or the old system, chose at that moment."""

from typing import Literal

from ennui.policies.base import Policy, PolicySettings, RewardRange
from ennui.policies.fixed import Fixed


class BaselineSettings(PolicySettings):
    """The request's own `baseline`, in its order."""

    name: Literal["baseline"] = "baseline"

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Fixed()
