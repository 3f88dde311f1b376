"""What the public routes take and give."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from ennui import limits
from ennui.contract.items import ItemId, Tag

Decision: TypeAlias = Literal["fresh", "kept", "returned", "pinned", "fallback"]
Status: TypeAlias = Literal["recorded", "duplicate", "late", "ignored", "invalid"]

Viewer = Annotated[str, StringConstraints(max_length=limits.VIEWER_LENGTH)]
ItemIds = Annotated[tuple[ItemId, ...], Field(max_length=limits.FILTER_IDS)]
ContextKey = Annotated[str, StringConstraints(min_length=1, max_length=limits.CONTEXT_KEY_LENGTH)]
ContextValue = Annotated[str, StringConstraints(max_length=limits.CONTEXT_VALUE_LENGTH)]


def _spelled_out(context: Any) -> Any:
    """Booleans become their words, and a key with no value is dropped. Pydantic turns numbers into text."""
    if not isinstance(context, dict):
        return context
    return {
        key: "true" if value is True else "false" if value is False else value
        for key, value in context.items()
        if value is not None and value != ""
    }


Context = Annotated[
    dict[ContextKey, ContextValue],
    Field(max_length=limits.CONTEXT_KEYS),
    BeforeValidator(_spelled_out, json_schema_input_type=dict[ContextKey, ContextValue | float | bool | None]),
]


class FlatAsk(BaseModel):
    """What a query can hold under its own names."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    slot: str = Field(default="default", max_length=limits.NAME_LENGTH)
    viewer: Viewer | None = Field(default=None, description="An opaque id. Only a keyed hash of it is stored.")
    count: int = Field(default=1, ge=1, le=limits.COUNT)
    segment: str | None = Field(default=None, max_length=limits.TAG_LENGTH)
    tags: tuple[Tag, ...] = Field(default=(), max_length=limits.FILTER_TAGS, description="An item needs them all.")
    exclude: ItemIds = ()
    candidates: ItemIds | None = Field(default=None, description="Choose only among these.")
    about: str | None = Field(
        default=None, max_length=limits.ID_LENGTH, description="The item whose page this is. It is never offered."
    )


class Ask(FlatAsk):
    context: Context | None = Field(
        default=None,
        description=f"Up to {limits.CONTEXT_KEYS} keys about the request, such as `device`. None needs declaring.",
    )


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
