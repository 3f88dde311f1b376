"""Admin routes that change slots."""

from collections.abc import Callable
from functools import partial

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict

from ennui.api.access import NameInPath, TheCache, admin_router, refusal
from ennui.api.bodies import json_body, read_json, validated
from ennui.api.changes import Author, TheAuthor
from ennui.api.patches import IfMatch, patch_body, patched_settings, read_patch
from ennui.api.problems import described
from ennui.api.reports import slot_report
from ennui.contract.items import ItemId
from ennui.contract.names import Name
from ennui.contract.reports import SlotReport
from ennui.contract.slots import STEERING, SlotSettings
from ennui.errors import InvalidError
from ennui.reports.slots import totals
from ennui.serving import editing
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot

router, steering = admin_router("slots"), admin_router("slots", "editor")


class ItemChoice(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: ItemId


class VariantChoice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    variant: Name


@steering.put("/slots/{name}", openapi_extra=json_body(SlotSettings, required=False), responses=described(412))
async def put_slot(
    cache: TheCache, author: TheAuthor, name: NameInPath, check: IfMatch, request: Request, response: Response
) -> SlotReport:
    """Creates a slot or replaces its settings, but keeps `pinned` and `boosts` if they are left out.

    A new policy or variant starts from what the slot has seen.
    """
    settings = validated(SlotSettings, await read_json(request))

    def replace(stored: SlotSettings) -> SlotSettings:
        return settings.model_copy(
            update={each: getattr(stored, each) for each in STEERING - settings.model_fields_set}
        )

    await cache.refresh()
    if is_new := name not in cache.slots:
        if author.key.role != "admin":
            raise refusal(author.key, "make a slot")
        if name != name.strip():
            raise InvalidError("name: it must not be blank, or start or end with a space")
    return await slot_report(cache, await _change(cache, author, name, replace, check, is_new=is_new), response)


@steering.patch("/slots/{name}", openapi_extra=patch_body(SlotSettings), responses=described(412))
async def patch_slot(
    cache: TheCache, author: TheAuthor, name: NameInPath, check: IfMatch, request: Request, response: Response
) -> SlotReport:
    """Changes only the settings that it names. An editor may change `pinned` and `boosts`."""
    change = partial(patched_settings, patch=await read_patch(request, SlotSettings))
    return await slot_report(cache, await _change(cache, author, name, change, check, is_new=False), response)


@router.delete("/slots/{name}", status_code=204, responses=described(412))
async def delete_slot(cache: TheCache, author: TheAuthor, name: NameInPath, check: IfMatch) -> None:
    """Removes a slot with its histories, events and experiments."""
    settings = await editing.delete(cache, name, check)
    await author.did("slot.delete", name, before=settings.model_dump(mode="json", exclude_defaults=True))


@steering.post("/slots/{name}/retire", openapi_extra=json_body(ItemChoice))
async def retire(cache: TheCache, author: TheAuthor, name: NameInPath, request: Request) -> SlotReport:
    """Keeps an item out of this slot until it is revived."""
    choice = validated(ItemChoice, await read_json(request))
    slot = await editing.retire(cache, name, choice.id)
    await author.did("item.retire", choice.id, after={"slot": name})
    return await totals(cache, slot)


@steering.post("/slots/{name}/revive", openapi_extra=json_body(ItemChoice))
async def revive(cache: TheCache, author: TheAuthor, name: NameInPath, request: Request) -> SlotReport:
    """Gives an item another try, whoever retired it."""
    choice = validated(ItemChoice, await read_json(request))
    slot = await editing.revive(cache, name, choice.id)
    await author.did("item.revive", choice.id, after={"slot": name})
    return await totals(cache, slot)


@router.post("/slots/{name}/promote", openapi_extra=json_body(VariantChoice), responses=described(412))
async def promote(cache: TheCache, author: TheAuthor, name: NameInPath, check: IfMatch, request: Request) -> SlotReport:
    """Ends the experiment and gives one variant all the traffic. It starts from all that the slot has seen."""
    choice = validated(VariantChoice, await read_json(request))
    slot = await editing.promote(cache, name, choice.variant, check)
    await author.did("slot.promote", name, after={"variant": choice.variant})
    return await totals(cache, slot)


async def _change(
    cache: CatalogueCache,
    author: Author,
    name: str,
    change: Callable[[SlotSettings], SlotSettings],
    check: editing.Precondition,
    *,
    is_new: bool,
) -> Slot:
    before, after = {}, {}

    def allowed(stored: SlotSettings) -> SlotSettings:
        settings = change(stored)
        others = [field for field, value in settings if field not in STEERING and value != getattr(stored, field)]
        if others and author.key.role != "admin":
            raise refusal(author.key, f"change {others[0]}")
        before.update(stored.model_dump(mode="json"))
        after.update(settings.model_dump(mode="json"))
        return settings

    slot = await editing.change_settings(cache, name, allowed, check, create=is_new)
    if is_new:
        await author.did(
            "slot.add", name, after={field: value for field, value in after.items() if value != before[field]}
        )
    else:
        await author.changed("slot.edit", name, before, after)
    return slot
