"""Textbook Thompson sampling: Beta(1, 1) priors on bounded rewards, and Gaussian ones on unbounded rewards.

Up to `SHARED_BY` requests of a batch share a draw. In a large pool a draw covers the leaders and a uniform sample of
the rest, which keeps its cost flat and explores a little less than drawing for every item would.
"""

import math
from typing import Literal

import numpy as np

from ennui.compiled import Floats, compiled
from ennui.policies.base import SMALL_POOL, Choices, Policy, PolicySettings, Requests, RewardRange, boosted
from ennui.policies.counting import Counting
from ennui.policies.fill import depth, fill, ranked
from ennui.policies.hashing import uniform_at

SHARED_BY = 25
SAMPLED = 256


class Thompson(Counting):
    def __init__(self, reward_range: RewardRange) -> None:
        super().__init__()
        self._range = reward_range

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        if requests.size > SHARED_BY:
            starts = requests.viewer_starts
            parts = (starts[first : first + SHARED_BY + 1] for first in range(0, requests.size, SHARED_BY))
            items, flags = zip(
                *(self.choose(requests._replace(viewer_starts=part), rng) for part in parts), strict=True
            )
            return Choices(np.concatenate(items), np.concatenate(flags))
        pool, needed = requests.pool.items, depth(requests)
        sample = pool[(rng.random(SAMPLED) * len(pool)).astype(np.intp)] if len(pool) > SMALL_POOL else None
        contenders = self.contenders(requests, needed, sample)
        draws = boosted(self._draw(*self.counts(contenders), rng), requests.boosts, contenders)
        return fill(requests, ranked(contenders, draws, needed), rng)

    def standing(self, shown: Floats, earned: Floats) -> Floats:
        if self._range:
            return (self._successes(shown, earned, *self._range) + 1) / (shown + 2)
        return (earned + self._mean_and_spread()[0]) / (shown + 1)

    def _draw(self, shown: Floats, earned: Floats, rng: np.random.Generator) -> Floats:
        if self._range:
            draws = self._successes(shown, earned, *self._range)
            _draw_betas(draws, shown, int(rng.random() * 2**53))
            return draws
        noise = self._mean_and_spread()[1] * rng.standard_normal(len(shown))
        return self.standing(shown, earned) + noise / np.sqrt(shown + 1)

    @staticmethod
    def _successes(shown: Floats, earned: Floats, low: float, high: float) -> Floats:
        if (low, high) != (0, 1):
            earned = np.maximum((earned - low * shown) / (high - low), 0)
        return np.minimum(earned, shown)

    def _mean_and_spread(self) -> tuple[float, float]:
        """Of all the slot's rewards: the prior, worth one impression."""
        shown, earned, squares = self.totals.tolist()
        mean = earned / max(shown, 1)
        return mean, math.sqrt(max(squares / max(shown, 1) - mean**2, 0)) or 1


@compiled
def _gamma(shape: float, counter: int) -> tuple[float, int]:
    """Marsaglia and Tsang's method, for a shape of 1 or more. Returns the draw and the next counter."""
    third_less = shape - 1 / 3
    while True:
        across, up, accept = 2 * uniform_at(counter) - 1, 2 * uniform_at(counter + 1) - 1, uniform_at(counter + 2)
        counter += 3
        radius = across**2 + up**2
        if 0 < radius < 1:
            normal = across * math.sqrt(-2 * math.log(radius) / radius)
            cube = (1 + normal / math.sqrt(9 * third_less)) ** 3
            if cube > 0 and (
                accept < 1 - 0.0331 * normal**4
                or math.log(accept) < normal**2 / 2 + third_less * (1 - cube + math.log(cube))
            ):
                return third_less * cube, counter


@compiled
def _draw_betas(successes: Floats, shown: Floats, counter: int) -> None:
    """Replace each count of successes with a posterior draw. NumPy's own sampler is slow to call."""
    for index in range(len(shown)):
        wins, counter = _gamma(successes[index] + 1, counter)
        losses, counter = _gamma(shown[index] - successes[index] + 1, counter)
        successes[index] = wins / (wins + losses)


class ThompsonSettings(PolicySettings):
    """The item with the highest draw from its posterior."""

    name: Literal["thompson"] = "thompson"

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return Thompson(reward_range)
