"""The ids that a slot's requests lately gave as their `baseline`, and that the catalogue lacked."""

from collections.abc import Iterable
from typing import cast

from ennui.store.keys import SlotKeys
from ennui.store.link import Link
from ennui.store.scripts import Script

MOST_IDS = 10
_SECONDS_KEPT = 3600
_NOTE = Script("note_missing", MOST_IDS=MOST_IDS, SECONDS_KEPT=_SECONDS_KEPT)


async def note(link: Link, keys: SlotKeys, ids: Iterable[str], now: float) -> None:
    await link.run(_NOTE((keys.missing_ids,), now, *ids))


async def read(link: Link, keys: SlotKeys, now: float) -> list[str]:
    async with link.client() as redis:
        found = await redis.zrangebyscore(keys.missing_ids, now - _SECONDS_KEPT, "+inf")
    return [item_id.decode() for item_id in cast(list[bytes], found)]
