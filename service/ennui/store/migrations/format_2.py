"""Format 1 to 2. Names and sizes are spelled out, so that later changes elsewhere cannot alter this step.

Slots' records, events, viewers' memories and tokens of format 1 are read as they are.
"""

from typing import cast

import numpy as np
import orjson

from ennui.contract.items import link_of
from ennui.policies.base import Snapshot
from ennui.store.link import Link
from ennui.store.scripts import Argument, Script

RENAMED_KEYS = {
    "ennui:{catalogue}:numbers": "ennui:{catalogue}:ids",
    "ennui:{catalogue}:slots": "ennui:{catalogue}:settings",
}
_LISTINGS, _DATA = "ennui:{catalogue}:listings", "ennui:{catalogue}:data"
_READ, _REPLACE = Script("read_fields"), Script("replace_fields")
_ITEMS_PER_TURN = 200
_OLD_LISTING_LENGTH = 6
_OLD_HISTORY_BYTES, _ADDED_HISTORY_BYTES = 1304, 16


async def add_links_to_listings(link: Link) -> None:
    """After `ends_at`, a listing gains the item's link and the reason that it is withheld."""
    cursor = 0
    while True:
        async with link.client() as redis:
            cursor, page = await redis.hscan(_LISTINGS, cursor, count=_ITEMS_PER_TURN)
        rows = cast(dict[bytes, bytes], page)
        old = {number: row for number, row in rows.items() if len(orjson.loads(row)) == _OLD_LISTING_LENGTH}
        fields: list[Argument] = []
        for (number, row), data in zip(old.items(), await link.run(_READ((_DATA,), *old)), strict=True):
            added = b",%b,null\n" % orjson.dumps(link_of(orjson.loads(data or b"{}")))
            fields += number, row, row.replace(b"\n", added, 1)
        await link.run(_REPLACE((_LISTINGS,), *fields))
        if not cursor:
            return


def upgrade_snapshot(old: Snapshot) -> Snapshot:
    """Tallies gain counts of requests, and learning policies the time of each item's revival. All start at 0."""
    new = dict(old)
    for path, array in old.items():
        owner, _, name = path.rpartition("/")
        match owner.partition("/")[0], name:
            case "tally", "impressions":
                new[f"{owner}/requests"] = np.zeros_like(array)
                new[f"{owner}/served"] = np.zeros(len(array), np.int64)
            case "policy", "counts":  # thompson and epsilon-greedy
                new[path] = np.pad(array, ((0, 0), (0, 1)))
            case "policy", "histories":  # auto, whose slot record ends with a history too
                new[path] = np.pad(array.reshape(-1, _OLD_HISTORY_BYTES), ((0, 0), (0, _ADDED_HISTORY_BYTES))).ravel()
                new[f"{owner}/slot"] = np.pad(old[f"{owner}/slot"], (0, _ADDED_HISTORY_BYTES))
    return new
