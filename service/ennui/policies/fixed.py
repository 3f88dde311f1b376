"""An ordered list: what the site shows today, as the control of an experiment."""

from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field, StringConstraints

from ennui import limits
from ennui.policies.base import Choices, Policy, PolicySettings, Requests, RewardRange
from ennui.policies.fill import fill
from ennui.policies.memoryless import Memoryless


class Fixed(Memoryless):
    """Policies know no ids, so the caller narrows the pool to the list, with the first choice last."""

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        return fill(requests, requests.pool.items[::-1].copy(), rng)


class FixedSettings(PolicySettings):
    """The first eligible items of a list."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Literal["fixed"] = "fixed"
    items: tuple[Annotated[str, StringConstraints(min_length=1, max_length=limits.ID_LENGTH)], ...] = Field(
        min_length=1, max_length=limits.FILTER_IDS, description="Item ids, first choice first."
    )

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Fixed()
