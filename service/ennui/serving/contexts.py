"""A request's context as keyed hashes, which are all that logs and tokens hold of it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from itertools import starmap
from struct import Struct
from typing import cast

import numpy as np

from ennui.compiled import Table, table
from ennui.engine.annotating import CONTEXT_EVENTS, write_in_context
from ennui.evidence.contexts import KEY_SHIFT, Names
from ennui.evidence.events import CONTEXT, EVENT, Event
from ennui.evidence.signals import CONTEXT_KEYS

HASH_BYTES = 4
_CACHED = 4096
_PACKINGS = [Struct(f"<{count}I") for count in range(CONTEXT_KEYS + 1)]
_ROW_BYTES = CONTEXT_KEYS * HASH_BYTES


class ContextHasher:
    def __init__(self, secret: bytes) -> None:
        self._hasher = blake2b(key=secret, digest_size=8, person=b"context")
        self.hash_value = lru_cache(maxsize=_CACHED)(self._hash_value)

    def pack(self, context: Mapping[str, str]) -> bytes:
        return _PACKINGS[len(context)].pack(*sorted(starmap(self.hash_value, context.items())))

    def _hash_value(self, key: str, value: str) -> int:
        hasher = self._hasher.copy()
        hasher.update(key.encode() + b"\xff")  # which UTF-8 never holds
        of_key = int.from_bytes(hasher.digest()) % (1 << 8 * HASH_BYTES - KEY_SHIFT)
        hasher.update(value.encode())
        return of_key << KEY_SHIFT | int.from_bytes(hasher.digest()) % ((1 << KEY_SHIFT) - 1) + 1


def as_rows(contexts: Iterable[bytes]) -> Names:
    rows = bytearray().join([context.ljust(_ROW_BYTES, b"\0") for context in contexts])
    return np.ndarray((len(rows) // _ROW_BYTES, CONTEXT_KEYS), np.uint32, rows)


def in_context(feedback: Collection[bytes], contexts: Iterable[bytes]) -> Iterator[bytes]:
    """Each packed view or reward, after the events of its context."""
    events, logged = (
        np.frombuffer(bytearray().join(feedback), EVENT),
        table(Event, len(feedback) * (CONTEXT_EVENTS + 1)),
    )
    packed = logged[: write_in_context(cast("Table[Event]", events), as_rows(contexts), logged)].tobytes()
    start = 0
    for end, kind in enumerate(packed[:: EVENT.itemsize], 1):
        if kind != CONTEXT:
            yield packed[start * EVENT.itemsize : end * EVENT.itemsize]
            start = end
