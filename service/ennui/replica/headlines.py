"""The tests of items' versions in one slot. Every variant and segment shares them."""

from typing import Final

import numpy as np

from ennui.compiled import Floats
from ennui.evidence.events import (
    CLICK,
    IMPRESSION,
    MUTED,
    OUTCOME_SIGNS,
    REVISION,
    REWARD,
    UNCONFIRMED,
    VIEW,
    Events,
    outcome_of,
)
from ennui.experiments.headlines import HeadlineTest

MOST_TESTS: Final = 2000  # those that were served least recently make way
_COUNTED: Final = {IMPRESSION, VIEW, REWARD, REVISION, *OUTCOME_SIGNS}
_FIELDS: Final = ["kind", "flags", "repeat", "item", "served_at", "reward", "version"]


class Headlines(dict[int, HeadlineTest]):
    """By item."""

    __slots__ = ()

    def observe(self, events: Events, goal: int) -> None:
        events = events[events["version"] > 0]
        for row, outcome in zip(events[_FIELDS].tolist(), outcome_of(events).tolist(), strict=True):
            kind, flags, repeat, item, served_at, reward, version = row
            if kind == IMPRESSION:
                self[item] = self.pop(item) if item in self else HeadlineTest()
                self[item].serve(version, served_at, goal)
                if len(self) > MOST_TESTS:
                    del self[next(iter(self))]
            if kind not in _COUNTED or not (test := self.get(item)) or version not in test.totals:
                continue
            seen = int(kind == (VIEW if flags & UNCONFIRMED else IMPRESSION))
            test.count(version, seen, reward if kind == REWARD else reward - CLICK if kind == REVISION else 0)
            if not repeat and not flags & MUTED:
                successes = OUTCOME_SIGNS.get(kind, 0) * (outcome == goal) if goal else kind == REWARD and reward > 0
                test.learn(version, served_at, seen, successes)

    def snapshot(self) -> Floats:
        return np.array([(item, *row) for item, test in self.items() for row in test.rows()], float).reshape(-1, 6)

    def restore(self, rows: Floats) -> None:
        for item, *row in rows.tolist():
            self.setdefault(int(item), HeadlineTest()).restore(*row)
