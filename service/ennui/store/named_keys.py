"""Named keys. Only their digests are stored, among the shared secrets, which every worker reads ten times a second."""

import secrets
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import cast

from ennui import limits
from ennui.contract.keys import ADMIN_NAME, NamedKey, Role
from ennui.errors import InvalidError, NotFoundError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Script

_PREFIX = "key:"
_DIGEST_BYTES = 32
_ADD = Script("add_key", KEY_PREFIX=_PREFIX, MOST_KEYS=limits.KEYS)


def digest_of(key: bytes) -> bytes:
    """Keys are long and random, so a slow hash would add nothing."""
    return sha256(key).digest()


def among(meta: Mapping[str, bytes]) -> dict[bytes, NamedKey]:
    """Each key's name and role, by its digest."""
    return {
        record[:_DIGEST_BYTES]: _named(field, record[_DIGEST_BYTES:])
        for field, record in meta.items()
        if field.startswith(_PREFIX)
    }


@lru_cache(maxsize=limits.KEYS)
def _named(field: str, role: bytes) -> NamedKey:
    return NamedKey(name=field.removeprefix(_PREFIX), role=cast(Role, role.decode()))


async def add(link: Link, wanted: NamedKey) -> str:
    if wanted.name == ADMIN_NAME:
        raise InvalidError(f"name: {ADMIN_NAME!r} stands for the admin key")
    key = secrets.token_hex(24)
    outcome = await link.run(_ADD((keys.META,), _PREFIX + wanted.name, digest_of(key.encode()) + wanted.role.encode()))
    if outcome == b"taken":
        raise InvalidError(f"name: there is already a key named {wanted.name!r}")
    if outcome == b"full":
        raise InvalidError(f"the limit of {limits.KEYS} keys is reached")
    return key


async def remove(link: Link, name: str) -> None:
    async with link.client() as redis:
        if not await redis.hdel(keys.META, _PREFIX + name):
            raise NotFoundError(f"name: there is no key named {name!r}")
