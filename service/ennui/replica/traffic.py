"""A slot's recent impressions and rewards over time, counted when they were served."""

from typing import Final, Literal

import numpy as np
from numpy.typing import NDArray

Scale = Literal["second", "minute", "hour"]
_SECONDS: Final[dict[Scale, int]] = {"second": 1, "minute": 60, "hour": 3600}
_POINTS: Final = 180


class Traffic:
    def __init__(self) -> None:
        self.rings = np.zeros((len(_SECONDS), 3, _POINTS))  # per scale: each cell's period, impressions and reward

    def observe(self, served_at: NDArray[np.float64], seen: NDArray[np.bool_], reward: NDArray[np.float64]) -> None:
        whole_seconds = served_at.astype(np.int64)
        for (periods, impressions, rewards), seconds in zip(self.rings, _SECONDS.values(), strict=True):
            period = whole_seconds // seconds
            cell = period % _POINTS
            before = periods.copy()
            np.maximum.at(periods, cell, period.astype(np.float64))
            current, kept = periods[cell] == period, periods == before
            impressions[:] = impressions * kept + np.bincount(cell, seen & current, _POINTS)
            rewards[:] = rewards * kept + np.bincount(cell, reward * current, _POINTS)

    def series(self, now: float) -> dict[Scale, list[tuple[float, int, float]]]:
        """Each period's start, impressions and reward, oldest first, from the first with any traffic."""
        found: dict[Scale, list[tuple[float, int, float]]] = {}
        for (periods, impressions, rewards), (scale, seconds) in zip(self.rings, _SECONDS.items(), strict=True):
            period = int(now // seconds) + np.arange(1 - _POINTS, 1)
            cell = period % _POINTS
            held = periods[cell] == period
            columns = (period * seconds, (impressions[cell] * held).astype(int), rewards[cell] * held)
            found[scale] = list(zip(*(column[columns[1].cumsum() > 0].tolist() for column in columns), strict=True))
        return found
