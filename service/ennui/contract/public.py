"""What the public routes take and give."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ennui import limits
from ennui.contract.items import ItemId, Tag, unless_null
from ennui.contract.names import RESERVED_EVENTS, Name

Decision: TypeAlias = Literal["fresh", "kept", "returned", "pinned", "baseline", "fallback"]
Status: TypeAlias = Literal["recorded", "duplicate", "late", "unmatched", "ignored", "invalid"]

Viewer = Annotated[str, StringConstraints(max_length=limits.VIEWER_LENGTH)]
ItemIds = Annotated[tuple[ItemId, ...], Field(max_length=limits.FILTER_IDS)]
EventId = Annotated[str, StringConstraints(min_length=1, max_length=limits.EVENT_ID_LENGTH)]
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
    any_tags: tuple[Tag, ...] = Field(default=(), max_length=limits.FILTER_TAGS, description="An item needs one.")
    exclude_tags: tuple[Tag, ...] = Field(default=(), max_length=limits.FILTER_TAGS, description="It may have none.")
    exclude: ItemIds = ()
    shown: ItemIds = Field(default=(), description="Already on the page. As `exclude`, but the `baseline` keeps them.")
    candidates: ItemIds | None = Field(default=None, description="Choose only among these.")
    baseline: ItemIds = Field(default=(), description="What you would have shown without Ennui, in order.")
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
    version: str | None = Field(default=None, description="Only for an item with versions. Null is the original.")


class Answer(BaseModel):
    slot: str
    variant: str | None
    segment: str | None
    degraded: bool
    items: list[Served]
    missing: list[str] = Field(
        default=[],
        description="Where the `baseline` was served, its ids that the catalogue lacks. "
        "Absent if there are none, unless the `baseline` policy found nothing to show.",
    )


class Feedback(BaseModel):
    """A click, a reward, a view, or a named event. With a `value` or an `id`, or with no token, it needs a key."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    impression: str | None = Field(default=None, description="The served item's token.")
    reward: float = Field(default=1, strict=True, description="If given and not 0, it replaces a bare click.")
    event: Name = Field(default="reward", description="`view`, or a name of your own such as `purchase`.")
    value: float | None = Field(
        default=None, ge=0, le=limits.REWARD_MAGNITUDE, strict=True, description="Of a named event; 1 unless given."
    )
    id: EventId | None = Field(
        default=None, description="It counts once for this. Another `value` corrects it, and 0 refunds it for good."
    )
    viewer: Viewer | None = Field(default=None, description="With `item`, in place of a token: their latest click.")
    item: ItemId | None = None

    @property
    def is_named(self) -> bool:
        return self.event not in ("reward", "view")

    @property
    def needs_key(self) -> bool:
        return self.value is not None or self.id is not None or self.impression is None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.is_named:
            if self.event in RESERVED_EVENTS:
                raise ValueError(f"event: {self.event!r} is the name of one of Ennui's own events")
            if self.reward != 1:
                raise ValueError("reward: a named event has a `value` in its place")
            if self.impression is None and self.id is None and not (self.viewer and self.item):
                raise ValueError("impression: give the token, or else both `viewer` and `item`")
        elif self.value is not None or self.id is not None or (self.viewer and self.impression is None):
            raise ValueError("event: a `value`, an `id` or a `viewer` needs a named event, such as `purchase`")
        elif self.impression is None:
            raise ValueError("impression: Field required")
        return self


class Receipt(BaseModel):
    status: Status
    reason: str | None = Field(default=None, description="Why an element of a list is invalid.")


class Problem(BaseModel):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    columns: list[str] | None = unless_null("Of an uploaded file that was refused, where they could be read.")
