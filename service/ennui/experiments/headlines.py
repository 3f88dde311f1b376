"""A test of one item's versions in one slot.

    rate of a version in a period = the item's rate in that period × the version's factor

The shares of the versions are fixed within a period, so the item's wear and age cancel out. The next period's follow
the rule for items: a version is shown for as long as its optimistic index clears that of the others.
Where the slot has a goal, that goal's events take the place of clicks.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats

ALPHA: Final = 0.05
LEAST_PERIOD: Final = 100  # first views
GROWTH: Final = 1 / 6  # a period lasts for this share of all before it
PERIODS: Final = 48
PRIOR_CLICKS: Final = 3  # what the guess that versions are alike is worth
OPTIMISM: Final = 0.5
FAIR_CLICKS: Final = 40  # a version keeps about an even share until its views should have earned so many
# Shares that the others keep whatever their index: so that the verdict comes, and after it, so that a change is seen.
UNDECIDED_SHARE, BEATEN_SHARE = 0.12, 0.02
TYPICAL_VARIANCE: Final = 15  # in clicks; sets where the verdict's boundary is tightest, and any value is valid
_TOTALS: Final = -1.0  # in a snapshot, in place of a period's start


class Standing(NamedTuple):
    """For each version."""

    factors: Floats
    shares: Floats
    winner: int | None  # the place of the one that clearly beats every other


class HeadlineTest:
    __slots__ = ("_first_views", "_periods", "_room", "_shares", "goal", "totals")

    def __init__(self) -> None:
        self.totals: dict[int, list[float]] = {}  # plain counts, by version: served, seen and reward
        self._periods: list[tuple[float, dict[int, list[float]]]] = []  # its start; by version, first views and clicks
        self._first_views = self._room = 0.0
        self.goal = 0
        self._shares: tuple[Sequence[int], list[float]] | None = None

    @property
    def successes(self) -> float:
        return sum(own[1] for _, counts in self._periods for own in counts.values())

    def serve(self, version: int, at: float, goal: int) -> None:
        if goal != self.goal:
            self.goal, self._periods, self._first_views, self._room = goal, [], 0.0, 0.0
        is_new = version not in self.totals
        self.totals.setdefault(version, [0, 0, 0])[0] += 1
        if self._room <= 0 or (is_new and self._first_views > LEAST_PERIOD):
            self._periods = [*self._periods[1 - PERIODS :], (at, {})]
            self._room, self._shares = max(LEAST_PERIOD, self._first_views * GROWTH // 1), None

    def count(self, version: int, seen: int, reward: float) -> None:
        self.totals[version][1] += seen
        self.totals[version][2] += reward

    def learn(self, version: int, served_at: float, seen: int, successes: int) -> None:
        """Only from a first showing, since a viewer's later ones are of a version that was drawn long ago."""
        self._first_views, self._room = self._first_views + seen, self._room - seen
        counts = next((counts for start, counts in reversed(self._periods) if start <= served_at), None)
        if counts is not None:
            own = counts.setdefault(version, [0, 0])
            own[:] = own[0] + seen, max(own[1] + successes, 0)

    def choose(self, versions: Sequence[int], chance: float) -> int:
        """Given a uniform draw."""
        if self._shares is None or self._shares[0] != versions:
            self._shares = versions, self.standing(versions).shares.cumsum().tolist()
        return next((each for each, edge in zip(versions, self._shares[1], strict=True) if chance < edge), versions[-1])

    def standing(self, versions: Sequence[int]) -> Standing:
        rows = [[counts.get(version, (0, 0)) for version in versions] for _, counts in self._periods]
        views, clicks = np.array(rows, float).reshape(-1, len(versions), 2).transpose(2, 0, 1)
        factors = np.ones(len(versions))
        for _ in range(12):  # iterative scaling
            expected = clicks.sum(1) / (views @ factors + 1e-9) @ views
            factors = (clicks.sum(0) + PRIOR_CLICKS) / (expected + PRIOR_CLICKS)
        leader = int(factors.argmax())
        beaten = _beaten(views, clicks, leader)

        steps, added = 6 * len(versions), np.zeros(len(versions))
        deviations = math.sqrt(OPTIMISM * math.log(2 + clicks.sum()))
        step = (GROWTH * clicks.sum() + 1) / steps
        for _ in range(steps):
            added[np.argmax(factors + deviations * np.sqrt(factors / (expected + PRIOR_CLICKS + added * step)))] += 1
        # A version can be compared only within periods that it shares, so an unlucky start must not starve it.
        early = 1 / len(versions) / (1 + (expected / FAIR_CLICKS) ** 4)
        floors = np.where(beaten, BEATEN_SHARE, UNDECIDED_SHARE) / (len(versions) - 1)
        floors = np.maximum(floors, early * ~beaten)
        shares = np.maximum(added / steps, floors)
        return Standing(factors, shares / shares.sum(), leader if beaten.sum() == len(versions) - 1 else None)

    def rows(self) -> Iterator[tuple[float, ...]]:
        """Five numbers each, which `restore` takes."""
        yield _TOTALS, 0, self._first_views, self._room, self.goal
        yield from ((_TOTALS, version, *counts) for version, counts in self.totals.items())
        for start, counts in self._periods:
            yield start, 0, 0, 0, 0
            yield from ((start, version, *own, 0) for version, own in counts.items())

    def restore(self, start: float, version: float, *counts: float) -> None:
        if start == _TOTALS and version:
            self.totals[int(version)] = list(counts)
        elif start == _TOTALS:
            self._first_views, self._room, self.goal = counts[0], counts[1], int(counts[2])
        elif version:
            self._periods[-1][1][int(version)] = list(counts[:2])
        else:
            self._periods.append((start, {}))


def _beaten(views: Floats, clicks: Floats, leader: int) -> NDArray[np.bool_]:
    """A score test within periods, against Robbins's mixture, so it holds however often it is looked at."""
    pair_clicks = clicks + clicks[:, [leader]]
    share = views[:, [leader]] / (views + views[:, [leader]] + 1e-9)
    score = (clicks[:, [leader]] - pair_clicks * share).sum(0)
    variance = (pair_clicks * share * (1 - share)).sum(0) + TYPICAL_VARIANCE
    boundary = np.sqrt(variance * (np.log(variance / TYPICAL_VARIANCE) + 2 * math.log(views.shape[1] / 2 / ALPHA)))
    beaten: NDArray[np.bool_] = score > boundary
    return beaten
