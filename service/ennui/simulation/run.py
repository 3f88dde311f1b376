"""One run of a policy against an audience, through the interface that the service uses."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ennui.policies.base import Choices, Policy, Pool, Requests
from ennui.policies.events import Events
from ennui.policies.memoryless import Memoryless
from ennui.simulation.audience import Audience, ClickAudience
from ennui.simulation.ledger import Ledger

BATCH = 25
LARGEST_PAPER_BATCH = 500
PAPER_OVERSHOOT = 8


class Oracle(Memoryless):
    """Knows every true chance, and shows the highest."""

    def __init__(self, audience: ClickAudience) -> None:
        self._audience = audience

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        items = self._audience.best(round(requests.now * self._audience.world.requests_per_second), requests.size)
        return Choices(items, np.zeros(items.shape, np.uint8))


def play(audience: Audience, policy: Policy, seed: int, *, workers: int = 1, batch: int | None = None) -> Iterator[int]:
    """Serve the whole world, yielding the requests served so far after each batch.

    With several `workers`, a batch is decided without the events of the others' latest batches. The service never lets
    that happen to an exact policy.
    """
    world = audience.world
    rng = np.random.default_rng([seed, 1])
    ledger = Ledger(audience)
    positions = np.arange(len(world.audience.positions), dtype=np.uint8)
    pool = Pool(np.empty(0, np.int32))
    unseen: deque[Events] = deque()
    lag = 0 if policy.exact else workers - 1
    step, size = 0, batch or (1 if world.is_paper else BATCH)
    while step < world.requests:
        size = min(size, world.requests - step)
        if (available := audience.available(step)) != len(pool.items):
            pool = Pool(np.arange(available, dtype=np.int32))
        requests = Requests(step / world.requests_per_second, pool, pool, positions, *ledger.recall(step, size))
        choices = policy.choose(requests, rng)
        unseen.append(ledger.record(step, choices, audience.show(step, choices.items)))
        if len(unseen) > lag:
            policy.observe(unseen.popleft())
        step += size
        if batch is None and world.is_paper:
            # Rewards come at once here, so a batch stays a small part of what its items have already been shown.
            least_shown = min(map(audience.times_shown, set(choices.items[:, 0].tolist())))
            size = min(1 + least_shown // PAPER_OVERSHOOT, LARGEST_PAPER_BATCH)
        yield step
