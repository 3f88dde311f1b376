"""The arrays that hold one body of evidence, and their growth, copying and saving."""

from typing import Any, Self, TypeAlias, cast

import numpy as np
from numpy.lib.recfunctions import assign_fields_by_name
from numpy.typing import NDArray

from ennui.compiled import R, Table, dtype_of, table
from ennui.evidence.contexts import Contexts
from ennui.evidence.counting import Lookup, count_all, fill_lookup, find_rows
from ennui.evidence.events import OUTCOME, Event, Events, outcome_of
from ennui.evidence.outcomes import ItemOutcomes, Outcomes
from ennui.evidence.records import MOST_BUCKETS, Bucket, History, Totals

Items: TypeAlias = NDArray[np.int32]
Snapshot: TypeAlias = dict[str, NDArray[Any]]

NO_CONTEXTS = table(Contexts, 0)  # a slot gets its table with its first context


class Evidence:
    """Its size follows the items shown, not the catalogue or the traffic. The tables grow in place: keep no views."""

    def __init__(self) -> None:
        self.totals, self.contexts = table(Totals, 1), NO_CONTEXTS
        self.outcomes: dict[int, Outcomes] = {}  # by `outcome_number`
        self._hold(table(History, 0), table(Bucket, 0))

    @property
    def arrays(self) -> tuple[Table[Totals], Table[History], Table[Bucket], Lookup, Table[Contexts]]:
        """What compiled code takes."""
        return self.totals, self._histories, self._buckets, self._lookup, self.contexts

    @property
    def size(self) -> int:
        """How many items have a history."""
        return int(self.totals["items"].item())

    @property
    def histories(self) -> Table[History]:
        """In order of first showing."""
        return self._histories[: self.size]

    def rows_of(self, items: Items) -> NDArray[np.int64]:
        """Their places among `histories`, or -1."""
        return find_rows(self._histories, self._lookup, items)

    def history(self, item: int) -> History:
        """A copy, which is blank if the item was never shown."""
        row = int(self.rows_of(np.array([item], np.int32))[0])
        return (table(History, 1) if row < 0 else self._histories[np.array([row])])[0]

    def buckets(self, histories: Table[History] | History) -> Table[Bucket]:
        """Copies of the buckets of one item, or of several one after another."""
        columns = cast(Table[History], np.atleast_1d(cast(Any, histories)))
        counts = columns["buckets"]
        places: NDArray[np.int64] = np.repeat(columns["first_bucket"] - counts.cumsum() + counts, counts)
        return _taken(self._buckets, places + np.arange(len(places)))

    def observe(self, events: Events) -> None:
        while len(events := events[count_all(*self.arrays, cast(Table[Event], events)) :]):
            events = self.resume(events)

    def resume(self, events: Events) -> Events:
        """Deal with the event that compiled code stopped at, which is the first of these, and return what is left."""
        if events["kind"][0] < OUTCOME:
            self._make_room()
            return events
        event = events[:1]
        if (row := self.rows_of(event["item"].copy()).item()) >= 0:
            if (number := outcome_of(event).item()) not in self.outcomes:
                self.outcomes[number] = Outcomes()
            self.outcomes[number].add(
                self.totals, self._histories[row : row + 1], self._buckets, cast(Table[Event], event)
            )
        return events[1:]

    def _make_room(self) -> None:
        """Grow the tables that may be full, by so little that a lightly used slot stays small. It may take several."""
        items, buckets = self.totals[0].items, self.totals[0].buckets
        if self.totals[0].has_contexts and not len(self.contexts):
            self.contexts = table(Contexts, 1)
        if items == len(self._histories):
            self._histories.resize(items + items // 4 + 1, refcheck=False)
            self._index()
        if buckets + MOST_BUCKETS > len(self._buckets):
            self._buckets.resize(len(self._buckets) + min(buckets // 4, 8192) + 1, refcheck=False)

    def forget(self, items: Items) -> NDArray[np.bool_]:
        """Drop these items, and say which rows stay."""
        kept = ~np.isin(self.histories["item"], items)
        if not kept.all():
            histories = _taken(self._histories, np.flatnonzero(kept))
            self._hold(histories, self.buckets(histories))
            self.outcomes = {number: each.without(items) for number, each in self.outcomes.items()}
        return kept

    def copy_for_variant(self, at: float) -> Self:
        """All that there is to learn from, with the items' totals starting again at 0."""
        copy, histories = type(self)(), copied(self.histories)
        copy.totals, copy.contexts = self.totals.copy(), copied(self.contexts)
        copy._hold(histories, self.buckets(histories))
        copy.totals[0].copied_at = at
        for total in ("impressions", "views", "feedback", "seen", "reward", "first_at", "last_at"):
            copy.histories[total][:] = 0
        for number, each in self.outcomes.items():
            rows = copied(each.rows)
            rows["count"] = rows["value"] = 0
            copy.outcomes[number] = Outcomes(rows, each.delays.copy())
        return copy

    def snapshot(self) -> Snapshot:
        totals, histories, buckets = self.totals.copy(), copied(self.histories), self.buckets(self.histories)
        totals["buckets"] = histories["first_bucket"] = histories["room"] = 0
        arrays = {"totals": totals, "histories": histories, "buckets": buckets, "contexts": copied(self.contexts)}
        snapshot = cast(Snapshot, arrays)
        for number, each in self.outcomes.items():
            snapshot |= {f"outcomes-{number}": copied(each.rows), f"delays-{number}": each.delays.copy()}
        return snapshot

    def restore(self, snapshot: Snapshot) -> None:
        histories, buckets = _by_name(History, snapshot["histories"]), _by_name(Bucket, snapshot["buckets"])
        counts = histories["buckets"]
        if len(snapshot["totals"]) != 1 or snapshot["totals"]["items"][0] != len(histories):
            raise ValueError("the evidence has another number of histories than its totals say")
        if counts.sum() != len(buckets) or not ((counts > 0) & (counts <= MOST_BUCKETS)).all():
            raise ValueError("the evidence has another number of buckets than its histories say")
        self.totals = _by_name(Totals, snapshot["totals"])
        self.contexts = _by_name(Contexts, snapshot.get("contexts", NO_CONTEXTS))
        self.outcomes = {
            int(number): Outcomes(_by_name(ItemOutcomes, rows), snapshot[f"delays-{number}"].copy())
            for name, rows in snapshot.items()
            if (number := name.removeprefix("outcomes-")) != name
        }
        self._hold(histories, buckets)

    def _hold(self, histories: Table[History], buckets: Table[Bucket]) -> None:
        """Take over arrays that nothing else refers to, with the buckets packed in the order of the histories."""
        histories["room"] = histories["buckets"]
        histories["first_bucket"] = histories["buckets"].cumsum() - histories["buckets"]
        self.totals[0].items, self.totals[0].buckets = len(histories), len(buckets)
        self._histories, self._buckets = histories, buckets
        self._index()

    def _index(self) -> None:
        self._lookup: Lookup = np.zeros(2 << len(self._histories).bit_length(), np.int32)
        fill_lookup(self.histories, self._lookup)


def _taken(rows: Table[R], places: NDArray[np.int64]) -> Table[R]:
    """As plain bytes. NumPy copies records field by field, and holds up other threads meanwhile."""
    taken = np.empty(len(places), rows.dtype)
    shape = -1, rows.itemsize
    rows.view(np.uint8).reshape(shape).take(places, 0, taken.view(np.uint8).reshape(shape), "clip")
    return cast(Table[R], taken)


def copied(rows: Table[R]) -> Table[R]:
    return _taken(rows, np.arange(len(rows)))


def _by_name(record: type[R], stored: NDArray[Any]) -> Table[R]:
    if stored.dtype == dtype_of(record):
        return copied(cast(Table[R], stored.view(dtype_of(record))))
    rows = table(record, len(stored))
    assign_fields_by_name(rows, stored)
    return rows
