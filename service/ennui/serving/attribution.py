"""Finds the impression that a named event goes to, where it has an id or has no token.

An id stays with the first impression that it was sent for, so a retry, a correction or a refund reaches the same one
whatever the viewer has clicked since.
"""

import math
from collections.abc import Sequence
from hashlib import blake2b

from ennui.contract.public import Feedback
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.pending import PendingFeedback
from ennui.serving.tokens import Impression, Keyring, id_mark
from ennui.store.attributions import Offer, attribute
from ennui.store.viewers import ViewerStore


def event_id(feedback: Feedback) -> bytes:
    """A digest. Events of different names may share an id."""
    return blake2b(f"{feedback.event}/{feedback.id}".encode(), digest_size=16).digest() if feedback.id else b""


async def attributed(
    cache: CatalogueCache,
    keyring: Keyring,
    viewers: ViewerStore,
    batch: Sequence[tuple[PendingFeedback, Impression | None]],
) -> list[Impression | None]:
    """Takes each event with its token's impression, if it has one. None is for an event that matches nothing."""
    now = cache.clock.now()
    hashes = [
        None if own or not each.feedback.viewer else keyring.hash_viewer(each.feedback.viewer) for each, own in batch
    ]
    clicks = await viewers.clicks({viewer for viewer in hashes if viewer})
    found = [
        _latest_click(keyring, clicks[viewer], pending.feedback.item, now) if viewer else own
        for (pending, own), viewer in zip(batch, hashes, strict=True)
    ]
    offers = {
        place: Offer(event_id(pending.feedback), keyring.pack(_unlinked(own)) if own and now <= own.deadline else b"")
        for place, ((pending, _), own) in enumerate(zip(batch, found, strict=True))
        if pending.feedback.id
    }
    stored = dict(zip(offers, await attribute(cache.link, list(offers.values())), strict=True))
    orphans = {
        place: offers[place]._replace(void=impression)
        for place, impression in stored.items()
        if batch[place][0].has_refreshed and impression and cache.slot_of(keyring.unpack(impression)) is None
    }
    stored.update(zip(orphans, await attribute(cache.link, list(orphans.values())), strict=True))
    for place, impression in stored.items():
        if impression and impression != offers[place].impression:
            found[place] = keyring.unpack(impression)
        elif not impression and (late := found[place]):  # Redis's clock must not find it in time after all
            found[place] = late._replace(wait=-math.inf)
    return found


def _latest_click(keyring: Keyring, clicks: list[bytes], item_id: str | None, now: float) -> Impression | None:
    """By the item's id, so that it is found even once the item is deleted."""
    mark, impressions = id_mark(item_id), map(keyring.unpack, reversed(clicks))
    return next((each for each in impressions if each.id_mark == mark and now <= each.deadline), None)


def _unlinked(impression: Impression) -> Impression:
    """With only the half of the viewer's hash that events have, since erasing the viewer cannot reach it."""
    return impression._replace(viewer=impression.viewer[4:].rjust(len(impression.viewer), b"\0"))
