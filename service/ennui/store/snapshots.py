"""A slot's histories as of one position in its log. They travel in parts, so that no single command holds Redis up."""

import io
import secrets
from typing import Any

import numpy as np

from ennui.policies.base import Snapshot
from ennui.store.keys import FORMAT_VERSION, SlotKeys
from ennui.store.link import Link
from ennui.store.migrations import upgraded
from ennui.store.scripts import Script

_READ, _CLAIM, _WRITE = Script("read_snapshot"), Script("claim_snapshot"), Script("write_snapshot")
_PART_BYTES = 256 * 1024


class Snapshots:
    def __init__(self, link: Link, keys: SlotKeys) -> None:
        self._link = link
        self._keys = keys
        self._owner = secrets.token_hex(8)

    async def read(self) -> tuple[bytes | None, bytes]:
        """The position, which is None if the slot has no log, and the snapshot, which is empty until one is written."""
        log_position: bytes | None = None
        parts: list[bytes] = []
        while True:
            stored_log_position, count, part = await self._link.run(
                _READ((self._keys.state, self._keys.snapshot), len(parts))
            )
            if parts and stored_log_position != log_position:
                parts = []
                continue
            log_position = stored_log_position
            parts.append(part if count else b"")
            if len(parts) >= count:
                return log_position, b"".join(parts)

    async def claim(self, log_position: bytes, least_gap: int) -> tuple[bool, int]:
        """Whether this worker is to write the next snapshot, and the offset of the last one."""
        keys = (self._keys.state, self._keys.draft, self._keys.draft_owner)
        granted, last_offset = await self._link.run(_CLAIM(keys, self._owner, log_position, least_gap))
        return bool(granted), last_offset

    async def write(self, log_position: bytes, snapshot: bytes, keep_from: int) -> bool:
        keys = (self._keys.state, self._keys.log, self._keys.snapshot, self._keys.draft, self._keys.draft_owner)
        starts = range(0, len(snapshot), _PART_BYTES)
        for index, start in enumerate(starts):
            part = snapshot[start : start + _PART_BYTES]
            if not await self._link.run(_WRITE(keys, self._owner, log_position, part, index, len(starts), keep_from)):
                return False
        return True


def pack(state: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, format=FORMAT_VERSION, **state)
    return buffer.getvalue()


def unpack(packed: bytes) -> Snapshot:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        state = dict(archive)
    return upgraded(state, int(state.pop("format", 1)))
