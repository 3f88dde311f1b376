"""Viewer ids that stand for many readers, as when a page sends `undefined`, or is cached with one reader's id in it.

An id is a crowd's once its requests, times its share of the slot's requests since it was first noticed, reach 500. So
it takes 500 requests at all of the traffic, and 5,000 at a tenth. Both counts halve each week.
"""

from collections import Counter
from typing import Final

import numpy as np

from ennui.evidence.events import CROWD, Events
from ennui.policies.base import Snapshot

_CROWD_REQUESTS: Final = 500
_LEAST_SHARE: Final = 0.01  # ids below it are not followed, which bounds the memory
_HALF_LIFE_SECONDS: Final = 7 * 86_400
_LATEST_REQUESTS: Final = 200
_PLACEHOLDERS: Final = frozenset(
    {
        *("", "undefined", "null", "none", "nil", "nan", "false", "-1", "[object object]"),
        *("anonymous", "anonymoususer", "guest", "unknown", "00000000-0000-0000-0000-000000000000"),
    }
)


def is_placeholder(viewer_id: str) -> bool:
    """What programs print for a missing id. These need no counting."""
    return viewer_id.strip().lower() in _PLACEHOLDERS


class Crowds:
    def __init__(self) -> None:
        self.viewers: frozenset[int] = frozenset()  # as events name them
        self.recent_share = 0.0  # of the latest requests, those that were a crowd's
        self._followed: dict[int, tuple[float, float]] = {}  # each id's own requests, and the slot's
        self._at = 0.0

    def observe(self, requests: Events) -> None:
        """Takes one event of each request."""
        if not len(requests):
            return
        before, self._at = self._at, max(self._at, float(requests["at"][-1]))
        kept = 0.5 ** ((self._at - before) / _HALF_LIFE_SECONDS)
        times, least = Counter(requests["viewer"].tolist()), _LEAST_SHARE * len(requests)
        noticed = {viewer: (0.0, 0.0) for viewer, count in times.items() if viewer and count >= least}
        self._follow(
            {
                viewer: (own * kept + times[viewer], total * kept + len(requests))
                for viewer, (own, total) in (noticed | self._followed).items()
            }
        )
        weights = (1 - 1 / _LATEST_REQUESTS) ** np.arange(len(requests), -1, -1)
        self.recent_share *= weights[0]
        self.recent_share += weights[1:][requests["flags"] & CROWD != 0].sum() / _LATEST_REQUESTS

    def snapshot(self) -> Snapshot:
        return {
            "viewers": np.array(list(self._followed), np.uint32),
            "requests": np.array(list(self._followed.values())),
            "at": np.array(self._at),
            "recent_share": np.array(self.recent_share),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._follow(dict(zip(snapshot["viewers"].tolist(), snapshot["requests"].tolist(), strict=True)))
        self._at, self.recent_share = float(snapshot["at"]), float(snapshot["recent_share"])

    def _follow(self, counts: dict[int, tuple[float, float]]) -> None:
        self._followed = {
            viewer: (own, total) for viewer, (own, total) in counts.items() if own >= _LEAST_SHARE * total
        }
        self.viewers = frozenset(
            viewer for viewer, (own, total) in self._followed.items() if own * own / total >= _CROWD_REQUESTS
        )
