"""The readers of a world, for the simulator, the load tester and the demo alike.

Time is counted in steps, one a request. Items are numbered in order of arrival.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats
from ennui.errors import InvalidError
from ennui.policies.base import Items
from ennui.policies.hashing import EMPTY, cells_for
from ennui.simulation.chances import (
    ITEM,
    LAWS,
    REACTION,
    ROTTING,
    Records,
    likeliest,
    react,
    seasonality,
    show_likeliest,
    viewer_at,
    viewers_from,
    worn_rate,
)
from ennui.simulation.rates import read_rates
from ennui.simulation.signals import Signals
from ennui.simulation.suiting import best_suited, suit
from ennui.simulation.world import DAY_SECONDS, SHIPPED, World

HIGHEST_RATE = 0.9
LIFE_SPREAD = 0.7
MOST_MEETINGS = 10**8
UNTRIED_IN_STOCK = 2048
RESURGENCES = 50  # the moments at which items rise again
_NO_FACTORS: Floats = np.empty((0, 0))


class Audience(ABC):
    def __init__(self, world: World) -> None:
        self.world = world
        self.earned = 0.0  # the sum of the true chances, or means, of all that was shown
        self.laws = np.zeros(1, LAWS)
        self.signals: Signals | None = None

    def viewer(self, step: int) -> int | None:
        return viewer_at(self.laws, step) if self.world.audience.viewers else None

    def viewers(self, step: int, count: int) -> NDArray[np.int32]:
        """`viewer` for so many steps, in a world that has viewers."""
        viewers = np.empty(count, np.int32)
        viewers_from(self.laws, step, viewers)
        return viewers

    def title(self, item: int) -> str:
        return f"Story {item + 1}"

    @abstractmethod
    def available(self, step: int) -> int:
        """How many items exist at this step."""

    @abstractmethod
    def show(self, step: int, shown: Items) -> Records:
        """React to requests from `step` on: a row each, a column a position. Each step is shown once, in any order.

        For each impression: its true `chance`, its `reward`, the step at which that is `due` (inf for silence), and
        whether it was `seen`.
        """

    @abstractmethod
    def true_rate(self, item: int, step: int) -> float:
        """Of an item that has been shown: for a new viewer, in first place."""

    @abstractmethod
    def times_shown(self, item: int) -> int: ...


class ClickAudience(Audience):
    def __init__(self, world: World, seed: int) -> None:
        super().__init__(world)
        rng = np.random.default_rng(seed)
        catalogue, readers, pace = world.items, world.audience, world.requests_per_second
        self._titles: list[str | None] = []
        if catalogue.rates_from:
            rates, titles = read_rates(catalogue.rates_from)
            order = rng.permutation(len(rates))[: catalogue.count]
            fresh, self._titles = rates[order], [titles[row] for row in order]
        else:
            spread = np.exp(catalogue.spread * rng.standard_normal(catalogue.count or 0))
            fresh = np.minimum((catalogue.median_rate or 0) * spread, HIGHEST_RATE)

        self._items = items = np.zeros(len(fresh), ITEM)
        items["life"] = (world.rotting.life or 1) * np.exp(LIFE_SPREAD * rng.standard_normal(len(fresh)))
        if catalogue.at_start is not None:
            later = items["arrives"][catalogue.at_start :]
            later[:] = np.sort(rng.integers(1, world.requests, len(later)))
        items["ages_from"] = items["arrives"]
        self._arrivals = items["arrives"].tolist()
        self._weights = np.array(readers.positions, np.float64)

        meetings = min((readers.viewers or 0) * len(fresh), world.requests * len(self._weights))
        if meetings > MOST_MEETINGS:
            raise InvalidError(f"viewers could meet items in over {MOST_MEETINGS:,} pairs: use fewer requests")
        self._pairs = np.full(cells_for(meetings), EMPTY, np.int64)
        self._meetings = np.zeros(len(self._pairs), np.int32)
        self.laws[0] = (
            rng.integers(2**62),
            ROTTING.index(world.rotting.kind),
            readers.viewers or 0,
            world.rotting.floor,
            world.rotting.recovery or 0,
            readers.repeat,
            readers.after_click,
            readers.daily_swing,
            readers.weekend,
            readers.unseen.share if readers.unseen else 0,
            readers.unseen.length if readers.unseen else 1,
            DAY_SECONDS * pace,
            readers.click_delay * pace,
        )

        self._rng, self._curves = rng, np.ones((1, 2))
        if catalogue.hits:
            fresh = np.where(rng.random(len(fresh)) < catalogue.hits.share, fresh * catalogue.hits.factor, fresh)
        if catalogue.tail:
            fresh = fresh * (1 - rng.random(len(fresh))) ** (-1 / catalogue.tail)
        if world.rotting.kind == "stories":
            self._curves = _story_curves()
            items["story"], items["life"] = rng.integers(len(self._curves), size=len(fresh)), world.rotting.life
        if world.has_signals:
            self.signals = Signals(world, seed, fresh, items["arrives"].copy(), self.viewers)
            fresh, items["ages_from"] = self.signals.rates, items["arrives"] - self.signals.ages
        self._highest = 1.0 if catalogue.rates_from else HIGHEST_RATE
        self._usual = fresh  # before any shift
        self._set_rates(fresh)
        self._changes = sorted(self._plan_changes(), key=lambda change: -change[0])  # the next is last

    def title(self, item: int) -> str:
        return (self._titles and self._titles[item]) or super().title(item)

    def available(self, step: int) -> int:
        return bisect_right(self._arrivals, step)

    def show(self, step: int, shown: Items) -> Records:
        if step + len(shown) > self.world.requests:
            raise ValueError("the world has ended")
        if self._changes:
            self._change_until(step)
        reactions = np.empty(shown.shape, REACTION)
        factors = _NO_FACTORS
        if self.signals:
            factors = np.empty(shown.shape)
            suit(self.signals.topics, self.laws, step, self.signals.visits(step, len(shown)), shown, factors)
        self.earned += react(
            self.laws, self._curves, self._items, self._weights, self._pairs, self._meetings, step, shown, factors,
            reactions,
        )  # fmt: skip
        return reactions

    def best(self, step: int, requests: int) -> Items:
        """What the oracle shows: the likeliest item in the strongest position, and so on."""
        self._change_until(step)
        rows = np.empty((requests, len(self._weights)), np.int32)
        truth = self.laws, self._curves, self._items, self._by_fresh_rate, self._pairs, self._meetings
        if self.signals:
            visits, rates = self.signals.visits(step, requests), np.full(len(self._items), -1.0)
            best_suited(self.signals.topics, visits, *truth, step, rates, rows)
        else:
            likeliest(*truth, step, rows)
        return rows.take((-self._weights).argsort().argsort(), axis=1)

    def show_best(self, start: int, stop: int, batch: int) -> None:
        """`show` the `best` from step `start` to `stop`, deciding once a batch."""
        if self.signals:
            for step in range(start, stop, batch):
                self.show(step, self.best(step, min(batch, stop - step)))
            return
        weights, shape = -np.sort(-self._weights), (batch, len(self._weights))
        while start < stop:
            self._change_until(start)
            change = self._changes[-1][0] if self._changes else stop
            end = min(stop, change + (start - change) % batch)  # it takes hold at the start of a batch
            truth = self.laws, self._curves, self._items, self._by_fresh_rate, weights, self._pairs, self._meetings
            self.earned += show_likeliest(*truth, (start, end), np.empty(shape, np.int32), np.empty(shape, REACTION))
            start = end

    def true_rate(self, item: int, step: int) -> float:
        rate = worn_rate(self.laws[0], self._curves, self._items[item], step)
        return rate * seasonality(self.laws[0], step) * float(self._weights[0])

    def times_shown(self, item: int) -> int:
        return int(self._items["shown"][item])

    def _plan_changes(self) -> Iterator[tuple[int, Callable[[], None]]]:
        world, rng = self.world, self._rng
        if shifts := world.audience.shifts:
            for step in rng.integers(1, world.requests, shifts.count).tolist():
                yield step, partial(self._shift, shifts.spread)
        if resurgent := world.items.resurgent:
            chosen = rng.permutation(np.flatnonzero(rng.random(len(self._items)) < resurgent.share))
            for step, items in zip(
                rng.integers(1, world.requests, RESURGENCES).tolist(), np.array_split(chosen, RESURGENCES), strict=True
            ):
                yield step, partial(self._renew, items, rng.choice(self._usual, len(items)) * resurgent.factor, step)

    def _change_until(self, step: int) -> None:
        while self._changes and self._changes[-1][0] <= step:
            self._changes.pop()[1]()

    def _shift(self, spread: float) -> None:
        """Another audience arrives, with its own liking for each item and for clicking at all."""
        own, common = self._rng.standard_normal(len(self._items)), self._rng.standard_normal()
        self._set_rates(self._usual * np.exp(spread * (own + common / 2)))

    def _renew(self, numbers: NDArray[np.intp], rates: Floats, step: int) -> None:
        items, fresh = self._items, self._items["fresh"].copy()
        fresh[numbers] = self._usual[numbers] = rates
        items["wear"][numbers], items["ages_from"][numbers] = 0, np.maximum(items["arrives"][numbers], step)
        self._set_rates(fresh)

    def _set_rates(self, fresh: Floats) -> None:
        self._items["fresh"] = self._items["ceiling"] = np.minimum(fresh, self._highest)
        self._by_fresh_rate = np.argsort(-self._items["fresh"]).astype(np.int32)


@cache
def _story_curves() -> Floats:
    """Each real story's appeal by hour of age, as a share of its peak."""
    appeal = np.loadtxt(SHIPPED / "ageing.csv", delimiter=",", skiprows=1)
    curves: Floats = appeal / appeal.max(axis=1, keepdims=True)
    return curves


class PaperAudience(Audience):
    """The experiment of Kim, Vojnovic and Yun (2024): endless items, Gaussian rewards, and no delay."""

    def __init__(self, world: World, seed: int) -> None:
        super().__init__(world)
        self._rng = np.random.default_rng(seed)
        self.noise = world.audience.noise * self._rng.standard_normal(world.requests)
        self.losses = 1 / (np.arange(1, world.requests + 1) * math.log(world.requests))
        self._lost_before = np.concatenate([[0], self.losses.cumsum()])
        self._means: dict[int, float] = {}
        self._shown: dict[int, int] = {}

    def draw_mean(self) -> float:
        """Drawn at an item's first showing, so that the order in which a policy takes items changes nothing."""
        return float(1 - self._rng.random() ** (1 / (self.world.items.beta or 1)))

    def decline(self, mean: float, step: int, count: int) -> Floats:
        """The means of an item that is shown `count` times in a row."""
        lost: Floats = self._lost_before[step : step + count] - self._lost_before[step]
        return mean - lost

    def available(self, step: int) -> int:
        return UNTRIED_IN_STOCK << (len(self._means) // (UNTRIED_IN_STOCK // 2)).bit_length()

    def show(self, step: int, shown: Items) -> Records:
        reactions = []
        steps = slice(step, step + len(shown))
        rows = zip(shown[:, 0].tolist(), self.noise[steps].tolist(), self.losses[steps].tolist(), strict=True)
        for due, (item, noise, loss) in enumerate(rows, step):
            if item < 0:
                reactions.append((0.0, 0.0, math.inf, False))
                continue
            if item not in self._means:
                self._means[item] = self.draw_mean()
            mean = self._means[item]
            reactions.append((mean, mean + noise, due, True))
            self.earned += mean
            self._means[item] = mean - loss
            self._shown[item] = self._shown.get(item, 0) + 1
        return np.array(reactions, REACTION).reshape(shown.shape)

    def true_rate(self, item: int, step: int) -> float:
        return self._means[item]

    def times_shown(self, item: int) -> int:
        return self._shown.get(item, 0)


def audience_of(world: World, seed: int) -> Audience:
    return (PaperAudience if world.is_paper else ClickAudience)(world, seed)
