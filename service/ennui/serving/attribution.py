"""Finds the impression that a named event goes to, where it has an id or has no token.

An id stays with the first impression that it was sent for, so a retry, a correction or a refund reaches the same one
whatever the viewer has clicked since.
"""

import math
from collections.abc import Sequence
from hashlib import blake2b

from ennui.contract.public import Feedback, Status
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.pending import PendingFeedback
from ennui.serving.tokens import Impression, Keyring, id_mark
from ennui.store.attributions import Offer, attribute
from ennui.store.viewers import ViewerStore

_REFUNDED = b"0"  # in place of an impression, for a refund that has overtaken its order


def event_id(feedback: Feedback) -> bytes:
    """A digest. Events of different names may share an id."""
    return blake2b(f"{feedback.event}/{feedback.id}".encode(), digest_size=16).digest() if feedback.id else b""


async def attributed(
    cache: CatalogueCache,
    keyring: Keyring,
    viewers: ViewerStore,
    batch: Sequence[tuple[PendingFeedback, Impression | None]],
) -> list[Impression | Status]:
    """Takes each event with its token's impression, if it has one. An event that goes nowhere gets its status."""
    now = cache.clock.now()
    found = await _by_viewer(keyring, viewers, batch, now)
    offers = {
        place: _offer(keyring, pending.feedback, own if own and now <= own.deadline else None)
        for place, ((pending, _), own) in enumerate(zip(batch, found, strict=True))
        if pending.feedback.id
    }
    stored = dict(zip(offers, await attribute(cache.link, list(offers.values())), strict=True))
    orphans = {
        place: offers[place]._replace(void=impression)
        for place, impression in stored.items()
        if batch[place][0].has_refreshed
        and impression
        and _REFUNDED not in (impression, offers[place].impression)
        and cache.slot_of(keyring.unpack(impression)) is None
    }
    stored.update(zip(orphans, await attribute(cache.link, list(orphans.values())), strict=True))
    results: list[Impression | Status] = [each or "unmatched" for each in found]
    for place, impression in stored.items():
        if impression == _REFUNDED and batch[place][0].feedback.value != 0:
            results[place] = "duplicate"
        elif impression not in (b"", _REFUNDED):
            if impression != offers[place].impression:
                results[place] = keyring.unpack(impression)
        elif late := found[place]:  # Redis's clock must not find it in time after all
            results[place] = late._replace(wait=-math.inf)
    return results


async def _by_viewer(
    keyring: Keyring, viewers: ViewerStore, batch: Sequence[tuple[PendingFeedback, Impression | None]], now: float
) -> list[Impression | None]:
    """By the item's id, so that it is found even once the item is deleted."""
    hashes = [
        None if own or not each.feedback.viewer else keyring.hash_viewer(each.feedback.viewer) for each, own in batch
    ]
    clicks = await viewers.clicks({viewer for viewer in hashes if viewer})
    found: list[Impression | None] = []
    for (pending, own), viewer in zip(batch, hashes, strict=True):
        if own and own.viewer in clicks:  # the click that it implies is not stored yet
            clicks[own.viewer].append(keyring.pack(own))
        latest_first = map(keyring.unpack, reversed(clicks[viewer] if viewer else ()))
        mark = id_mark(pending.feedback.item)
        found.append(next((each for each in latest_first if each.id_mark == mark and now <= each.deadline), own))
    return found


def _offer(keyring: Keyring, feedback: Feedback, own: Impression | None) -> Offer:
    impression = keyring.pack(_unlinked(own)) if own else b""
    if feedback.value == 0:
        return Offer(event_id(feedback), impression or _REFUNDED, void=_REFUNDED)
    return Offer(event_id(feedback), impression)


def _unlinked(impression: Impression) -> Impression:
    """With only the half of the viewer's hash that events have, since erasing the viewer cannot reach it."""
    return impression._replace(viewer=impression.viewer[4:].rjust(len(impression.viewer), b"\0"))
