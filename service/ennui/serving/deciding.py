"""Puts a batch of one slot's requests to its policies, after editors' pins and the requests' own filters."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.catalogue.index import Index
from ennui.catalogue.pools import Pools, among
from ennui.contract.public import Ask
from ennui.policies.base import NO_ITEM, VIEWER_ITEM, Pool, Requests
from ennui.policies.events import ASIDE
from ennui.replica.state import Replica
from ennui.serving import viewer_memory
from ennui.serving.pending import PendingRequest
from ennui.serving.slot_config import LearnerRoute, SlotConfig

PINNED = 0x100 | ASIDE  # the high bit is for the answer, and goes no further
Pins = tuple[tuple[int, int], ...]  # position and item

_NO_VIEWER_ITEMS = np.zeros(0, VIEWER_ITEM)


class Row(NamedTuple):
    request: PendingRequest
    route: LearnerRoute
    items: list[int]
    flags: list[int]


class Decider:
    def __init__(
        self, config: SlotConfig, replica: Replica, pools: Pools, memories: Mapping[bytes, bytes], now: float
    ) -> None:
        self._config = config
        self._replica = replica
        self._pools = pools
        self._memories = memories
        self._now = now
        self.postponed: list[PendingRequest] = []
        self.exact = False

    def decide(self, requests: list[PendingRequest], rng: np.random.Generator) -> Iterator[Row]:
        config, exact_learners = self._config, set()
        for (route, count, tags, candidates, pins), group in self._group(requests).items():
            policy = self._replica.policy(route.learner)
            if policy.exact:
                if route.learner in exact_learners:
                    self.postponed += group
                    continue
                exact_learners.add(route.learner)
                self.exact = True
            # A published rule would wait for ever on a current item that a pin keeps from it.
            without = config.retired_or_pinned if policy.exact else config.retired_by_hand
            slot_pool = self._pools.eligible(config.tags, without)
            pool = self._narrow(
                self._pools.eligible(config.tags, without, tags) if tags else slot_pool, route, candidates
            )
            positions = _open_positions(count, tuple(position for position, _ in pins) if pins else ())
            if len(positions) and len(pool.items):
                starts, viewer_items = self._viewer_items(group, pins)
                asked = Requests(
                    self._now, pool, slot_pool, positions, starts, viewer_items, config.settings.confirm_views
                )
                choices = policy.choose(asked, rng)
                rows = zip(group, choices.items.tolist(), choices.flags.tolist(), strict=True)
            else:
                rows = zip(group, ([] for _ in group), ([] for _ in group), strict=True)
            for request, items, flags in rows:
                if items and items[-1] == NO_ITEM:
                    filled = items.index(NO_ITEM)
                    del items[filled:], flags[filled:]
                for position, item in pins:
                    items.insert(position, item)
                    flags.insert(position, PINNED)
                yield Row(request, route, items, flags)

    def _group(
        self, requests: list[PendingRequest]
    ) -> dict[tuple[LearnerRoute, int, tuple[str, ...], tuple[str, ...] | None, Pins], list[PendingRequest]]:
        """Requests that one call to a policy can decide together."""
        config, capped_viewers = self._config, set()
        groups: dict[tuple[LearnerRoute, int, tuple[str, ...], tuple[str, ...] | None, Pins], list[PendingRequest]] = {}
        for request in requests:
            ask, viewer = request.ask, request.viewer
            if viewer and config.settings.frequency_cap:
                if viewer in capped_viewers:  # what the cap bars depends on the viewer's request before
                    self.postponed.append(request)
                    continue
                capped_viewers.add(viewer)
            route = config.route_for(viewer, ask.segment, request.variant, request.chance)
            pins = self._pins(request) if config.pins else ()
            groups.setdefault((route, ask.count, ask.tags, ask.candidates, pins), []).append(request)
        return groups

    def _pins(self, request: PendingRequest) -> Pins:
        config = self._config
        pins = pins_for(request.ask, config, self._pools.index)
        if request.viewer and (cap := config.settings.frequency_cap):
            remembered, slot = self._memories[request.viewer], config.record.number
            return tuple(pin for pin in pins if viewer_memory.note(remembered, slot, pin[1], self._now)[1] < cap)
        return pins

    def _narrow(self, pool: Pool, route: LearnerRoute, candidates: tuple[str, ...] | None) -> Pool:
        index = self._pools.index
        if route.fixed_ids:
            allowed = set(route.fixed_ids if candidates is None else candidates)
            listed = [item_id for item_id in dict.fromkeys(route.fixed_ids) if item_id in allowed]
            return among(pool, index.numbers_of(reversed(listed)))
        return pool if candidates is None else among(pool, sorted(set(index.numbers_of(candidates))))

    def _viewer_items(self, group: list[PendingRequest], pins: Pins) -> tuple[NDArray[np.int32], NDArray[np.void]]:
        if not pins and not any(request.viewer or request.ask.exclude for request in group):
            return _no_starts(len(group)), _NO_VIEWER_ITEMS
        pinned, numbers_of = [item for _, item in pins], self._pools.index.numbers_of
        return viewer_memory.viewer_items(
            [self._memories.get(request.viewer, b"") for request in group],
            [numbers_of(request.ask.exclude) + pinned for request in group],
            self._config.record.number,
            self._now,
            self._config.settings.frequency_cap,
        )


def passes(ask: Ask, number: int, config: SlotConfig, index: Index) -> bool:
    """Whether an item that an editor named may be shown. It need not carry the slot's tags."""
    if not index.admits(number, ask.tags):
        return False
    item_id = index.ids[number]
    barred = item_id in ask.exclude or item_id in config.retired_by_hand
    return not barred and (ask.candidates is None or item_id in ask.candidates)


def pins_for(ask: Ask, config: SlotConfig, index: Index) -> Pins:
    return tuple(
        (position, number)
        for position, item_id in config.pins
        if position < ask.count and (number := index.numbers.get(item_id)) and passes(ask, number, config, index)
    )


@lru_cache(maxsize=1024)
def _open_positions(count: int, pinned: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.array([position for position in range(count) if position not in pinned], np.uint8)


@lru_cache(maxsize=1024)
def _no_starts(size: int) -> NDArray[np.int32]:
    return np.zeros(size + 1, np.int32)
