"""A slot's settings."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ennui import limits
from ennui.contract.items import SHOWN_FIELDS, ItemId, Tag
from ennui.contract.names import EventName, Name
from ennui.policies.auto import AutoSettings
from ennui.policies.registry import AnyPolicy

Reward = Annotated[float, Field(ge=-limits.REWARD_MAGNITUDE, le=limits.REWARD_MAGNITUDE)]
Position = Annotated[int, Field(ge=1, le=limits.COUNT)]


class Variant(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: Name
    weight: float = Field(default=1, ge=0)
    policy: AnyPolicy = AutoSettings()


class SlotSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    policy: AnyPolicy = Field(default=AutoSettings(), description="Not used while there are variants.")
    goal: EventName | None = Field(default=None, description="The event whose value is maximised. Null: the reward.")
    tags: list[Tag] = Field(default=[], max_length=limits.FILTER_TAGS, description="An item needs them all.")
    fields: list[Tag] = Field(
        default=list(SHOWN_FIELDS), max_length=limits.ITEM_TAGS, description="The item data that is public."
    )
    wait: float = Field(default=86_400, gt=0, le=limits.WAIT_SECONDS, description="Seconds until feedback is late.")
    reward_range: tuple[Reward, Reward] | None = Field(default=(0, 1), description="Null is unbounded.")
    confirm_views: bool = Field(default=False, description="Count only impressions that are confirmed as seen.")
    frequency_cap: int | None = Field(
        default=None, ge=1, le=limits.FREQUENCY_CAP, description="The most times that one viewer is shown an item."
    )
    segments: list[Name] = Field(default=[], max_length=limits.SEGMENTS, description="Audiences that learn apart.")
    pinned: dict[Position, ItemId] = Field(default={}, description="Items by position; the first is 1.")
    fallback: list[ItemId] = Field(default=[], max_length=limits.FILTER_IDS, description="Shown while Redis is out.")
    variants: list[Variant] = Field(default=[], max_length=limits.VARIANTS, description="The first is the control.")
    events_kept: int = Field(
        default=100_000, ge=0, le=10_000_000, description="Latest records of the log, whose events can be exported."
    )

    @field_validator("reward_range")
    @classmethod
    def _rises(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError("the lower bound must be below the upper")
        return bounds

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if len({variant.name for variant in self.variants}) < len(self.variants):
            raise ValueError("variants: each needs a name of its own")
        if self.variants and not any(variant.weight for variant in self.variants):
            raise ValueError("variants: at least one weight must be above 0")
        if len(set(self.pinned.values())) < len(self.pinned):
            raise ValueError("pinned: an item can hold only one position")
        return self
