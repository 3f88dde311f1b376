"""The tests of items' versions in one slot. Every variant and segment shares them."""

from typing import Final

import numpy as np

from ennui.compiled import Floats
from ennui.evidence.events import CLICK, IMPRESSION, MUTED, REVISION, REWARD, UNCONFIRMED, VIEW, Events
from ennui.experiments.headlines import HeadlineTest

MOST_TESTS: Final = 2000  # those that were served least recently make way
_FIELDS: Final = ["kind", "flags", "repeat", "item", "served_at", "reward", "version"]


class Headlines(dict[int, HeadlineTest]):
    """By item."""

    __slots__ = ()

    def observe(self, events: Events) -> None:
        for kind, flags, repeat, item, served_at, reward, version in events[_FIELDS].tolist():
            if not version:
                continue
            if kind == IMPRESSION:
                self[item] = self.pop(item) if item in self else HeadlineTest()
                self[item].serve(version, served_at)
                if len(self) > MOST_TESTS:
                    del self[next(iter(self))]
            if test := self.get(item):
                teaches = not repeat and not flags & MUTED
                if kind == (VIEW if flags & UNCONFIRMED else IMPRESSION):
                    test.add(version, served_at, 1, 0, teaches=teaches)
                elif kind == REWARD:
                    test.add(version, served_at, 0, reward, teaches=teaches)
                elif kind == REVISION:
                    test.add(version, served_at, 0, reward - CLICK, teaches=False)

    def snapshot(self) -> Floats:
        return np.array([(item, *row) for item, test in self.items() for row in test.rows()], float).reshape(-1, 6)

    def restore(self, rows: Floats) -> None:
        for item, *row in rows.tolist():
            self.setdefault(int(item), HeadlineTest()).restore(*row)
