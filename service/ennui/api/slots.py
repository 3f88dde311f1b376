"""Admin routes that change slots."""

from functools import partial

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict

from ennui.api.access import NameInPath, TheCache, admin_router
from ennui.api.bodies import json_body, read_json, validated
from ennui.api.patches import IfMatch, patch_body, patched_settings, read_patch
from ennui.api.problems import described
from ennui.api.reports import slot_report
from ennui.contract.items import ItemId
from ennui.contract.names import Name
from ennui.contract.reports import SlotReport
from ennui.contract.slots import SlotSettings
from ennui.reports.slots import totals
from ennui.serving import editing

router = admin_router("slots")


class ItemChoice(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: ItemId


class VariantChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    variant: Name


@router.put("/slots/{name}", openapi_extra=json_body(SlotSettings, required=False), responses=described(412))
async def put_slot(
    cache: TheCache, name: NameInPath, check: IfMatch, request: Request, response: Response
) -> SlotReport:
    """Creates a slot or replaces its settings, but keeps `pinned` if that is left out.

    A new policy or variant starts from what the slot has seen.
    """
    settings = validated(SlotSettings, await read_json(request))

    def replace(stored: SlotSettings) -> SlotSettings:
        return (
            settings if "pinned" in settings.model_fields_set else settings.model_copy(update={"pinned": stored.pinned})
        )

    return await slot_report(cache, await editing.change_settings(cache, name, replace, check, create=True), response)


@router.patch("/slots/{name}", openapi_extra=patch_body(SlotSettings), responses=described(412))
async def patch_slot(
    cache: TheCache, name: NameInPath, check: IfMatch, request: Request, response: Response
) -> SlotReport:
    """Changes only the settings that it names."""
    change = partial(patched_settings, patch=await read_patch(request, SlotSettings))
    return await slot_report(cache, await editing.change_settings(cache, name, change, check, create=False), response)


@router.delete("/slots/{name}", status_code=204, responses=described(412))
async def delete_slot(cache: TheCache, name: NameInPath, check: IfMatch) -> None:
    """Removes a slot with its histories, events and experiments."""
    await editing.delete(cache, name, check)


@router.post("/slots/{name}/retire", openapi_extra=json_body(ItemChoice))
async def retire(cache: TheCache, name: NameInPath, request: Request) -> SlotReport:
    """Keeps an item out of this slot until it is revived."""
    choice = validated(ItemChoice, await read_json(request))
    return await totals(cache, await editing.retire(cache, name, choice.id))


@router.post("/slots/{name}/revive", openapi_extra=json_body(ItemChoice))
async def revive(cache: TheCache, name: NameInPath, request: Request) -> SlotReport:
    """Gives an item another try, whoever retired it."""
    choice = validated(ItemChoice, await read_json(request))
    return await totals(cache, await editing.revive(cache, name, choice.id))


@router.post("/slots/{name}/promote", openapi_extra=json_body(VariantChoice), responses=described(412))
async def promote(cache: TheCache, name: NameInPath, check: IfMatch, request: Request) -> SlotReport:
    """Ends the experiment and gives one variant all the traffic. It starts from all that the slot has seen."""
    choice = validated(VariantChoice, await read_json(request))
    return await totals(cache, await editing.promote(cache, name, choice.variant, check))
