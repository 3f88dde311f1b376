"""Viewers' memories and latest clicks, by keyed hash. A failure to keep a memory never fails a request."""

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from ennui import limits
from ennui.errors import UnavailableError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Argument, Call, Script

_RECALL, _REMEMBER = Script("recall"), Script("remember")
_CLICK = struct.Struct("<dB")  # its deadline, and the length of the impression that follows
_REMEMBER_CLICKS = Script("remember_clicks", CLICK_LAYOUT=_CLICK.format, MOST_CLICKS=limits.VIEWER_CLICKS)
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
        for _ in range(_ATTEMPTS):
            if not changes:
                return
            calls = []
            for shard, members in self._by_shard(changes).items():
                fields: list[Argument] = [part for viewer in members for part in (viewer, *changes[viewer])]
                calls.append(_REMEMBER(keys.viewers(shard), *self._generation, *fields))
            replies = await self._link.run_all(calls, timeout_seconds)
            conflicts = [pair for reply in replies if not isinstance(reply, UnavailableError) for pair in reply]
            changes = {viewer: (stored, new) for viewer, stored in conflicts if (new := redo(viewer, stored)) != stored}

    def click_calls(self, clicks: Mapping[bytes, list[tuple[float, bytes]]]) -> list[Call]:
        """Takes each viewer's clicks, as a deadline and an impression."""
        calls = []
        for shard, members in self._by_shard(clicks).items():
            fields = [
                part
                for viewer in members
                for deadline, impression in clicks[viewer]
                for part in (viewer, _CLICK.pack(deadline, len(impression)) + impression)
            ]
            calls.append(_REMEMBER_CLICKS((*keys.clicks(shard), *keys.viewers(shard)), *self._generation, *fields))
        return calls

    async def clicks(self, viewers: Collection[bytes]) -> dict[bytes, list[bytes]]:
        """The impressions that each has clicked, in the order of the clicks. Some may have expired."""
        shards = self._by_shard(viewers)
        found: dict[bytes, list[bytes]] = {}
        calls = [_RECALL(keys.clicks(shard), *members) for shard, members in shards.items()]
        for members, reply in zip(shards.values(), await self._link.run_all(calls) if calls else (), strict=True):
            if isinstance(reply, UnavailableError):
                raise reply
            found |= {viewer: list(_impressions(stored)) for viewer, stored in zip(members, reply, strict=True)}
        return found

    async def erase(self, viewer: bytes) -> None:
        async with self._link.client() as redis:
            shard = viewer[0] % self._shards
            for key in (*keys.viewers(shard), *keys.clicks(shard)):
                await redis.hdel(key, viewer)

    @property
    def _generation(self) -> tuple[int, int]:
        """The most viewers in one, and its most seconds."""
        return self._most_viewers // (2 * self._shards), _GENERATION_SECONDS

    @property
    def _shards(self) -> int:
        return min(_CLUSTER_SHARDS, self._most_viewers // 2) if self._link.clustered else 1

    def _by_shard(self, viewers: Iterable[bytes]) -> dict[int, list[bytes]]:
        count = self._shards
        shards = defaultdict(list)
        for viewer in viewers:
            shards[viewer[0] % count].append(viewer)
        return shards


def _impressions(clicks: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(clicks):
        start = end + _CLICK.size
        end = start + _CLICK.unpack_from(clicks, end)[1]
        yield clicks[start:end]
