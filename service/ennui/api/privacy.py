"""Admin routes for viewers' data and signing keys."""

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from ennui.api.access import TheCache, TheWorker, admin_router
from ennui.api.bodies import json_body, read_json, validated
from ennui.contract.public import Viewer
from ennui.store import meta

router = admin_router("operations")


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    viewer: Viewer


class Rotation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revoke_older: bool = Field(default=False, description="After a leak: voids every token and link issued so far.")


class Rotated(BaseModel):
    key_id: int


@router.post("/viewers/erase", status_code=204, openapi_extra=json_body(Erasure))
async def erase_viewer(worker: TheWorker, request: Request) -> None:
    """Forgets what a viewer was shown and clicked, in every slot. The id is in the body to keep it out of logs."""
    viewer = validated(Erasure, await read_json(request)).viewer
    await worker.cache.refresh()
    assert worker.cache.keyring
    await worker.viewers.erase(worker.cache.keyring.hash_viewer(viewer))


@router.post("/keys/rotate", openapi_extra=json_body(Rotation, required=False))
async def rotate_signing_key(cache: TheCache, request: Request) -> Rotated:
    """Signs new tokens with a new key. Tokens in flight and links in sent email keep working."""
    rotation = validated(Rotation, await read_json(request))
    key_id = await meta.rotate_signing_key(cache.link, revoke_older=rotation.revoke_older)
    await cache.refresh()
    return Rotated(key_id=key_id)
