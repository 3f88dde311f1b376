"""/recommend: decide a batch on this worker's replicas, store it in one round trip, then answer."""

import asyncio
import logging
from collections import Counter
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from ennui.errors import EnnuiError, NotFoundError, UnavailableError
from ennui.replica.crowds import is_placeholder
from ennui.replica.state import Replica
from ennui.serving import rendering
from ennui.serving.batching import Batcher, Refresh, answer, refuse
from ennui.serving.cards import Card
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.deciding import decide
from ennui.serving.draft import Draft
from ennui.serving.fallback import degraded_answer
from ennui.serving.pace import Pace
from ennui.serving.pending import PendingRequest
from ennui.serving.remembering import remember_impressions
from ennui.serving.signing import Signer
from ennui.serving.slot import Slot
from ennui.serving.slot_config import filter_of
from ennui.serving.tokens import Keyring, event_viewer
from ennui.store import items
from ennui.store.log import offset
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_MOST_ATTEMPTS = 200

logger = logging.getLogger(__name__)

Work = dict[Slot, list[PendingRequest]]


class Recommender:
    def __init__(
        self, cache: CatalogueCache, viewers: ViewerStore, timeout_seconds: float, counts: Counter[str]
    ) -> None:
        self._cache = cache
        self._viewers = viewers
        self._timeout_seconds = timeout_seconds
        self._counts = counts
        self._rng = np.random.default_rng()
        self._signer = Signer()
        self._batcher = Batcher(self._serve, self._fail, _BATCH_SIZE)
        self.submit, self.require_room = self._batcher.submit, self._batcher.require_room
        self.pace = Pace(lambda: self._batcher.taken)

    async def _serve(self, requests: list[PendingRequest]) -> None:
        keyring = self._cache.keyring
        if keyring is None:
            return self._degrade(requests)
        deadline = requests[0].arrived + self._timeout_seconds
        work, viewers = self._sort(requests, keyring)
        try:
            memories = await self._viewers.recall(viewers, self._time_left(deadline)) if viewers else {}
        except UnavailableError as fault:
            self._degrade([request for waiting in work.values() for request in waiting])
            return self._give_up_waiting(fault)
        for attempt in range(_MOST_ATTEMPTS):
            if not work:
                return None
            work = await self._attempt(work, memories, keyring, deadline, just_synced=attempt > 0)
        return self._degrade([request for waiting in work.values() for request in waiting])

    def _sort(self, requests: list[PendingRequest], keyring: Keyring) -> tuple[Work, set[bytes]]:
        groups: dict[tuple[str, bool], list[PendingRequest]] = {}
        work: Work = {}
        viewers: set[bytes] = set()
        for request in requests:
            if request.ask.context:
                request.context = keyring.contexts.pack(request.ask.context)
            groups.setdefault((request.ask.slot, request.counted), []).append(request)
        for (name, counted), waiting in groups.items():
            slot = self._cache.slots.get(name)
            if slot is None:  # another worker may have made it a moment ago
                self._requeue_after(partial(self._cache.slot, name), waiting)
            elif slot.replica is None:
                self._requeue_after(slot.catch_up, waiting)
            elif counted:
                work[slot] = waiting
                _identify(waiting, slot.replica.counts.crowds.viewers, keyring, viewers)
            else:
                self._batcher.set_aside(waiting, self._answer_uncounted(slot, slot.replica, waiting, keyring))
        return work, viewers

    async def _answer_uncounted(
        self, slot: Slot, replica: Replica, requests: list[PendingRequest], keyring: Keyring
    ) -> None:
        """Decided as for a reader with no id, and stored nowhere."""
        cache = self._cache
        draft = decide(slot, replica, requests, cache.pools, {}, self._rng)
        self._signer.sign(draft, keyring, cache.index)
        self._batcher.requeue(draft.postponed)
        try:
            async with asyncio.timeout(self._timeout_seconds):
                cards = await cache.cards.fetch(cache.link, cache.index, draft.items)
        except (UnavailableError, TimeoutError):
            return self._degrade(draft.requests)
        for request, body in rendering.answers(draft, cards):
            answer(request, body)
        return None

    async def _attempt(
        self, work: Work, memories: dict[bytes, bytes], keyring: Keyring, deadline: float, *, just_synced: bool
    ) -> Work:
        """One round trip. Returns what was decided on too old a view, which is now up to date."""
        cache = self._cache
        drafts = [draft for slot, requests in work.items() if (draft := self._draft(slot, requests, memories, keyring))]
        if not drafts:
            return {}
        timeout_seconds = self._time_left(deadline)
        calls = [draft.call(timeout_seconds, just_synced=just_synced) for draft in drafts]
        generation = cache.cards.generation
        cards, missing = cache.cards.look_up([item for draft in drafts for item in draft.items])
        if missing:
            calls.append(items.data_call(missing))
        replies = await cache.link.run_all(calls, timeout_seconds)
        if missing:
            data = replies.pop()
            if isinstance(data, UnavailableError):
                replies = [data] * len(drafts)
            else:
                cards |= cache.cards.take(missing, data, cache.index, generation)
        stored: list[Draft] = []
        again: Work = {}
        for draft, reply in zip(drafts, replies, strict=True):
            self._settle(draft, reply, stored, again)
        for draft in stored:
            if draft.slot.context_watch.watched:
                draft.slot.context_watch.note(draft.requests, keyring.contexts)
        await self._deliver(stored, cards, memories, deadline)
        if all(isinstance(reply, UnavailableError) for reply in replies):
            self._give_up_waiting(replies[0])
        return again

    def _draft(
        self, slot: Slot, requests: list[PendingRequest], memories: dict[bytes, bytes], keyring: Keyring
    ) -> Draft | None:
        if slot.replica is None:
            self._requeue_after(slot.catch_up, requests)
            return None
        try:
            draft = decide(slot, slot.replica, requests, self._cache.pools, memories, self._rng)
            self._signer.sign(draft, keyring, self._cache.index)
        except Exception:  # a fault in one slot's policy must not break every page
            logger.exception("Slot %r could not decide", slot.config.name)
            self._degrade(requests)
            return None
        if draft.items or all(request.has_refreshed for request in requests):
            return draft
        # Before a batch is answered with nothing, make sure that no item has just been added.
        self._requeue_after(self._cache.refresh, [request for request in requests if not request.has_refreshed])
        sure = [request for request in requests if request.has_refreshed]
        return self._draft(slot, sure, memories, keyring) if sure else None

    def _settle(self, draft: Draft, reply: Any, stored: list[Draft], again: Work) -> None:
        slot = draft.slot
        if isinstance(reply, UnavailableError):
            return self._degrade(draft.requests + draft.postponed)
        verdict, microseconds, *news = reply
        slot.clock.hear(microseconds / 1e6)
        if not news:
            return self._requeue_after(slot.catch_up, draft.requests + draft.postponed)
        log_position, unseen = news
        draft.replica.apply(
            log_position, offset(log_position), unseen + draft.logged if verdict == b"stored" else unseen
        )
        slot.synced_at = monotonic()
        if verdict == b"stale":
            again[slot] = draft.requests + draft.postponed
            return None
        stored.append(draft)
        self._batcher.requeue(draft.postponed)
        return None

    async def _deliver(
        self, drafts: list[Draft], cards: dict[int, Card], memories: dict[bytes, bytes], deadline: float
    ) -> None:
        over_cap = (
            await remember_impressions(self._viewers, drafts, memories, self._time_left(deadline)) if memories else {}
        )
        for draft in drafts:
            for request, body in rendering.answers(draft, cards, over_cap.get(draft, ())):
                answer(request, body)
            draft.slot.note_served(draft.items)

    def _time_left(self, deadline: float) -> float:
        # Time spent in this worker's queue is not Redis's fault, so Redis always gets some.
        return max(deadline - monotonic(), self._timeout_seconds / 4)

    def _requeue_after(self, refresh: Refresh, requests: list[PendingRequest]) -> None:
        if requests:
            self._batcher.requeue(requests, refresh, self._time_left(requests[0].arrived + self._timeout_seconds))

    def _give_up_waiting(self, fault: UnavailableError) -> None:
        """For those in the queue that have waited out the same silence as the last batch."""
        cutoff = monotonic() - self._timeout_seconds / 2
        self._batcher.fail_waiting(fault, lambda request: request.arrived < cutoff)

    def _fail(self, requests: list[PendingRequest], fault: EnnuiError) -> None:
        if isinstance(fault, NotFoundError):
            refuse(requests, fault)
        else:
            self._degrade(requests)

    def _degrade(self, requests: list[PendingRequest]) -> None:
        self._counts["degraded"] += len(requests)
        bodies: dict[tuple[object, ...], bytes] = {}  # a whole queue may go at once, and most of it asks alike
        for request in requests:
            ask = request.ask
            filters = filter_of(ask), ask.exclude, ask.shown, ask.candidates, ask.about
            alike = (ask.slot, ask.count, ask.segment, ask.baseline, filters)
            if alike not in bodies:
                bodies[alike] = degraded_answer(ask, self._cache)
            answer(request, bodies[alike])


def _identify(requests: list[PendingRequest], crowds: frozenset[int], keyring: Keyring, viewers: set[bytes]) -> None:
    """Hashes the requests' viewer ids, and adds to `viewers` those that stand for one reader each."""
    for request in requests:
        if request.viewer_id:
            hashed = keyring.hash_viewer(request.viewer_id)
            if is_placeholder(request.viewer_id) or (crowds and event_viewer(hashed) in crowds):
                request.viewer, request.crowd = b"", hashed
            else:
                request.viewer, request.crowd = hashed, b""
                viewers.add(hashed)
