"""Everything that reports tell about a slot. No decision needs it exact, so it counts events many at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ennui.evidence.events import EVENT, IMPRESSION, RETIRE, REWARD, UNCONFIRMED, VIEW, Events, opens_request
from ennui.experiments.tally import Tally
from ennui.policies.base import Retirement
from ennui.replica.crowds import Crowds
from ennui.replica.histories import Histories
from ennui.replica.traffic import Traffic

BY_EDITOR: Final = 0  # in place of a learner

_BACKLOG_BYTES: Final = 1024 * EVENT.itemsize
_LATEST_IMPRESSIONS: Final = 1000
_LATEST_RETIREMENTS: Final = 1000
_RETIREMENT: Final = np.dtype(
    [("learner", "<u4"), ("item", "<i4")] + [(name, "<f8") for name in ("at", "size", "reward", "bound", "threshold")]
)


class Counts:
    """Call `catch_up` before reading."""

    def __init__(self) -> None:
        self.histories: defaultdict[int, Histories] = defaultdict(Histories)
        self.tallies: dict[int, Tally] = {}
        self.traffic = Traffic()
        self.crowds = Crowds()
        self.latest: NDArray[Any] = np.zeros((0, 2), np.int32)  # item and position
        self.retirements: NDArray[Any] = np.zeros(0, _RETIREMENT)
        self.retirement_count = 0
        self._learners: Mapping[int, object] = {}
        self._variant_counts: Mapping[int, int] = {}
        self._backlog = bytearray()
        self._retired: list[tuple[float, ...]] = []

    def configure(self, learners: Mapping[int, object], variant_counts: Mapping[int, int]) -> None:
        self.catch_up()
        self._learners, self._variant_counts = learners, variant_counts
        for dropped in self.histories.keys() - learners.keys():
            del self.histories[dropped]

    def runs(self, experiment: int) -> bool:
        return experiment in self._variant_counts

    def tally(self, experiment: int) -> Tally:
        if experiment not in self.tallies:
            self.tallies[experiment] = Tally(self._variant_counts[experiment])
        return self.tallies[experiment]

    def observe(self, events: bytes) -> None:
        self._backlog += events
        if len(self._backlog) >= _BACKLOG_BYTES:
            self.catch_up()

    def note(self, learner: int, retirement: Retirement) -> None:
        window = retirement.window
        self._retired.append(
            (learner, retirement.item, retirement.at, window.size, window.reward, window.bound, retirement.threshold)
        )

    def catch_up(self) -> None:
        if self._backlog:
            events, self._backlog = np.frombuffer(self._backlog, EVENT), bytearray()
            self._count(events)
        if self._retired:
            merged = np.concatenate([self.retirements, np.array(self._retired, _RETIREMENT)])
            self.retirements = merged[np.argsort(merged["at"], kind="stable")[-_LATEST_RETIREMENTS:]]
            self.retirement_count += len(self._retired)
            self._retired = []

    def _count(self, events: Events) -> None:
        kind, needs_view = events["kind"], events["flags"] & UNCONFIRMED != 0
        served = kind == IMPRESSION
        seen = np.where(needs_view, kind == VIEW, served)
        self.traffic.observe(events["served_at"], seen, events["reward"])
        requests = opens_request(events)
        self.crowds.observe(events[requests])
        latest = np.column_stack([events["item"][served], events["position"][served]])
        self.latest = np.concatenate([self.latest, latest])[-_LATEST_IMPRESSIONS:]
        for learner, own in split(events, "learner"):
            if learner in self._learners:
                self.histories[learner].observe(own)
        if self._variant_counts:
            for experiment, own in split(events[requests | served | seen | (kind == REWARD)], "experiment"):
                if self.runs(experiment):
                    self.tally(experiment).observe(own)
        self._retired += [(BY_EDITOR, event["item"], event["at"], 0, 0, 0, 0) for event in events[kind == RETIRE]]


def split(events: Events, field: str) -> Iterator[tuple[int, Events]]:
    """The events that share each value of a field, in order."""
    column = events[field]
    values = set(column.tolist())
    for value in values:
        yield value, events if len(values) == 1 else events[column == value]
