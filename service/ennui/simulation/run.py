"""One run of a policy against an audience, through the engine that the service runs."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ennui.compiled import Table
from ennui.engine.deciding import MUST_WAIT, Engine, Pins, uncapped
from ennui.engine.rules import REQUESTER, Records, Rules, anonymous
from ennui.engine.viewer_memory import Memories
from ennui.evidence.descriptions import NO_TRAITS, Traits
from ennui.evidence.events import Events
from ennui.evidence.signals import NO_READERS, Reader
from ennui.policies.base import NO_ITEM, Choices, Policy, Pool, Requests
from ennui.policies.memoryless import Memoryless
from ennui.simulation.audience import Audience, ClickAudience
from ennui.simulation.delivery import Delivery
from ennui.simulation.site import Site
from ennui.simulation.world import World

BATCH = 25
LARGEST_PAPER_BATCH = 500
PAPER_OVERSHOOT = 8
_VIEWERS_DRAWN_AHEAD = 4096


class Oracle(Memoryless):
    """Knows every true chance, and shows the highest."""

    def __init__(self, audience: ClickAudience) -> None:
        self._audience = audience

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        world = self._audience.world
        items = self._audience.best(round((requests.now - world.epoch) * world.requests_per_second), requests.size)
        return Choices(items, np.zeros(items.shape, np.uint8))


def play(audience: Audience, policy: Policy, seed: int, *, workers: int = 1, batch: int | None = None) -> Iterator[int]:
    """Serve the whole world, yielding the requests served so far after each batch.

    With several `workers`, a batch is decided without the events of the others' latest batches. The service never lets
    that happen to an exact policy.
    """
    world, rng = audience.world, np.random.default_rng([seed, 1])
    pace, last, count, viewers = (
        world.requests_per_second,
        world.requests,
        len(world.audience.positions),
        world.audience.viewers,
    )
    rules = Rules(0, world.slot.frequency_cap, confirm_views=world.slot.confirm_views, first_item=0)
    engine = Engine(rules, Memories(viewers or 0, audience.available(last)))
    delivery, requesters_at = Delivery(engine, world, keeps_muted=policy.counts_evidence), _Requesters(audience).at
    site = Site(world, audience.signals, engine, policy) if audience.signals else None
    observe, traits = (site.observe, site.traits) if site else (policy.observe, NO_TRAITS)
    epoch, readers = world.epoch, NO_READERS
    choose = partial(_choose_under_cap, engine) if viewers and rules.frequency_cap else engine.choose
    unseen: deque[Events] = deque()
    lag = 0 if policy.exact else workers - 1
    paces_itself = batch is None and world.is_paper
    step, stocked, size = 0, -1, batch or (1 if world.is_paper else BATCH)
    while step < last:
        if (available := audience.available(step)) != stocked:
            stocked, (pool, pins) = available, _stock(world, available, policy, traits)
        asking = size if step + size <= last else last - step
        requesters = requesters_at(step, asking) if viewers else anonymous(asking)
        now = epoch + step / pace
        if site:
            requesters, readers = site.ask(step, now, requesters, pool)
        choices = choose(policy, rng, now, pool, pool, count, pins, requesters, (), readers)
        if (served := len(choices.items)) < asking:
            requesters = requesters[:served]
        reactions = audience.show(step, choices.items)
        if site:
            unseen.append(site.events(step, now, requesters, choices, reactions, pool))
        else:
            unseen.append(delivery.events(step, requesters, choices, reactions))
        if len(unseen) > lag:
            observe(unseen.popleft())
        step += served
        if paces_itself:
            # Rewards come at once here, so a batch stays a small part of what its items have already been shown.
            least_shown = min(map(audience.times_shown, set(choices.items[:, 0].tolist())))
            size = min(1 + least_shown // PAPER_OVERSHOOT, LARGEST_PAPER_BATCH)
        yield step


class _Requesters:
    """Who asks at each step. A viewer's number is their row of the memories, and one more is their id in events."""

    def __init__(self, audience: Audience) -> None:
        self._audience = audience
        self._drawn, self._first = np.zeros(0, REQUESTER), 0

    def at(self, step: int, size: int) -> Records:
        start = step - self._first
        if start + size > len(self._drawn):
            viewers = self._audience.viewers(step, size + _VIEWERS_DRAWN_AHEAD)
            self._drawn, self._first, start = np.zeros(len(viewers), REQUESTER), step, 0
            self._drawn["memory"], self._drawn["viewer"] = viewers, viewers + 1
            self._drawn["about"] = NO_ITEM
        return self._drawn[start : start + size]


def _stock(world: World, available: int, policy: Policy, traits: Table[Traits]) -> tuple[Pool, Pins]:
    pins = tuple(sorted((position - 1, item) for position, item in world.slot.pinned.items() if item < available))
    items = np.arange(available, dtype=np.int32)
    return Pool(np.delete(items, [item for _, item in pins]) if pins and policy.exact else items, traits), pins


def _choose_under_cap(
    engine: Engine,
    policy: Policy,
    rng: np.random.Generator,
    now: float,
    pool: Pool,
    slot_pool: Pool,
    count: int,
    pins: Pins,
    requesters: Records,
    excluded: Sequence[Sequence[int]],
    readers: Table[Reader],
) -> Choices:
    """For the requests before the first that must wait. An exact policy is asked only once a batch."""
    capped = np.array(engine.capped(requesters, pins, now))
    waits = capped != capped[0] if policy.exact else capped == MUST_WAIT
    capped = capped[: waits.argmax() or None]
    choices = Choices(np.empty((len(capped), count), np.int32), np.empty((len(capped), count), np.uint8))
    for alike in sorted(set(capped.tolist())):
        rows = np.flatnonzero(capped == alike)
        theirs = readers if readers is NO_READERS else readers[rows]
        choices.items[rows], choices.flags[rows] = engine.choose(
            policy,
            rng,
            now,
            pool,
            slot_pool,
            count,
            uncapped(pins, alike),
            requesters[rows],
            [excluded[row] for row in rows.tolist() if excluded],
            theirs,
        )
    return choices
