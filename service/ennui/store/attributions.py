"""The impression that each named event's id went to, in whichever slot, so that every later report finds the same."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ennui import limits
from ennui.errors import UnavailableError
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Script

_CLUSTER_SHARDS = 16
_MARGIN_SECONDS = 3600  # it must outlive the slot's own record of the id, which is written a moment later
_ATTRIBUTE = Script("attribute", SECONDS_KEPT=limits.CORRECTION_SECONDS + _MARGIN_SECONDS)


class Offer(NamedTuple):
    event_id: bytes
    impression: bytes  # empty: only look
    void: bytes = b""  # a stored impression that this may replace


async def attribute(link: Link, offers: Sequence[Offer]) -> list[bytes]:
    """For each offer, the impression that stands, or nothing."""
    shards: dict[int, list[int]] = defaultdict(list)
    for place, offer in enumerate(offers):
        shards[offer.event_id[0] % _CLUSTER_SHARDS if link.clustered else 0].append(place)
    calls = [
        _ATTRIBUTE(
            tuple(keys.attribution(shard, offers[place].event_id) for place in places),
            *(part for place in places for part in offers[place][1:]),
        )
        for shard, places in shards.items()
    ]
    found: dict[int, bytes] = {}
    for places, reply in zip(shards.values(), await link.run_all(calls) if calls else (), strict=True):
        if isinstance(reply, UnavailableError):
            raise reply
        found.update(zip(places, reply, strict=True))
    return [found[place] for place in range(len(offers))]
