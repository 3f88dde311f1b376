"""The register of slots: each one's settings, and the bookkeeping that goes with them."""

from collections.abc import Iterable
from typing import cast

from ennui import limits
from ennui.errors import InvalidError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Script

_WRITE, _READ = Script("write_slot"), Script("read_fields")
_DELETE = Script("write_slot", even_when_full=True)


async def names(link: Link) -> set[str]:
    async with link.client() as redis:
        return {cast(bytes, name).decode() for name in await redis.hkeys(keys.SLOTS)}


async def read(link: Link, wanted: Iterable[str]) -> list[bytes | None]:
    records: list[bytes | None] = await link.run(_READ((keys.SLOTS,), *wanted))
    return records


async def next_number(link: Link) -> int:
    async with link.client() as redis:
        return await redis.hincrby(keys.META, "last_slot", 1)


async def replace(link: Link, name: str, expected: bytes | None, record: bytes | None) -> bool:
    """False if the stored record is no longer the expected one."""
    script = _WRITE if record else _DELETE
    call = script((keys.META, keys.CHANGES, keys.SLOTS), name, expected or b"", record or b"", limits.SLOTS)
    outcome: bytes = await link.run(call)
    if outcome == b"full":
        raise InvalidError(f"the limit of {limits.SLOTS:,} slots is reached")
    return outcome == b"written"
