"""Named keys, which let a job be done without holding the admin key, and what each has changed."""

from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from ennui.contract.names import Name

Role: TypeAlias = Literal["server", "reader", "editor", "admin"]
READERS: tuple[Role, ...] = ("reader", "editor")
BATCH_HEADER = "X-Ennui-Batch"  # calls that share its value make one entry in the record of changes
ADMIN_NAME = "admin"  # of the admin key, in the record of changes


class NamedKey(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    role: Role = Field(
        description="`server` reports events and erases viewers; `reader` reads; `editor` also edits and steers items."
    )


class IssuedKey(BaseModel):
    key: str = Field(description="It is told only this once.")


class NamedKeys(BaseModel):
    keys: list[NamedKey]


class ChangeRecord(BaseModel):
    at: float
    key: str = Field(description="Its name.")
    action: str = Field(description="Such as `item.edit`, `slot.edit`, `item.retire` or `items.import`.")
    target: str | None = Field(description="An item's id, a slot's or a key's name, or an import's source.")
    before: dict[str, Any] | None = Field(description="The fields that changed. Null if there was nothing.")
    after: dict[str, Any] | None = Field(
        description="For many items at once, how many were added, changed and removed."
    )


class ChangePage(BaseModel):
    changes: list[ChangeRecord] = Field(description="Newest first.")
    next: str | None
