"""Puts a batch of one slot's requests to its policies, after editors' pins and the requests' own filters."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.catalogue.index import Index
from ennui.catalogue.pools import Pools, among
from ennui.contract.public import Ask
from ennui.ledger.replica import Replica
from ennui.policies.base import KNOWN, NO_ITEM, Pool, Requests
from ennui.policies.events import ASIDE
from ennui.serving import memory
from ennui.serving.layout import Arm, Layout
from ennui.serving.ticket import Ticket

PINNED = 0x100 | ASIDE  # the high bit is for the answer, and goes no further
Pins = tuple[tuple[int, int], ...]  # position and item

_NOTHING_KNOWN = np.zeros(0, KNOWN)


class Row(NamedTuple):
    ticket: Ticket
    arm: Arm
    items: list[int]
    flags: list[int]


class Decider:
    def __init__(
        self, layout: Layout, replica: Replica, pools: Pools, memories: Mapping[bytes, bytes], now: float
    ) -> None:
        self._layout = layout
        self._replica = replica
        self._pools = pools
        self._memories = memories
        self._now = now
        self.postponed: list[Ticket] = []
        self.exact = False

    def decide(self, tickets: list[Ticket], rng: np.random.Generator) -> Iterator[Row]:
        layout, exact_learners = self._layout, set()
        for (arm, count, tags, candidates, pins), group in self._group(tickets).items():
            policy = self._replica.policy(arm.learner)
            if policy.exact:
                if arm.learner in exact_learners:
                    self.postponed += group
                    continue
                exact_learners.add(arm.learner)
                self.exact = True
            # A published rule would wait for ever on a current item that a pin keeps from it.
            without = layout.retired_or_pinned if policy.exact else layout.retired_by_hand
            slot_pool = self._pools.eligible(layout.tags, without)
            pool = self._narrow(
                self._pools.eligible(layout.tags, without, tags) if tags else slot_pool, arm, candidates
            )
            positions = _open_positions(count, tuple(position for position, _ in pins) if pins else ())
            if len(positions) and len(pool.items):
                starts, known = self._known(group, pins)
                requests = Requests(self._now, pool, slot_pool, positions, starts, known, layout.settings.confirm_views)
                choices = policy.choose(requests, rng)
                rows = zip(group, choices.items.tolist(), choices.flags.tolist(), strict=True)
            else:
                rows = zip(group, ([] for _ in group), ([] for _ in group), strict=True)
            for ticket, items, flags in rows:
                if items and items[-1] == NO_ITEM:
                    filled = items.index(NO_ITEM)
                    del items[filled:], flags[filled:]
                for position, item in pins:
                    items.insert(position, item)
                    flags.insert(position, PINNED)
                yield Row(ticket, arm, items, flags)

    def _group(
        self, tickets: list[Ticket]
    ) -> dict[tuple[Arm, int, tuple[str, ...], tuple[str, ...] | None, Pins], list[Ticket]]:
        """Requests that one call to a policy can decide together."""
        layout, capped_viewers = self._layout, set()
        groups: dict[tuple[Arm, int, tuple[str, ...], tuple[str, ...] | None, Pins], list[Ticket]] = {}
        for ticket in tickets:
            ask, viewer = ticket.ask, ticket.viewer
            if viewer and layout.settings.frequency_cap:
                if viewer in capped_viewers:  # what the cap bars depends on the viewer's request before
                    self.postponed.append(ticket)
                    continue
                capped_viewers.add(viewer)
            arm = layout.arm_for(viewer, ask.segment, ticket.variant, ticket.chance)
            pins = self._pins(ticket) if layout.pins else ()
            groups.setdefault((arm, ask.count, ask.tags, ask.candidates, pins), []).append(ticket)
        return groups

    def _pins(self, ticket: Ticket) -> Pins:
        layout = self._layout
        pins = pins_for(ticket.ask, layout, self._pools.index)
        if ticket.viewer and (cap := layout.settings.frequency_cap):
            remembered, slot = self._memories[ticket.viewer], layout.record.number
            return tuple(pin for pin in pins if memory.note(remembered, slot, pin[1], self._now)[1] < cap)
        return pins

    def _narrow(self, pool: Pool, arm: Arm, candidates: tuple[str, ...] | None) -> Pool:
        index = self._pools.index
        if arm.fixed_ids:
            allowed = set(arm.fixed_ids if candidates is None else candidates)
            listed = [item_id for item_id in dict.fromkeys(arm.fixed_ids) if item_id in allowed]
            return among(pool, index.numbers_of(reversed(listed)))
        return pool if candidates is None else among(pool, sorted(set(index.numbers_of(candidates))))

    def _known(self, group: list[Ticket], pins: Pins) -> tuple[NDArray[np.int32], NDArray[np.void]]:
        if not pins and not any(ticket.viewer or ticket.ask.exclude for ticket in group):
            return _no_starts(len(group)), _NOTHING_KNOWN
        pinned, numbers_of = [item for _, item in pins], self._pools.index.numbers_of
        return memory.known(
            [self._memories.get(ticket.viewer, b"") for ticket in group],
            [numbers_of(ticket.ask.exclude) + pinned for ticket in group],
            self._layout.record.number,
            self._now,
            self._layout.settings.frequency_cap,
        )


def passes(ask: Ask, number: int, layout: Layout, index: Index) -> bool:
    """Whether an item that an editor named may be shown. It need not carry the slot's tags."""
    if not index.admits(number, ask.tags):
        return False
    item_id = index.ids[number]
    barred = item_id in ask.exclude or item_id in layout.retired_by_hand
    return not barred and (ask.candidates is None or item_id in ask.candidates)


def pins_for(ask: Ask, layout: Layout, index: Index) -> Pins:
    return tuple(
        (position, number)
        for position, item_id in layout.pins
        if position < ask.count and (number := index.numbers.get(item_id)) and passes(ask, number, layout, index)
    )


@lru_cache(maxsize=1024)
def _open_positions(count: int, pinned: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.array([position for position in range(count) if position not in pinned], np.uint8)


@lru_cache(maxsize=1024)
def _no_starts(size: int) -> NDArray[np.int32]:
    return np.zeros(size + 1, np.int32)
