"""What each item has earned under one learner, whatever its policy. Memory is flat in traffic."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import compiled
from ennui.evidence.events import IMPRESSION, REWARD, UNCONFIRMED, VIEW, Events
from ennui.policies.base import Items, Snapshot

_BUCKETS: Final = 32
_FIRST_WIDTH: Final = 32

_ROW: Final = np.dtype(
    [
        ("impressions", "<i8"),
        ("views", "<i8"),
        ("feedback", "<i8"),
        ("seen", "<i8"),
        ("reward", "<f8"),
        ("first_at", "<f8"),
        ("last_at", "<f8"),
        ("item", "<i4"),
        ("trail", "<i4"),  # 0 until the item outgrows one bucket
    ]
)
_BUCKET: Final = np.dtype([("started_at", "<f8"), ("first_step", "<i8"), ("reward", "<f8")])
Table = NDArray[Any]


class Histories:
    """An item's trail is up to 32 buckets of equal numbers of impressions. When they are full, neighbours merge."""

    def __init__(self) -> None:
        # Entry 0 of both tables is a blank that stands for "none".
        self._rows: Table = np.zeros(8, _ROW)
        self._trails: Table = np.zeros((2, _BUCKETS), _BUCKET)
        self._used = np.ones(2, np.int64)
        self._row_of = np.zeros(0, np.int32)

    @property
    def rows(self) -> Table:
        return self._rows[1 : self._used[0]]

    def row(self, item: int) -> Any:
        return self._rows[self._row_of[item] if item < len(self._row_of) else 0]

    def count_tried(self, items: Items) -> int:
        return int(np.count_nonzero(self._row_of[items[items < len(self._row_of)]]))

    def buckets(self, item: int) -> list[tuple[float, int, float]]:
        """Each bucket's start, impressions and reward."""
        row = self.row(item)
        seen = int(row["seen"])
        if not row["trail"]:
            return [(float(row["first_at"]), seen, float(row["reward"]))] if seen else []
        width = _width(seen)
        filled = zip(range(0, seen, width), self._trails[row["trail"]].tolist(), strict=False)
        return [(started_at, min(width, seen - before), reward) for before, (started_at, _, reward) in filled]

    def observe(self, events: Events) -> None:
        highest = int(events["item"].max())
        if highest >= len(self._row_of):
            self._index(highest)
        while len(events := events[_count(events, self._row_of, self._rows, self._trails, self._used) :]):
            self._rows, self._trails = _with_room(self._rows, self._used[0]), _with_room(self._trails, self._used[1])

    def forget(self, items: Items) -> None:
        rows = self._rows[: self._used[0]]
        rows = rows[~np.isin(rows["item"], items) | (rows["item"] == 0)]
        trailing = np.flatnonzero(rows["trail"])
        trails = self._trails[np.append(0, rows["trail"][trailing])]
        rows["trail"][trailing] = np.arange(1, len(trails))
        self.restore({"rows": rows, "trails": trails})

    def snapshot(self) -> Snapshot:
        return {"rows": self._rows[: self._used[0]].copy(), "trails": self._trails[: self._used[1]].copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self._rows, self._trails = snapshot["rows"], snapshot["trails"]
        self._used = np.array([len(self._rows), len(self._trails)], np.int64)
        self._index(int(self._rows["item"].max()))

    def _index(self, highest: int) -> None:
        self._row_of = np.zeros(2 * highest + 1, np.int32)  # untouched pages cost nothing
        self._row_of[self.rows["item"]] = np.arange(1, self._used[0])


def _with_room(table: Table, used: int) -> Table:
    if used < len(table):
        return table
    return np.concatenate([table, np.zeros((used // 2 + 1, *table.shape[1:]), table.dtype)])


@compiled
def _width(seen: int) -> int:
    width = _FIRST_WIDTH
    while seen > width * _BUCKETS:
        width *= 2
    return width


@compiled
def _count(events: Table, row_of: Items, rows: Table, trails: Table, used: NDArray[np.int64]) -> int:
    """Count events until a table is full, and return how many were counted."""
    for done in range(len(events)):
        if used[0] == len(rows) or used[1] == len(trails):
            return done
        event = events[done]
        if row_of[event.item] == 0:
            if event.kind != IMPRESSION:
                continue
            row_of[event.item] = used[0]
            rows[used[0]].item = event.item
            rows[used[0]].first_at = event.at
            used[0] += 1
        row = rows[row_of[event.item]]
        needs_view = event.flags & UNCONFIRMED != 0
        if event.kind == IMPRESSION:
            row.impressions += 1
            row.last_at = event.at
        elif event.kind == VIEW:
            row.views += 1
        elif event.kind == REWARD:
            row.feedback += 1
            row.reward += event.reward
            if row.trail:
                trail, bucket = trails[row.trail], (row.seen - 1) // _width(row.seen)
                served = (event.served_at, event.step)  # a batch shares its time, and may span buckets
                while bucket > 0 and (trail[bucket].started_at, trail[bucket].first_step) > served:
                    bucket -= 1
                trail[bucket].reward += event.reward
        if event.kind != (VIEW if needs_view else IMPRESSION):
            continue
        if row.seen == _FIRST_WIDTH:
            row.trail = used[1]
            used[1] += 1
            trails[row.trail, 0].started_at = row.first_at
            trails[row.trail, 0].reward = row.reward
        width = _width(row.seen + 1)
        if row.trail and row.seen % width == 0:
            trail = trails[row.trail]
            if width > _width(row.seen):
                for bucket in range(_BUCKETS // 2):
                    trail[bucket].started_at = trail[2 * bucket].started_at
                    trail[bucket].first_step = trail[2 * bucket].first_step
                    trail[bucket].reward = trail[2 * bucket].reward + trail[2 * bucket + 1].reward
            trail[row.seen // width].started_at = event.served_at
            trail[row.seen // width].first_step = event.step
            trail[row.seen // width].reward = 0
        row.seen += 1
    return len(events)
