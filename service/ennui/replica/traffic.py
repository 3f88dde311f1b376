"""A slot's recent impressions and rewards over time, counted when they were served."""

from typing import Final, Literal

import numpy as np
from numpy.typing import NDArray

Scale = Literal["second", "minute", "hour"]
_SECONDS: Final[dict[Scale, int]] = {"second": 1, "minute": 60, "hour": 3600}
_POINTS: Final = 180


class Traffic:
    """It holds only the periods that had any, so a quiet slot costs little."""

    def __init__(self) -> None:
        self._periods: dict[int, dict[int, tuple[int, float]]] = {seconds: {} for seconds in _SECONDS.values()}

    def observe(self, served_at: NDArray[np.float64], seen: NDArray[np.bool_], reward: NDArray[np.float64]) -> None:
        moments, which = np.unique(served_at.astype(np.int64), return_inverse=True)
        impressions, rewards = np.bincount(which[seen], minlength=len(moments)), np.bincount(which, reward)
        rows = list(zip(moments.tolist(), impressions.tolist(), rewards.tolist(), strict=True))
        for seconds, periods in self._periods.items():
            for moment, count, earned in rows:
                before = periods.get(moment // seconds, (0, 0.0))
                periods[moment // seconds] = before[0] + count, before[1] + earned
            oldest = max(periods, default=0) - _POINTS
            for period in [period for period in periods if period <= oldest]:
                del periods[period]

    def series(self, now: float) -> dict[Scale, list[tuple[float, int, float]]]:
        """Each period's start, impressions and reward, oldest first, from the first with any traffic."""
        found: dict[Scale, list[tuple[float, int, float]]] = {}
        for scale, seconds in _SECONDS.items():
            periods, end = self._periods[seconds], int(now // seconds) + 1
            first = min(
                (period for period, (count, _) in periods.items() if count and period >= end - _POINTS), default=end
            )
            found[scale] = [(period * seconds, *periods.get(period, (0, 0.0))) for period in range(first, end)]
        return found

    def snapshot(self) -> NDArray[np.float64]:
        """A row for each period: its length in seconds, its number, its impressions and its reward."""
        rows = [
            (seconds, period, *sums) for seconds, periods in self._periods.items() for period, sums in periods.items()
        ]
        return np.array(sorted(rows), np.float64).reshape(-1, 4)

    def restore(self, rows: NDArray[np.float64]) -> None:
        for seconds, period, impressions, reward in rows.tolist():
            self._periods[int(seconds)][int(period)] = int(impressions), reward
