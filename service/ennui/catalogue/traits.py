"""What policies are told of each item, from its listing."""

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import numpy as np

from ennui.compiled import Table, dtype_of
from ennui.contract.items import PRIVATE_TAG_PREFIX, Listing, extras_of
from ennui.evidence.descriptions import LISTED_TAGS, Traits, price_number, tag_number

_ROW = struct.Struct(f"<d{2 * LISTED_TAGS}sff12xHh")  # a `Traits`, with no record elsewhere
_BLANK = bytes(_ROW.size)


def traits_of(listings: Iterable[Listing | None]) -> Table[Traits]:
    return cast(Table[Traits], np.frombuffer(b"".join(map(_row, listings)), dtype_of(Traits)))


def _row(listing: Listing | None) -> bytes:
    if listing is None:
        return _BLANK
    (published, past, price, *_), looks, added = extras_of(listing)
    impressions, clicks = past or (0, 0)
    tags = b"".join(map(_packed, listing[1]))  # packing cuts them off, or pads them
    return _ROW.pack(
        (published or listing[2] or 1000 * added) / 1e6, tags, impressions, clicks, looks, price_number(price)
    )


@lru_cache(maxsize=16_384)
def _packed(tag: str) -> bytes:
    return b"" if tag.startswith(PRIVATE_TAG_PREFIX) else tag_number(tag).to_bytes(2, "little")
