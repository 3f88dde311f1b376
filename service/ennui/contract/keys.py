"""Named keys, which let a system do its own job without holding the admin key."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from ennui.contract.names import Name

Role: TypeAlias = Literal["server", "admin"]


class NamedKey(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    role: Role = Field(description="`server` may report events with values and erase a viewer. `admin` may do all.")


class IssuedKey(BaseModel):
    key: str = Field(description="It is told only this once.")


class NamedKeys(BaseModel):
    keys: list[NamedKey]
