"""Admin routes for named keys and signing keys."""

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field

from ennui.api.access import NameInPath, TheCache, admin_router
from ennui.api.bodies import json_body, read_json, validated
from ennui.api.changes import TheAuthor
from ennui.contract.keys import IssuedKey, NamedKey, NamedKeys
from ennui.store import meta, named_keys

router = admin_router("keys")


class Rotation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revoke_older: bool = Field(default=False, description="After a leak: voids every token and link issued so far.")


class Rotated(BaseModel):
    key_id: int


@router.post("/keys", openapi_extra=json_body(NamedKey))
async def add_key(cache: TheCache, author: TheAuthor, request: Request) -> IssuedKey:
    """Makes a key. Only its digest is kept, so it cannot be shown again."""
    wanted = validated(NamedKey, await read_json(request))
    await cache.refresh()
    key = await named_keys.add(cache.link, wanted)
    await author.did("key.add", wanted.name, after={"role": wanted.role})
    return IssuedKey(key=key)


@router.get("/keys")
async def list_keys(cache: TheCache) -> NamedKeys:
    await cache.refresh()
    assert cache.secrets
    return NamedKeys(keys=sorted(cache.secrets.named_keys.values(), key=lambda key: key.name))


@router.delete("/keys/{name}", status_code=204)
async def delete_key(cache: TheCache, author: TheAuthor, name: NameInPath) -> None:
    """It stops working on every worker within a second."""
    await named_keys.remove(cache.link, name)
    await author.did("key.delete", name)
    await cache.refresh()


@router.post("/keys/rotate", openapi_extra=json_body(Rotation, required=False))
async def rotate_signing_key(cache: TheCache, author: TheAuthor, request: Request) -> Rotated:
    """Signs new tokens with a new key. Tokens in flight and links in sent email keep working."""
    rotation = validated(Rotation, await read_json(request))
    key_id = await meta.rotate_signing_key(cache.link, revoke_older=rotation.revoke_older)
    await cache.refresh()
    await author.did("signing-key.rotate", None, after=rotation.model_dump())
    return Rotated(key_id=key_id)
