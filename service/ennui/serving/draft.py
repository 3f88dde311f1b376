"""One slot's decided batch: its events for the log and, if the log takes them, its answers."""

from collections.abc import Iterator, Mapping
from time import monotonic

import numpy as np

from ennui.catalogue.index import Index
from ennui.catalogue.pools import Pools
from ennui.policies.events import CLICKED_BEFORE, CROWD, EMPTY_ANSWER, IMPRESSION, MUTED, OPENS, UNCOUNTED, pack_event
from ennui.replica.crowds import is_placeholder
from ennui.replica.state import Replica
from ennui.serving import viewer_memory
from ennui.serving.cards import Card
from ennui.serving.deciding import PINNED, Decider
from ennui.serving.pending import PendingRequest
from ennui.serving.slot import Slot
from ennui.serving.tokens import Keyring, id_mark, link_mark
from ennui.store.scripts import Call

# How old a view may be, where the policy does not need every event.
_STALE_EVENTS = 20_000
_STALE_SECONDS = 0.5

_FRESH, _KEPT, _RETURNED, _PINNED = (
    b'","decision":"%b"}' % word for word in (b"fresh", b"kept", b"returned", b"pinned")
)


class Draft:
    def __init__(
        self,
        slot: Slot,
        replica: Replica,
        requests: list[PendingRequest],
        pools: Pools,
        memories: Mapping[bytes, bytes],
        keyring: Keyring,
        rng: np.random.Generator,
    ) -> None:
        self.slot, self.replica, self.config = slot, replica, slot.config
        self.log_position = replica.log_position
        self.now = now = slot.clock.now()
        decider = Decider(slot.config, replica, pools, memories, now)
        self.rows = list(decider.decide(requests, rng))
        self.postponed, self._exact = decider.postponed, decider.exact
        self.memories: dict[bytes, bytes] = {}  # as they will be if this batch is stored
        self.items: list[int] = []
        self._endings: list[bytes] = []  # of each item's JSON
        self.events = self._write_out(memories, keyring, pools.index)

    @property
    def requests(self) -> list[PendingRequest]:
        return [row.request for row in self.rows]

    def call(self, timeout_seconds: float, *, just_synced: bool) -> Call:
        """A view fetched after these requests arrived is good even for an exact policy, until another batch lands."""
        must_be_current = not just_synced and (self._exact or monotonic() - self.slot.synced_at > _STALE_SECONDS)
        return self.slot.log.append_call(
            self.log_position,
            self.events,
            impressions=len(self.items),
            version=self.config.record.version,
            most_unseen=0 if must_be_current else _STALE_EVENTS,
            needs_last_batch=self._exact,
            deadline=self.slot.clock.now() + timeout_seconds,
        )

    def answers(
        self, cards: Mapping[int, Card], over_cap: set[tuple[bytes, int]] | None
    ) -> Iterator[tuple[PendingRequest, bytes]]:
        """An item without a card was deleted a moment ago."""
        fields, endings = self.config.fields, iter(self._endings)
        for request, route, items, _ in self.rows:
            served = [
                cards[item].start(fields) + ending
                for item, ending in zip(items, endings, strict=False)
                if item in cards and not (over_cap and (request.viewer, item) in over_cap)
            ]
            yield request, b"%b%b]}" % (route.answer_start, b",".join(served))

    def _write_out(self, memories: Mapping[bytes, bytes], keyring: Keyring, index: Index) -> bytes:
        slot, config, now = self.slot, self.config, self.now
        number, experiment, wait, ids, links = (
            slot.number,
            config.experiment,
            config.settings.wait,
            index.ids,
            index.links,
        )
        serial, step, has_shown, sign = slot.next_serial, self.replica.offset, self.replica.has_shown, keyring.sign
        events, shown, is_seen = [], set(), not config.settings.confirm_views
        for request, route, items, choice_flags in self.rows:
            viewer, learner, variant = request.viewer, route.learner, route.variant_index
            viewer_bits, request_flags = event_viewer(viewer or request.crowd), config.impression_flags
            if request.crowd or not request.counted:
                request_flags |= _unusual_flags(request)
            if not items:
                events.append(
                    pack_event(
                        EMPTY_ANSWER, request_flags, 0, 0, 0, now, now, 0.0, step, viewer_bits, 0, experiment, variant
                    )
                )
                step += 1
                continue
            remembered = (
                viewer_memory.note_answer(self.memories.get(viewer) or memories[viewer], number) if viewer else b""
            )
            for position, item in enumerate(items):
                choice = choice_flags[position]
                flags, repeat = choice & 0xFF | request_flags, 0
                if viewer:
                    remembered, served, repeat, clicked = viewer_memory.note(
                        remembered, number, item, now, served=1, seen=is_seen
                    )
                    flags |= CLICKED_BEFORE * clicked | MUTED * (served >= viewer_memory.IMPRESSIONS_THAT_TEACH)
                if choice == PINNED:
                    decision = _PINNED
                elif item not in shown and not has_shown(item):
                    decision = _FRESH
                else:
                    decision = _RETURNED if choice & OPENS else _KEPT
                shown.add(item)
                events.append(
                    pack_event(
                        IMPRESSION, flags, position, repeat, item, now, now, 0.0, step,
                        viewer_bits, learner, experiment, variant,
                    )
                )  # fmt: skip
                token = sign(
                    number, serial, learner, item, experiment, variant, position, repeat, flags, now, wait, step,
                    viewer, id_mark(ids[item]), link_mark(links[item]),
                )  # fmt: skip
                self._endings.append(b'"%b%b' % (token, decision))
                serial += 1
                step += 1
            self.items += items
            if viewer:
                self.memories[viewer] = remembered
        slot.next_serial = serial
        return b"".join(events)


def _unusual_flags(request: PendingRequest) -> int:
    if not request.counted:
        return UNCOUNTED
    # A busy id may yet be one viewer's, who must not get past their share of influence by naming the item.
    is_aimed = len(request.ask.candidates or ()) == 1 and not is_placeholder(request.viewer_id or "")
    return CROWD | MUTED * is_aimed


def event_viewer(viewer: bytes) -> int:
    """Enough of the hash to tell viewers apart in an experiment's statistics."""
    return int.from_bytes(viewer[4:], "little")
