"""What the named events of one name tell of each item. They are rare, so only items that have had one get a row."""

from typing import Annotated, Final, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, Int32, Record, Singles, Table, entry, inner, table
from ennui.evidence.counting import REMEMBERED_DELAYS, SOURCE, delay_bin
from ennui.evidence.events import MUTED, OUTCOME, RETRACTION, Event
from ennui.evidence.records import DELAY_BINS, Bucket, History, Totals

PERIOD_EVENTS: Final = 40  # so that prices and demand may change
PerPeriod: TypeAlias = Annotated[Floats, ("<f8", 2)]


class ItemOutcomes(Record):
    item: Int32
    count: Int32  # these two are plain totals
    value: float
    # What policies learn from: its last two periods, by time of serving, so that a retraction finds its own.
    began_at: PerPeriod
    clicks_before: PerPeriod
    counts: PerPeriod
    values: PerPeriod
    largest: PerPeriod


class Outcomes:
    def __init__(self, rows: Table[ItemOutcomes] | None = None, delays: Singles | None = None) -> None:
        self._rows = table(ItemOutcomes, 0) if rows is None else rows
        self._places = {item: place for place, item in enumerate(self._rows["item"].tolist())}
        self.delays = np.zeros(DELAY_BINS, np.float32) if delays is None else delays  # from serving, as in `Totals`

    @property
    def rows(self) -> Table[ItemOutcomes]:
        return self._rows[: len(self._places)]

    def of(self, item: int) -> tuple[int, float]:
        """Its count and value."""
        place = self._places.get(item)
        return (0, 0.0) if place is None else (int(self._rows[place].count), float(self._rows[place].value))

    def add(self, totals: Table[Totals], history: Table[History], buckets: Table[Bucket], event: Table[Event]) -> None:
        place = self._places.setdefault(event["item"].item(), len(self._places))
        if place == len(self._rows):
            full, self._rows = self._rows, table(ItemOutcomes, place + place // 4 + 1)
            self._rows[:place] = full
        _add(totals, history, buckets, event, self._rows[place : place + 1], self.delays)

    def without(self, items: NDArray[np.int32]) -> Self:
        """A copy."""
        return type(self)(self.rows[~np.isin(self.rows["item"], items)], self.delays.copy())


@inner
def clicks_in(bucket: Bucket) -> float:
    return max(bucket.reward - bucket.muted_reward, 0.0)


@inner
def _start_period(own: ItemOutcomes, history: History, buckets: Table[Bucket], at: float) -> None:
    for sums in (own.began_at, own.clicks_before, own.counts, own.values, own.largest):
        sums[0], sums[1] = sums[1], 0.0
    own.began_at[1] = at
    for place in range(history.first_bucket, history.first_bucket + history.buckets):
        own.clicks_before[1] += clicks_in(buckets[place])


@entry(SOURCE, allocates=False)
def _add(
    totals: Table[Totals],
    history: Table[History],
    buckets: Table[Bucket],
    events: Table[Event],
    rows: Table[ItemOutcomes],
    delays: Singles,
) -> None:
    event, own = events[0], rows[0]
    own.item, sign = event.item, -1 if event.kind == RETRACTION else 1
    if event.served_at >= totals[0].copied_at:
        own.count, own.value = own.count + sign, own.value + sign * event.reward
    if event.flags & MUTED or event.reward == 0 or event.served_at < own.began_at[0]:
        return
    period = int(event.served_at >= own.began_at[1])
    own.counts[period] = max(own.counts[period] + sign, 0.0)
    own.values[period] = max(own.values[period] + sign * event.reward, 0.0)
    if sign < 0:
        own.largest[period] *= own.largest[period] != event.reward
        return
    own.largest[period] = max(own.largest[period], event.reward)
    if event.kind == OUTCOME:  # a correction's delay says nothing of when people buy
        delays[delay_bin(max(event.at - event.served_at, 0.0))] += 1
    if delays.sum() > REMEMBERED_DELAYS:
        for place in range(DELAY_BINS):
            delays[place] /= 2
    if own.counts[1] >= PERIOD_EVENTS:
        _start_period(own, history[0], buckets, max(event.at, totals[0].now))
