"""/recommend: decide a batch on this worker's replicas, store it in one round trip, then answer."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from ennui.errors import EnnuiError, NotFoundError, UnavailableError
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.cards import Card
from ennui.serving.draft import Draft
from ennui.serving.fallback import degraded_answer
from ennui.serving.mirror import Mirror
from ennui.serving.remembering import remember
from ennui.serving.slot import Slot
from ennui.serving.ticket import Ticket
from ennui.serving.tokens import Keyring
from ennui.store import items
from ennui.store.log import offset
from ennui.store.viewers import ViewerStore

_BATCH_SIZE = 256
_MOST_ATTEMPTS = 200

logger = logging.getLogger(__name__)

Work = dict[Slot, list[Ticket]]


class Recommender:
    def __init__(self, mirror: Mirror, viewers: ViewerStore, patience: float, counts: Counter[str]) -> None:
        self._mirror = mirror
        self._viewers = viewers
        self._patience = patience
        self._counts = counts
        self._rng = np.random.default_rng()
        self._batcher = Batcher(self._serve, _BATCH_SIZE)
        self.submit, self.require_room = self._batcher.submit, self._batcher.require_room

    async def _serve(self, tickets: list[Ticket]) -> None:
        keyring = self._mirror.keyring
        if keyring is None:
            return self._degrade(tickets)
        deadline = tickets[0].arrived + self._patience
        work, viewers = self._sort(tickets, keyring)
        try:
            memories = await self._viewers.recall(viewers, self._time_left(deadline)) if viewers else {}
        except UnavailableError:
            return self._give_up([ticket for waiting in work.values() for ticket in waiting])
        for attempt in range(_MOST_ATTEMPTS):
            if not work:
                return None
            work = await self._attempt(work, memories, keyring, deadline, just_synced=attempt > 0)
        return self._degrade([ticket for waiting in work.values() for ticket in waiting])

    def _sort(self, tickets: list[Ticket], keyring: Keyring) -> tuple[Work, set[bytes]]:
        by_name, viewers = defaultdict(list), set()
        for ticket in tickets:
            by_name[ticket.ask.slot].append(ticket)
            if ticket.viewer_id:
                ticket.viewer = keyring.hash_viewer(ticket.viewer_id)
                viewers.add(ticket.viewer)
        work = {}
        for name, waiting in by_name.items():
            if slot := self._mirror.slots.get(name):
                work[slot] = waiting
            else:  # another worker may have made it a moment ago
                self._detour(waiting, partial(self._mirror.slot, name))
        return work, viewers

    async def _attempt(
        self, work: Work, memories: dict[bytes, bytes], keyring: Keyring, deadline: float, *, just_synced: bool
    ) -> Work:
        """One round trip. Returns what was decided on too old a view, which is now up to date."""
        mirror, drafts = self._mirror, []
        for slot, tickets in work.items():
            if slot.replica is None:
                self._detour(tickets, slot.catch_up)
                continue
            try:
                drafts.append(Draft(slot, slot.replica, tickets, mirror.pools, memories, keyring, self._rng))
            except Exception:  # a fault in one slot's policy must not break every page
                logger.exception("Slot %r could not decide", slot.layout.name)
                self._degrade(tickets)
        drafts = self._set_aside_empty(drafts)
        if not drafts:
            return {}
        patience = self._time_left(deadline)
        calls = [draft.call(patience, just_synced=just_synced) for draft in drafts]
        generation = mirror.cards.generation
        cards, missing = mirror.cards.look_up([item for draft in drafts for item in draft.items])
        if missing:
            calls.append(items.data_call(missing))
        replies = await mirror.link.run_all(calls, patience)
        if missing:
            data = replies.pop()
            if isinstance(data, UnavailableError):
                replies = [data] * len(drafts)
            else:
                cards |= mirror.cards.take(missing, data, mirror.index, generation)
        stored: list[Draft] = []
        again: Work = {}
        for draft, reply in zip(drafts, replies, strict=True):
            self._settle(draft, reply, stored, again)
        await self._deliver(stored, cards, memories, deadline)
        if all(isinstance(reply, UnavailableError) for reply in replies):
            self._give_up([])
        return again

    def _set_aside_empty(self, drafts: list[Draft]) -> list[Draft]:
        """A batch with no items stores nothing, but first makes sure that none have just been added."""
        for draft in drafts:
            if not draft.items:
                self._detour([ticket for ticket in draft.tickets if not ticket.has_refreshed], self._mirror.refresh)
                for ticket, body in draft.answers({}, None):
                    if ticket.has_refreshed:
                        answer(ticket, body)
                self._batcher.postpone(draft.postponed)
        return [draft for draft in drafts if draft.items]

    def _settle(self, draft: Draft, reply: Any, stored: list[Draft], again: Work) -> None:
        slot = draft.slot
        if isinstance(reply, UnavailableError):
            return self._degrade(draft.tickets + draft.postponed)
        verdict, microseconds, *news = reply
        slot.clock.hear(microseconds / 1e6)
        if not news:
            return self._detour(draft.tickets + draft.postponed, slot.catch_up)
        place, unseen = news
        draft.replica.apply(place, offset(place), unseen + draft.events if verdict == b"stored" else unseen)
        slot.synced_at = monotonic()
        if verdict == b"stale":
            again[slot] = draft.tickets + draft.postponed
            return None
        stored.append(draft)
        self._batcher.postpone(draft.postponed)
        return None

    async def _deliver(
        self, drafts: list[Draft], cards: dict[int, Card], memories: dict[bytes, bytes], deadline: float
    ) -> None:
        over_cap = await remember(self._viewers, drafts, memories, self._time_left(deadline)) if memories else {}
        for draft in drafts:
            for ticket, body in draft.answers(cards, over_cap.get(draft)):
                answer(ticket, body)
            draft.slot.note_served(draft.items)

    def _time_left(self, deadline: float) -> float:
        # Time spent in this worker's queue is not Redis's fault, so Redis always gets some.
        return max(deadline - monotonic(), self._patience / 4)

    def _detour(self, tickets: list[Ticket], prepare: Callable[[], Awaitable[object]]) -> None:
        async def run() -> None:
            preparing = asyncio.ensure_future(prepare())  # it goes on even if these requests cannot wait
            preparing.add_done_callback(lambda done: done.cancelled() or done.exception())
            await asyncio.wait([preparing], timeout=self._time_left(tickets[0].arrived + self._patience))
            fault = preparing.exception() if preparing.done() else UnavailableError()
            if isinstance(fault, NotFoundError):
                refuse(tickets, fault)
            elif isinstance(fault, EnnuiError):
                self._degrade(tickets)
            elif fault:
                raise fault
            else:
                for ticket in tickets:
                    ticket.has_refreshed = True
                self._batcher.put_back(tickets)

        if tickets:
            self._batcher.set_aside(tickets, run())

    def _give_up(self, tickets: list[Ticket]) -> None:
        """Those in the queue that have waited out the same silence go too."""
        patient = monotonic() - self._patience / 2
        waiting = self._batcher.take_waiting()
        self._degrade(tickets + [ticket for ticket in waiting if ticket.arrived < patient])
        self._batcher.put_back([ticket for ticket in waiting if ticket.arrived >= patient])

    def _degrade(self, tickets: list[Ticket]) -> None:
        self._counts["degraded"] += len(tickets)
        bodies: dict[tuple[object, ...], bytes] = {}  # a whole queue may go at once, and most of it asks alike
        for ticket in tickets:
            ask = ticket.ask
            alike = (ask.slot, ask.count, ask.segment, ask.tags, ask.exclude, ask.candidates)
            if alike not in bodies:
                bodies[alike] = degraded_answer(ask, self._mirror)
            answer(ticket, bodies[alike])
