"""Tells every slot how an item has done in the body of evidence that knows it best.

Workers do this apart, from their replicas. What a slot makes of it reaches its log as `DESCRIBE` events.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ennui.catalogue.index import Index
from ennui.compiled import Floats, Table
from ennui.evidence.conditions import CLICKED, GUESSED_WEIGHTS, POSITION, REPEAT, SILENT
from ennui.evidence.descriptions import HINT_CLICKS
from ennui.evidence.records import History
from ennui.evidence.tables import Evidence, Items

_ROWS_A_TURN: Final = 1024
_STEPS: Final = 8


@dataclass(slots=True)
class _Sweep:
    progress: tuple[int, int] = (0, 0)  # the evidence's, at the last turn
    turn: int = 0
    turns_left: int = 0
    typical: float = 0.0  # the last rate, for a turn whose sample has no reward


class Elsewhere:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._sweeps: dict[int, _Sweep] = {}  # by source

    def share(self, source: int, evidence: Evidence, latest: Items) -> None:
        """One turn: the items served lately, and a share of the rest. Turns go on until all are up to date."""
        totals, sweep = evidence.totals[0], self._sweeps.setdefault(source, _Sweep())
        stride, progress = 1 + evidence.size // _ROWS_A_TURN, (totals.seen, totals.rewards)
        if progress != sweep.progress:
            sweep.progress, sweep.turns_left = progress, stride
        if not sweep.turns_left or not totals.rewards:
            return
        sweep.turn, sweep.turns_left = sweep.turn + 1, sweep.turns_left - 1
        sample, others = np.arange(sweep.turn % stride, evidence.size, stride), evidence.rows_of(latest)
        others = others[(others >= 0) & (others % stride != sweep.turn % stride)]
        histories = evidence.histories[np.concatenate([sample, others])]
        rewards = histories["rewarded"][:, CLICKED:SILENT].sum(1)
        exposure = _exposure(evidence, histories)
        if typical := _typical_rate(rewards[: len(sample)], exposure[: len(sample)]) or sweep.typical:
            sweep.typical = typical
            self._write(source, histories["item"], rewards, exposure * typical)

    def keep_only(self, sources: Collection[int]) -> None:
        """Withdraws the records of evidence that is no longer in use, and lets the rest take their place."""
        if gone := [source for source in self._sweeps if source not in sources]:
            items = np.flatnonzero(np.isin(self.index.traits["source"], gone))
            self._set(items, 0, 0, 0)
            self._sweeps = {source: _Sweep() for source in self._sweeps if source in sources}

    def _write(self, source: int, items: Items, rewards: Floats, expected: Floats) -> None:
        traits = self.index.traits
        known = items < len(traits)
        items, rewards, expected = items[known], rewards[known], expected[known]
        wins = (expected >= traits["expected_elsewhere"][items]) | (traits["source"][items] == source)
        self._set(items[wins], rewards[wins], expected[wins], source)

    def _set(self, items: NDArray[np.integer], rewards: Floats | int, expected: Floats | int, source: int) -> None:
        traits = self.index.traits
        traits["rewards_elsewhere"][items], traits["expected_elsewhere"][items] = rewards, expected
        traits["source"][items] = source


def _exposure(evidence: Evidence, histories: Table[History]) -> Floats:
    """In first views in first place, since each item's last revival."""
    buckets, counts = evidence.buckets(histories), histories["buckets"]
    conditions, repeats = buckets["conditions"], buckets["conditions"][:, REPEAT:CLICKED]
    worth = conditions[:, POSITION:REPEAT] @ GUESSED_WEIGHTS[POSITION:REPEAT]
    worth *= repeats @ GUESSED_WEIGHTS[REPEAT:CLICKED] / np.maximum(repeats.sum(1), 1e-9)
    worth *= buckets["last_at"] >= histories["revived_at"].repeat(counts)
    return np.bincount(np.arange(len(counts)).repeat(counts), worth, len(counts)).astype(float)


def _typical_rate(rewards: Floats, exposure: Floats) -> float:
    """The mean of the items' rates, each shrunk to that mean. The slot's own average is mostly its leader's."""
    if not rewards.any() or not exposure.any():
        return 0.0
    rate = rewards.sum() / exposure.sum()
    for _ in range(_STEPS):
        weights = 1 / (HINT_CLICKS + rate * exposure)
        rate = rewards @ weights / (exposure @ weights)
    return float(rate)
