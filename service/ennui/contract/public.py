"""What the public routes take and give."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ennui import limits
from ennui.contract.items import ItemId, Tag

Decision: TypeAlias = Literal["fresh", "kept", "returned", "pinned", "fallback"]
Status: TypeAlias = Literal["recorded", "duplicate", "late", "ignored", "invalid"]

Viewer = Annotated[str, StringConstraints(max_length=limits.VIEWER_LENGTH)]
ItemIds = Annotated[tuple[ItemId, ...], Field(max_length=limits.FILTER_IDS)]


class Ask(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    slot: str = Field(default="default", max_length=limits.NAME_LENGTH)
    viewer: Viewer | None = Field(default=None, description="An opaque id. Only a keyed hash of it is stored.")
    count: int = Field(default=1, ge=1, le=limits.COUNT)
    segment: str | None = Field(default=None, max_length=limits.TAG_LENGTH)
    tags: tuple[Tag, ...] = Field(default=(), max_length=limits.FILTER_TAGS, description="An item needs them all.")
    exclude: ItemIds = ()
    candidates: ItemIds | None = Field(default=None, description="Choose only among these.")


class Served(BaseModel):
    id: str
    impression: str | None = Field(description="The token for /feedback; null in a degraded answer.")
    decision: Decision
    data: dict[str, Any]


class Answer(BaseModel):
    slot: str
    variant: str | None
    segment: str | None
    degraded: bool
    items: list[Served]


class Feedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    impression: str
    reward: float = Field(default=1, allow_inf_nan=False, strict=True)
    event: Literal["reward", "view"] = "reward"


class Receipt(BaseModel):
    status: Status
    reason: str | None = Field(default=None, description="Why an element of a list is invalid.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
