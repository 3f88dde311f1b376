"""Admin routes that change slots."""

from fastapi import Request
from pydantic import BaseModel, ConfigDict

from ennui.api.access import SlotName, TheMirror, admin_router
from ennui.api.bodies import json_body, read_json, validated
from ennui.contract.items import ItemId
from ennui.contract.reports import SlotReport
from ennui.contract.slots import Name, SlotSettings
from ennui.reports.slots import totals
from ennui.serving import editing

router = admin_router("slots")


class ItemChoice(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: ItemId


class VariantChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    variant: Name


@router.put("/slots/{name}", openapi_extra=json_body(SlotSettings, required=False))
async def put_slot(mirror: TheMirror, name: SlotName, request: Request) -> SlotReport:
    """Creates a slot or replaces its settings. A policy that stays keeps what it has learned."""
    settings = validated(SlotSettings, await read_json(request))
    return await totals(mirror, await editing.put_settings(mirror, name, settings))


@router.delete("/slots/{name}", status_code=204)
async def delete_slot(mirror: TheMirror, name: SlotName) -> None:
    """Removes a slot with its histories, events and experiments."""
    await editing.delete(mirror, name)


@router.post("/slots/{name}/retire", openapi_extra=json_body(ItemChoice))
async def retire(mirror: TheMirror, name: SlotName, request: Request) -> SlotReport:
    """Keeps an item out of this slot until it is revived."""
    choice = validated(ItemChoice, await read_json(request))
    return await totals(mirror, await editing.retire(mirror, name, choice.id))


@router.post("/slots/{name}/revive", openapi_extra=json_body(ItemChoice))
async def revive(mirror: TheMirror, name: SlotName, request: Request) -> SlotReport:
    """Gives an item another try, whoever retired it."""
    choice = validated(ItemChoice, await read_json(request))
    return await totals(mirror, await editing.revive(mirror, name, choice.id))


@router.post("/slots/{name}/promote", openapi_extra=json_body(VariantChoice))
async def promote(mirror: TheMirror, name: SlotName, request: Request) -> SlotReport:
    """Ends the experiment and gives one variant, with what it has learned, all the traffic."""
    choice = validated(VariantChoice, await read_json(request))
    return await totals(mirror, await editing.promote(mirror, name, choice.variant))
