"""/recommend: decide a batch on this worker's replicas, store it in one round trip, then answer."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from ennui.errors import EnnuiError, NotFoundError, UnavailableError
from ennui.ledger.crowds import is_placeholder
from ennui.ledger.replica import Replica
from ennui.serving.batching import Batcher, answer, refuse
from ennui.serving.cards import Card
from ennui.serving.draft import Draft, event_viewer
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
        groups, work, viewers = defaultdict(list), {}, set[bytes]()
        for ticket in tickets:
            groups[ticket.ask.slot, ticket.counted].append(ticket)
        for (name, counted), waiting in groups.items():
            slot = self._mirror.slots.get(name)
            if slot is None:  # another worker may have made it a moment ago
                self._detour(waiting, partial(self._mirror.slot, name))
            elif slot.replica is None:
                self._detour(waiting, slot.catch_up)
            elif counted:
                work[slot] = waiting
                viewers.update(_identify(waiting, slot.replica.counts.crowds.viewers, keyring))
            else:
                self._batcher.set_aside(waiting, self._answer_uncounted(slot, slot.replica, waiting, keyring))
        return work, viewers

    async def _answer_uncounted(self, slot: Slot, replica: Replica, tickets: list[Ticket], keyring: Keyring) -> None:
        """Decided as for a reader with no id, and stored nowhere."""
        mirror = self._mirror
        draft = Draft(slot, replica, tickets, mirror.pools, {}, keyring, self._rng)
        self._batcher.put_back(draft.postponed)
        try:
            async with asyncio.timeout(self._patience):
                cards = await mirror.cards.fetch(mirror.link, mirror.index, draft.items)
        except (UnavailableError, TimeoutError):
            return self._degrade(draft.tickets)
        for ticket, body in draft.answers(cards, None):
            answer(ticket, body)
        return None

    async def _attempt(
        self, work: Work, memories: dict[bytes, bytes], keyring: Keyring, deadline: float, *, just_synced: bool
    ) -> Work:
        """One round trip. Returns what was decided on too old a view, which is now up to date."""
        mirror = self._mirror
        drafts = [draft for slot, tickets in work.items() if (draft := self._draft(slot, tickets, memories, keyring))]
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

    def _draft(self, slot: Slot, tickets: list[Ticket], memories: dict[bytes, bytes], keyring: Keyring) -> Draft | None:
        if slot.replica is None:
            self._detour(tickets, slot.catch_up)
            return None
        try:
            draft = Draft(slot, slot.replica, tickets, self._mirror.pools, memories, keyring, self._rng)
        except Exception:  # a fault in one slot's policy must not break every page
            logger.exception("Slot %r could not decide", slot.layout.name)
            self._degrade(tickets)
            return None
        if draft.items or all(ticket.has_refreshed for ticket in tickets):
            return draft
        # Before a batch is answered with nothing, make sure that no item has just been added.
        self._detour([ticket for ticket in tickets if not ticket.has_refreshed], self._mirror.refresh)
        sure = [ticket for ticket in tickets if ticket.has_refreshed]
        return self._draft(slot, sure, memories, keyring) if sure else None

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


def _identify(tickets: list[Ticket], crowds: frozenset[int], keyring: Keyring) -> Iterator[bytes]:
    """Hashes the tickets' viewer ids, and yields those that stand for one reader each."""
    for ticket in tickets:
        if ticket.viewer_id:
            hashed = keyring.hash_viewer(ticket.viewer_id)
            if is_placeholder(ticket.viewer_id) or (crowds and event_viewer(hashed) in crowds):
                ticket.viewer, ticket.crowd = b"", hashed
            else:
                ticket.viewer, ticket.crowd = hashed, b""
                yield hashed
