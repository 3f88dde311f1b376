"""What all instances share: the format version, the secrets, and word of what has changed."""

import secrets
from dataclasses import dataclass, field

import numpy as np

from ennui.contract.keys import NamedKey
from ennui.errors import EnnuiError
from ennui.store import keys, named_keys
from ennui.store.link import Link
from ennui.store.scripts import Script

_FOUND, _POLL = Script("found"), Script("poll")
MIGRATING = "migrating:"
_SIGNING = "signing:"
_CHANGES_PER_POLL = 64


class NewerFormatError(EnnuiError):
    status = 503


@dataclass(frozen=True)
class Secrets:
    admin_key: str = field(repr=False)
    viewer_key: bytes = field(repr=False)
    signing_keys: dict[int, bytes] = field(repr=False)
    named_keys: dict[bytes, NamedKey] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Poll:
    now: float
    migrated_to: int  # the last format whose migration has finished
    secrets: Secrets
    head: bytes
    reached: bytes | None  # None: the changes since the given position are not known, so read everything
    items: list[int]
    slots: set[str]


async def poll(link: Link, log_position: bytes) -> Poll:
    call = _POLL((keys.META, keys.CHANGES), log_position, _CHANGES_PER_POLL)
    microseconds, fields, reached, changes = await link.run(call)
    if b"format" not in fields[::2]:  # a write that raced with a flush may have left other fields
        await _found(link)
        return await poll(link, log_position)
    meta = {name.decode(): value for name, value in zip(fields[::2], fields[1::2], strict=True)}
    stored_format = int(meta["format"])
    if stored_format > keys.FORMAT_VERSION:
        raise NewerFormatError(
            f"Redis holds data in format version {stored_format}, and this release reads up to version "
            f"{keys.FORMAT_VERSION}. Upgrade Ennui."
        )
    signing_keys = {int(name.removeprefix(_SIGNING)): key for name, key in meta.items() if name.startswith(_SIGNING)}
    numbers = b"".join(change[1:] for change in changes if change[:1] == b"i")
    return Poll(
        now=microseconds / 1e6,
        migrated_to=stored_format - (f"{MIGRATING}{stored_format}" in meta),
        secrets=Secrets(meta["admin_key"].decode(), meta["viewer_key"], signing_keys, named_keys.among(meta)),
        head=meta["head"],
        reached=reached,
        items=np.frombuffer(numbers, "<i4").tolist(),
        slots={change[1:].decode() for change in changes if change[:1] == b"s"},
    )


async def read_secrets(link: Link) -> Secrets:
    return (await poll(link, b"0-0")).secrets


async def rotate_signing_key(link: Link, *, revoke_older: bool) -> int:
    older = (await read_secrets(link)).signing_keys
    key_id = max(older) + 1
    async with link.client() as redis:
        await redis.hsetnx(keys.META, f"{_SIGNING}{key_id}", secrets.token_bytes(32))
        if revoke_older:
            await redis.hdel(keys.META, *(f"{_SIGNING}{old_id}" for old_id in older))
    return key_id


async def rotate_admin_key(link: Link) -> None:
    await read_secrets(link)
    async with link.client() as redis:
        await redis.hset(keys.META, "admin_key", _new_admin_key())


def _new_admin_key() -> str:
    return secrets.token_hex(24)


async def _found(link: Link) -> None:
    fields: dict[str, bytes | str | int] = {
        "format": keys.FORMAT_VERSION,
        "admin_key": _new_admin_key(),
        "viewer_key": secrets.token_bytes(32),
        f"{_SIGNING}1": secrets.token_bytes(32),
    }
    await link.run(_FOUND((keys.META, keys.CHANGES), *(part for pair in fields.items() for part in pair)))
