"""Viewers' memories, by keyed hash. They are best-effort: a failure here never fails a request."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from ennui.errors import UnavailableError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Argument, Script

_RECALL, _REMEMBER = Script("recall"), Script("remember")
_CLUSTER_SHARDS = 16
_GENERATION_SECONDS = 30 * 86_400
_ATTEMPTS = 8


class ViewerStore:
    def __init__(self, link: Link, most_viewers: int) -> None:
        self._link = link
        self._most_viewers = most_viewers

    async def recall(self, viewers: Collection[bytes], timeout_seconds: float) -> dict[bytes, bytes]:
        """Raises only if no shard answered."""
        shards = self._by_shard(viewers)
        calls = [_RECALL(keys.viewers(shard), *members) for shard, members in shards.items()]
        replies = await self._link.run_all(calls, timeout_seconds)
        if all(isinstance(reply, UnavailableError) for reply in replies):
            raise replies[0]
        memories = dict.fromkeys(viewers, b"")
        for members, reply in zip(shards.values(), replies, strict=True):
            if not isinstance(reply, UnavailableError):
                memories.update(zip(members, reply, strict=True))
        return memories

    async def update(
        self,
        changes: Mapping[bytes, tuple[bytes, bytes]],
        redo: Callable[[bytes, bytes], bytes],
        timeout_seconds: float,
    ) -> None:
        """Apply each viewer's (old, new). Where another writer came first, `redo(viewer, stored)` gives the new."""
        size = self._most_viewers // (2 * self._shards)
        for _ in range(_ATTEMPTS):
            if not changes:
                return
            calls = []
            for shard, members in self._by_shard(changes).items():
                fields: list[Argument] = [part for viewer in members for part in (viewer, *changes[viewer])]
                calls.append(_REMEMBER(keys.viewers(shard), size, _GENERATION_SECONDS, *fields))
            replies = await self._link.run_all(calls, timeout_seconds)
            conflicts = [pair for reply in replies if not isinstance(reply, UnavailableError) for pair in reply]
            changes = {viewer: (stored, new) for viewer, stored in conflicts if (new := redo(viewer, stored)) != stored}

    async def erase(self, viewer: bytes) -> None:
        async with self._link.client() as redis:
            for key in keys.viewers(viewer[0] % self._shards):
                await redis.hdel(key, viewer)

    @property
    def _shards(self) -> int:
        return min(_CLUSTER_SHARDS, self._most_viewers // 2) if self._link.clustered else 1

    def _by_shard(self, viewers: Iterable[bytes]) -> dict[int, list[bytes]]:
        count = self._shards
        shards = defaultdict(list)
        for viewer in viewers:
            shards[viewer[0] % count].append(viewer)
        return shards
