"""A slot's settings."""

import math
from typing import Annotated, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator, model_validator

from ennui import limits
from ennui.contract.items import SHOWN_FIELDS, ItemId, Tag, unless_null
from ennui.contract.names import EventName, Name
from ennui.policies.auto import AutoSettings
from ennui.policies.registry import AnyPolicy

Reward = Annotated[float, Field(ge=-limits.REWARD_MAGNITUDE, le=limits.REWARD_MAGNITUDE)]
STEERING = frozenset({"pinned", "boosts"})  # what editors set, and a `PUT` keeps unless it names them

Position = Annotated[int, Field(ge=1, le=limits.COUNT)]


class Variant(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: Name
    weight: float = Field(default=1, ge=0)
    policy: AnyPolicy = AutoSettings()


class Pin(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: ItemId
    until: AwareDatetime | None = None


class Boost(BaseModel):
    """It changes what is shown, and never what is learned."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    item: ItemId | None = unless_null("Its id.")
    tag: Tag | None = unless_null("In place of an item.")
    factor: float = Field(ge=0, le=limits.BOOST_FACTOR, description="What the item's promise is multiplied by.")
    until: AwareDatetime | None = unless_null("When it ends by itself.")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.item is None) == (self.tag is None):
            raise ValueError("give either an item or a tag")
        return self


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
    pinned: dict[Position, ItemId | Pin] = Field(default={}, description="Items by position; the first is 1.")
    boosts: list[Boost] = Field(default=[], max_length=limits.BOOSTS)
    max_per_tag: dict[Tag, Position] = Field(
        default={},
        max_length=limits.ITEM_TAGS,
        description="The most items with a tag in one answer. `*` is every tag but the slot's and the request's own.",
    )
    fallback: list[ItemId] = Field(default=[], max_length=limits.FILTER_IDS, description="Shown while Redis is out.")
    variants: list[Variant] = Field(default=[], max_length=limits.VARIANTS, description="The first is the control.")
    events_kept: int = Field(
        default=100_000, ge=0, le=10_000_000, description="Latest records of the log, whose events can be exported."
    )

    @property
    def pinned_ids(self) -> dict[int, str]:
        return {position: pin if isinstance(pin, str) else pin.id for position, pin in self.pinned.items()}

    @property
    def next_end(self) -> float:
        """Of any pin or boost, in Unix seconds."""
        return min(map(_end_of, [*self.pinned.values(), *self.boosts]), default=math.inf)

    def without_ended(self, now: float) -> Self:
        if now < self.next_end:
            return self
        pinned = {position: pin for position, pin in self.pinned.items() if now < _end_of(pin)}
        return self.model_copy(
            update={"pinned": pinned, "boosts": [each for each in self.boosts if now < _end_of(each)]}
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
        if len(set(self.pinned_ids.values())) < len(self.pinned):
            raise ValueError("pinned: an item can hold only one position")
        return self


def _end_of(steering: str | Pin | Boost) -> float:
    return math.inf if isinstance(steering, str) or steering.until is None else steering.until.timestamp()
