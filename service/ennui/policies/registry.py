"""The policies that a slot can name."""

from typing import Annotated, TypeAlias

from pydantic import Field

from ennui.policies.fixed import FixedSettings
from ennui.policies.random import RandomSettings

# To serve a new policy, add its settings here.
AnyPolicy: TypeAlias = Annotated[
    RandomSettings
    | FixedSettings,
    Field(discriminator="name"),
]  # fmt: skip
