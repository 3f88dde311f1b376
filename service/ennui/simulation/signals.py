"""A world's signals, drawn for one seed: what they truly do to clicks, and what the site says of them."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats
from ennui.errors import InvalidError
from ennui.policies.base import NO_ITEM, Items
from ennui.simulation.suiting import ABOUT, GROUPS, VIEWER, Topics, Visits
from ennui.simulation.world import Past, Truthfulness, World

PAST_SPREAD: Final = 1.0  # of the logarithm of an item's past impressions
MOST_LIKINGS: Final = 10**7
_DRAWN_TOGETHER: Final = 4096  # requests


class Listings(NamedTuple):
    """What the site says of its items, a row each. What is withheld has no columns, or is 0."""

    tags: Items
    past: NDArray[np.int64]  # impressions and clicks
    ages: Floats  # on arrival, in requests


class Asks(NamedTuple):
    """What the site says of some requests, a row each."""

    context: NDArray[np.int32]  # a column a key, whose values count from 0
    about: Items


def tag_name(tag: int) -> str:
    return f"topic-{tag}"


class Signals:
    """Each part has random numbers of its own, so that adding one to a world leaves the others as they were."""

    def __init__(
        self, world: World, seed: int, rates: Floats, arrivals: NDArray[np.int64], viewers: Callable[[int, int], Visits]
    ) -> None:
        self._world, self._seed, self.arrivals, self._viewers = world, seed, arrivals, viewers
        for_tags, for_groups, for_past, for_dates = np.random.default_rng([seed, 2]).spawn(4)
        count, each, spread = (world.tags.count, world.tags.per_item, world.tags.spread) if world.tags else (0, 0, 0)
        tags = _distinct(for_tags, count, len(rates), each)
        self.appeals = spread * for_tags.standard_normal(count) / math.sqrt(each or 1)  # logarithms, by tag
        self.rates: Floats = rates * np.exp(self.appeals[tags].sum(axis=1))
        self.topics = _topics(world, for_groups, tags, count)
        self._first_groups = np.cumsum([0, *(key.values for key in world.context.values())], dtype=np.int32)

        self.ages, told_ages = np.zeros(len(rates)), np.zeros(len(rates))
        if world.dates:
            backlog = arrivals == 0
            self.ages[backlog] = for_dates.integers(world.dates.backlog + 1, size=backlog.sum())
            told_ages[backlog] = _as_told(for_dates, self.ages[backlog], world.dates.told)
        past = _past(for_past, world.past, self.rates) if world.past else np.zeros((len(rates), 2), np.int64)
        self.listings = Listings(
            tags[:, : each * world.sends("tags")], past * world.sends("past"), told_ages * world.sends("dates")
        )
        self._block = lru_cache(4)(self._draw_block)

    def visits(self, step: int, count: int) -> Visits:
        first, start = divmod(step, _DRAWN_TOGETHER)
        visits = self._block(first)[start : start + count]
        left = count - len(visits)
        return np.concatenate([visits, self.visits(step + len(visits), left)]) if left else visits

    def asks(self, step: int, count: int) -> Asks:
        visits, world = self.visits(step, count), self._world
        keys = len(world.context) * world.sends("context")
        about = visits[:, ABOUT] if world.sends("about") else np.full(count, NO_ITEM, np.int32)
        return Asks(visits[:, GROUPS : GROUPS + keys] - self._first_groups[:keys], about)

    def _draw_block(self, block: int) -> Visits:
        world, first, size = self._world, block * _DRAWN_TOGETHER, _DRAWN_TOGETHER
        rng = np.random.default_rng([self._seed, 3, block])
        visits = np.full((size, GROUPS + len(world.context) + bool(world.tastes)), NO_ITEM, np.int32)
        available, draws = self.arrivals.searchsorted(np.arange(first, first + size), "right"), rng.random(size)
        if world.about:
            visits[:, ABOUT] = np.where(available, draws * available, NO_ITEM)
        for place, key in enumerate(world.context.values()):
            shares = 1 / np.arange(1, key.values + 1)
            visits[:, GROUPS + place] = self._first_groups[place] + rng.choice(key.values, size, p=shares / sum(shares))
        if world.audience.viewers:
            visits[:, VIEWER] = self._viewers(first, size)
        if world.tastes:
            visits[:, -1] = self._first_groups[-1] + visits[:, VIEWER]
        return visits


def _distinct(rng: np.random.Generator, count: int, rows: int, each: int) -> Items:
    drawn = np.zeros((rows, each), np.int32)
    for place in range(each):
        drawn[:, place] = rng.integers(count - place, size=rows)
        for taken in np.sort(drawn[:, :place]).T:
            drawn[:, place] += drawn[:, place] >= taken
    return drawn


def _topics(world: World, rng: np.random.Generator, tags: Items, count: int) -> Topics:
    viewers, fatigue, each = world.audience.viewers or 0, world.fatigue, tags.shape[1] or 1
    groups = [(key.values, key.effect, key.main) for key in world.context.values()]
    if world.tastes:
        groups.append((viewers, world.tastes.effect, world.tastes.main))
    tiring = viewers if fatigue and fatigue.recent < 1 else 0
    if count * max(sum(size for size, *_ in groups), tiring) > MOST_LIKINGS:
        raise InvalidError(f"tags times viewers and context values is over {MOST_LIKINGS:,}: use fewer of either")

    def effects(spread: float, *shape: int) -> Floats:
        """Logarithms of factors whose mean is 1."""
        return spread * rng.standard_normal(shape) - spread**2 / 2

    likings = [np.zeros((0, count)), *(effects(effect / math.sqrt(each), size, count) for size, effect, _ in groups)]
    return Topics(
        tags,
        np.concatenate(likings).astype(np.float32),
        np.concatenate([np.zeros(0), *(effects(main, size) for size, _, main in groups)]),
        math.log(world.about.kinship) if world.about else 0.0,
        math.log(fatigue.page) if fatigue else 0.0,
        math.log(fatigue.recent) if fatigue else 0.0,
        float(fatigue.half_life) if fatigue else 1.0,
        np.zeros(tiring, np.int32),
        np.zeros((tiring, count), np.int32),
    )


def _as_told(rng: np.random.Generator, values: Floats, told: Truthfulness) -> Floats:
    """The same values, given to the right items, to any, or the highest to the lowest."""
    if told == "reversed":
        return np.sort(values)[::-1][values.argsort().argsort()]
    return rng.permutation(values) if told == "shuffled" else values


def _past(rng: np.random.Generator, past: Past, rates: Floats) -> NDArray[np.int64]:
    sizes, noise = rng.standard_normal((2, len(rates)))
    is_known = rng.random(len(rates)) < past.share
    impressions = np.ceil(past.impressions * np.exp(PAST_SPREAD * sizes)).astype(np.int64) * is_known
    there = past.level * _as_told(rng, rates, past.told) * np.exp(past.noise * noise)
    return np.column_stack([impressions, rng.binomial(impressions, np.minimum(there, 1))])
