"""A slot's histories as of one position in its log. They travel in parts, so that no single command holds Redis up."""

import io
import secrets
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
import orjson
from numpy.lib import format as npy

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


def pack(state: Snapshot) -> bytes:
    """NumPy's `.npz`, compressed lightly. It empties `state` as it goes, and holds up other threads only briefly."""
    buffer, sizes = io.BytesIO(), orjson.dumps({name: array.size for name, array in state.items()})
    state |= {"format": np.array(FORMAT_VERSION), "sizes": np.array(sizes)}
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        while state:
            name, array = state.popitem()
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(
                    member, npy.header_data_from_array_1_0(array := np.asarray(array, order="C"))
                )
                raw = array.reshape(-1).view(np.uint8)
                for start in range(0, len(raw), _PART_BYTES):
                    member.write(raw[start : start + _PART_BYTES].data)
    return buffer.getvalue()


def unpack(packed: bytes, record: dict[str, Any], offset: int) -> Snapshot:
    """Damage raises an error, but a policy's only leaves a mark in place of its state, which most can do without."""
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        state, stored_format = {}, int(archive.get("format", 1))
        sizes = orjson.loads(archive["sizes"].item()) if stored_format > 1 else dict.fromkeys(archive)
        damaged = set()
        for name, size in sizes.items():
            try:
                state[name] = archive[name]
                if size not in (None, state[name].size):
                    raise ValueError(f"{name} has {state[name].size} elements, and was saved with {size}")
            except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, TokenError):  # a header is Python
                if size is None or not name.startswith("policy/"):
                    raise
                damaged.add(name.rpartition("/")[0] + "/")
    state = {name: array for name, array in state.items() if not name.startswith(tuple(damaged))}
    return upgraded(state | {f"{owner}damaged": np.zeros(0) for owner in damaged}, stored_format, record, offset)
