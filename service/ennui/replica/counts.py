"""What reports tell about a slot beside its evidence. No decision needs it exact, so it counts in batches."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ennui.evidence.events import (
    DESCRIBE,
    EVENT,
    IMPRESSION,
    RETIRE,
    REVISION,
    REWARD,
    UNCONFIRMED,
    VIEW,
    Events,
    entries_of,
    opens_request,
)
from ennui.experiments.tally import Design, Tally
from ennui.policies.base import Retirement, Snapshot
from ennui.replica.crowds import Crowds
from ennui.replica.days import Days
from ennui.replica.traffic import Traffic

BY_EDITOR: Final = 0  # in place of a learner

_BACKLOG_BYTES: Final = 1024 * EVENT.itemsize
_LATEST_IMPRESSIONS: Final = 1000
_LATEST_RETIREMENTS: Final = 1000
_RETIREMENT: Final = np.dtype(
    [("learner", "<u4"), ("item", "<i4")] + [(name, "<f8") for name in ("at", "size", "reward", "bound", "threshold")]
)


class EndedLearners(BaseModel):
    """Their retirements are stored with the slot's settings, since a replay of the log cannot make them again."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    retirements: bytes = b""  # the latest, packed
    retirement_count: int = 0
    variants: dict[int, str] = {}  # by learner
    in_snapshot: bool = False  # format 1 left them there, until the next learner ends


class Counts:
    """Call `catch_up` before reading."""

    def __init__(self) -> None:
        self.tallies: dict[int, Tally] = {}
        self.traffic = Traffic()
        self.days = Days()
        self.crowds = Crowds()
        self.latest: NDArray[Any] = np.zeros((0, 2), np.int32)  # item and position
        self._designs: Mapping[int, Design] = {}
        self._backlog = bytearray()
        self._retired: dict[int, deque[tuple[float, ...]]] = {}
        self._retirement_counts: Counter[int] = Counter()
        self._ended = EndedLearners()

    def configure(self, learners: Collection[int], designs: Mapping[int, Design], ended: EndedLearners) -> None:
        """Workers stop a learner at different places in the log, so all take its retirements from `ended`."""
        self.catch_up()
        self._designs, self._ended = designs, ended
        if not ended.in_snapshot:
            for gone in self._retirement_counts.keys() - {BY_EDITOR, *learners}:
                del self._retirement_counts[gone]
                self._retired.pop(gone, None)

    def end_all_but(self, learners: Collection[int], variants: Mapping[int, str | None]) -> EndedLearners:
        """What settings that keep only these learners must store. This copy stays as it is."""
        ending = self._retirement_counts.keys() - {BY_EDITOR, *learners}
        rows = self._with_ended(ending)
        return EndedLearners(
            retirements=rows.tobytes(),
            retirement_count=self._ended.retirement_count + sum(self._retirement_counts[each] for each in ending),
            variants={each: name for each in rows["learner"].tolist() if (name := variants.get(each))},
        )

    @property
    def retirements(self) -> NDArray[Any]:
        """The latest, oldest first."""
        return self._with_ended(self._retired)

    @property
    def retirement_count(self) -> int:
        return self._ended.retirement_count + self._retirement_counts.total()

    def runs(self, experiment: int) -> bool:
        return experiment in self._designs

    def tally(self, experiment: int) -> Tally:
        if experiment not in self.tallies:
            self.tallies[experiment] = Tally(*self._designs[experiment])
        return self.tallies[experiment]

    def observe(self, events: bytes) -> None:
        self._backlog += events
        if len(self._backlog) >= _BACKLOG_BYTES:
            self.catch_up()

    def note(self, learner: int, retirement: Retirement) -> None:
        window = retirement.window
        self._retire(
            learner, retirement.item, retirement.at, window.size, window.reward, window.bound, retirement.threshold
        )

    def catch_up(self) -> None:
        if self._backlog:
            events, self._backlog = np.frombuffer(self._backlog, EVENT), bytearray()
            self._count(events.compress((events["kind"] < DESCRIBE) | (events["kind"] >= REVISION)))

    def snapshot(self) -> Snapshot:
        """All but the crowds and the tallies."""
        return {
            "traffic": self.traffic.snapshot(),
            "days": self.days.snapshot(),
            "latest": self.latest,
            "retirements": self._rows(self._retired),
            "retirement_counts": np.array(sorted(self._retirement_counts.items()), np.int64).reshape(-1, 2),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self.traffic.restore(snapshot["traffic"])
        if "days" in snapshot:
            self.days.restore(snapshot["days"])
        self.latest = snapshot["latest"]
        for row in snapshot["retirements"].tolist():
            self._retire(*row)
        self._retirement_counts = Counter(dict(snapshot["retirement_counts"].tolist()))

    def _rows(self, learners: Iterable[int]) -> NDArray[Any]:
        return np.array([row for learner in sorted(learners) for row in self._retired.get(learner, ())], _RETIREMENT)

    def _with_ended(self, learners: Iterable[int]) -> NDArray[Any]:
        rows = np.concatenate([np.frombuffer(self._ended.retirements, _RETIREMENT), self._rows(learners)])
        return rows[np.lexsort((rows["learner"], rows["at"]))[-_LATEST_RETIREMENTS:]]

    def _retire(self, learner: int, *row: float) -> None:
        self._retired.setdefault(learner, deque(maxlen=_LATEST_RETIREMENTS)).append((learner, *row))
        self._retirement_counts[learner] += 1

    def _count(self, events: Events) -> None:
        kind, needs_view = events["kind"], events["flags"] & UNCONFIRMED != 0
        served = kind == IMPRESSION
        seen = np.where(needs_view, kind == VIEW, served)
        places, outcomes, signs, values = entries_of(events)
        rewards = np.bincount(places, signs * values * (outcomes == 0), len(events)).astype(float)
        self.traffic.observe(events["served_at"], seen, rewards)
        self.days.observe(events)
        requests = opens_request(events)
        self.crowds.observe(events[requests])
        latest = np.column_stack([events["item"][served], events["position"][served]])
        self.latest = np.concatenate([self.latest, latest])[-_LATEST_IMPRESSIONS:]
        if self._designs:
            for experiment, own in _split(
                events[requests | served | seen | (kind == REWARD) | (kind >= REVISION)], "experiment"
            ):
                if self.runs(experiment):
                    self.tally(experiment).observe(own)
        for item, at in events[kind == RETIRE][["item", "at"]].tolist():
            self._retire(BY_EDITOR, item, at, 0, 0, 0, 0)


def _split(events: Events, field: str) -> Iterator[tuple[int, Events]]:
    """The events that share each value of a field, in order."""
    column = events[field]
    values = set(column.tolist())
    for value in values:
        yield value, events if len(values) == 1 else events[column == value]
