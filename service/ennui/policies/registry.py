"""The policies that a slot can name."""

from typing import Annotated, TypeAlias

from pydantic import Field

from ennui.policies.auto import AutoSettings
from ennui.policies.baseline import BaselineSettings
from ennui.policies.epsilon_greedy import EpsilonGreedySettings
from ennui.policies.fixed import FixedSettings
from ennui.policies.newest import NewestSettings
from ennui.policies.random import RandomSettings
from ennui.policies.thompson import ThompsonSettings
from ennui.policies.ucb_threshold import UcbThresholdSettings
from ennui.policies.ucb_threshold_exp3 import UcbThresholdExp3Settings

# To serve a new policy, add its settings here.
AnyPolicy: TypeAlias = Annotated[
    RandomSettings
    | AutoSettings
    | UcbThresholdSettings
    | UcbThresholdExp3Settings
    | ThompsonSettings
    | EpsilonGreedySettings
    | FixedSettings
    | BaselineSettings
    | NewestSettings,
    Field(discriminator="name"),
]  # fmt: skip
