"""The text of a slot's common context values, by their hashes."""

from collections.abc import Collection, Mapping
from typing import TypeAlias, cast

import orjson

from ennui.store.keys import SlotKeys
from ennui.store.link import Link
from ennui.store.scripts import Script

Named: TypeAlias = tuple[str, str]  # a key and its value

MOST_NAMES = 512
_WRITE = Script("write_context_names")


class ContextNameStore:
    def __init__(self, link: Link, keys: SlotKeys) -> None:
        self._link, self._keys = link, keys

    async def read(self) -> dict[int, Named]:
        async with self._link.client() as redis:
            stored = cast(dict[bytes, bytes], await redis.hgetall(self._keys.context_names))
        return {int(value): tuple(orjson.loads(text)) for value, text in stored.items()}

    async def write(self, names: Mapping[int, Named], in_use: Collection[int]) -> None:
        """Names of values that are not `in_use` are dropped."""
        fields = [field for value, text in names.items() for field in (value, orjson.dumps(text))]
        keys = self._keys.state, self._keys.context_names
        await self._link.run(_WRITE(keys, MOST_NAMES, " ".join(map(str, in_use)), *fields))
