"""What `PATCH` makes of an item or of a slot's settings (RFC 7396), and `If-Match` (RFC 9110)."""

from typing import Annotated, Any

from fastapi import Depends, Header, Request
from pydantic import BaseModel

from ennui.api.bodies import json_body, read_json, validated
from ennui.contract.items import Item
from ennui.contract.slots import SlotSettings
from ennui.errors import ChangedError, InvalidError
from ennui.serving.editing import Precondition

Patch = dict[str, Any]


async def _precondition(
    if_match: Annotated[str | None, Header(description="The `ETag` that was read. If that is old, 412.")] = None,
) -> Precondition:
    def check(etag: str | None) -> None:
        if if_match is not None and (etag is None or {"*", etag}.isdisjoint(map(str.strip, if_match.split(",")))):
            raise ChangedError("If-Match: it has changed since that ETag was read; read it again")

    return check


IfMatch = Annotated[Precondition, Depends(_precondition)]


async def read_patch(request: Request, model: type[BaseModel]) -> Patch:
    patch = await read_json(request)
    if not isinstance(patch, dict):
        raise InvalidError("body: must be an object with the fields to change")
    if unknown := patch.keys() - model.model_fields.keys():
        raise InvalidError(f"{min(unknown)[:80]}: there is no such field")
    return patch


def patch_body(model: type[BaseModel]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    fields = {name: {"description": field.description or ""} for name, field in model.model_fields.items()}
    described = json_body(Patch)
    described["requestBody"]["content"]["application/json"]["schema"] |= {
        "description": f"Fields of {model.__name__}. Objects are merged, and null removes.",
        "properties": fields,
        "additionalProperties": False,
    }
    return described


def patched_item(item: Item, patch: Patch) -> Item:
    changed = validated(Item, _merged(item.model_dump(), patch))
    if changed.id != item.id:
        raise InvalidError("id: it cannot be changed")
    return changed


def patched_settings(settings: SlotSettings, patch: Patch) -> SlotSettings:
    stored, policy = settings.model_dump(mode="json"), patch.get("policy")
    if isinstance(policy, dict) and policy.get("name", settings.policy.name) != settings.policy.name:
        del stored["policy"]  # another policy has other parameters
    merged = _merged(stored, patch)
    merged.setdefault("reward_range", None)  # here null is a value, and not the default
    return validated(SlotSettings, merged)


def _merged(target: object, patch: Patch) -> Patch:
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merged(merged.get(name), value) if isinstance(value, dict) else value
    return merged
