"""Ways to put `auto` in front of an audience."""

from collections import deque

import numpy as np

from ennui.evidence.events import REWARD
from ennui.policies.auto import AutoSettings
from ennui.simulation.audience import audience_of
from ennui.simulation.run import play
from ennui.simulation.world import World
from tests.policies.driver import Driver


def auto():
    return AutoSettings().build(None, 0)


def simulate(world, seed=0, **options):
    world = World.model_validate(world) if isinstance(world, dict) else world
    audience, policy = audience_of(world, seed), auto()
    deque(play(audience, policy, seed, **options), 0)
    return audience, policy


class Site(Driver):
    """Readers who click each item at its rate, within the same batch."""

    def __init__(self, rates, seed=0):
        super().__init__(auto(), len(rates))
        self.rates = np.array(rates, float)
        self.luck = np.random.default_rng(seed)

    def visit(self, requests, *, batch=50, seconds=1.0, draw=None, **asked):
        """Return what was shown. `draw` turns the shown items' rates into rewards other than clicks."""
        shown = []
        for _ in range(requests // batch):
            served = self.serve(batch, **asked)
            rates = self.rates[served["item"]]
            self.now += seconds
            if draw:
                self.report(served, REWARD, draw(rates))
            else:
                self.report(served[self.luck.random(len(served)) < rates], REWARD, 1)
            shown.append(served["item"])
        return np.concatenate(shown)


def share(shown, item):
    return np.mean(shown == item)
