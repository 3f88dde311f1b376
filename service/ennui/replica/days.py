"""A slot's totals, and its items', for each UTC day of serving.

The slot's are exact. Once a day is two days old, only its leading items keep theirs.
"""

from itertools import pairwise
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.evidence.events import IMPRESSION, VIEW, Events, days_of, entries_of, opens_request

DAYS_KEPT: Final = 2 * 366
LEADERS_KEPT: Final = 100  # by each measure
# A measure is one of these, or an event's `outcome_number`, or 0 for the reward.
REQUESTS, IMPRESSIONS, VIEWS = range(1 << 24, (1 << 24) + 3)
WHOLE_SLOT: Final = 0  # in place of an item

Sums: TypeAlias = NDArray[Any]  # by rising key, which is the item << 32 | the measure
_SUMS: Final = np.dtype([("day", "<i8"), ("key", "<i8"), ("count", "<i8"), ("value", "<f8")])


class Days:
    __slots__ = ("_days",)

    def __init__(self) -> None:
        self._days: dict[int, Sums] = {}

    def observe(self, events: Events) -> None:
        """The result does not depend on how events are cut into calls."""
        places, keys, counts, values = _amounts(events)
        days = days_of(events)[places]
        distinct, firsts = np.unique(days, return_index=True)
        starts = sorted({0, *firsts[[day not in self._days for day in distinct.tolist()]].tolist()})
        for start, stop in pairwise([*starts, len(days)] if len(days) else ()):
            self._begin(int(days[start]))
            for day in self._days.keys() & distinct.tolist():
                own = start + np.flatnonzero(days[start:stop] == day)
                self._days[day] = _added(self._days[day], day, keys[own], counts[own], values[own])

    @property
    def first(self) -> int | None:
        return min(self._days, default=None)

    def totals(self, day: int) -> dict[int, tuple[int, float]]:
        """The slot's count and value, by measure."""
        sums = self._days.get(day, np.zeros(0, _SUMS))
        own = sums[: sums["key"].searchsorted(WHOLE_SLOT + 1 << 32)]
        return {measure: (count, value) for _, measure, count, value in own.tolist()}

    def leaders(self, days: range, measure: int, most: int) -> dict[int, dict[int, tuple[int, float]]]:
        """The same for each of the items that earned most of one measure, and then were shown most. Best first."""
        sums = np.concatenate([np.zeros(0, _SUMS), *(sums for day, sums in self._days.items() if day in days)])
        keys, which = np.unique(sums["key"], return_inverse=True)
        counts, values = np.bincount(which, sums["count"]).astype(np.int64), np.bincount(which, sums["value"])
        items, owners = np.unique(keys >> 32, return_inverse=True)
        measures = keys & 0xFFFFFFFF
        earned, shown = (
            np.bincount(owners, values * (measures == measure)),
            np.bincount(owners, counts * (measures == IMPRESSIONS)),
        )
        order = np.lexsort((-shown, -earned))
        return {
            int(items[owner]): {
                int(measures[row]): (int(counts[row]), float(values[row])) for row in np.flatnonzero(owners == owner)
            }
            for owner in order[items[order] != WHOLE_SLOT][:most]
        }

    def snapshot(self) -> Sums:
        return np.concatenate([np.zeros(0, _SUMS), *(self._days[day] for day in sorted(self._days))])

    def restore(self, sums: Sums) -> None:
        days, firsts = np.unique(sums["day"], return_index=True)
        self._days = {day: own.copy() for day, own in zip(days.tolist(), np.split(sums, firsts[1:]), strict=False)}

    def _begin(self, day: int) -> None:
        """Days go by their number and not their age, so that a clock that jumps ahead deletes none."""
        if day in self._days:
            return
        for old in self._days:
            if old < day - 1 and len(self._days[old]) > 2 * LEADERS_KEPT:
                self._days[old] = _leading(self._days[old])
        self._days[day] = np.zeros(0, _SUMS)
        if len(self._days) > DAYS_KEPT:
            del self._days[min(self._days)]


def _amounts(events: Events) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """What each event adds, in the events' order: its place, a key, a count and a value."""
    places, outcomes, signs, values = entries_of(events)
    parts = [(places, outcomes, signs, signs * values)]
    for measure, counted in (
        (REQUESTS, opens_request(events)),
        (IMPRESSIONS, events["kind"] == IMPRESSION),
        (VIEWS, events["kind"] == VIEW),
    ):
        own = np.flatnonzero(counted)
        parts.append((own, np.full(len(own), measure), np.ones(len(own), np.int64), np.zeros(len(own))))
    items = events["item"].astype(np.int64)
    for own, measures, counts, values in (parts[0], parts[2]):
        known = items[own] != WHOLE_SLOT
        parts.append((own[known], (items[own] << 32 | measures)[known], counts[known], values[known]))
    places, keys, counts, values = map(np.concatenate, zip(*parts, strict=True))
    order = places.argsort(kind="stable")
    return places[order], keys[order], counts[order], values[order]


def _added(
    sums: Sums, day: int, keys: NDArray[np.int64], counts: NDArray[np.int64], values: NDArray[np.float64]
) -> Sums:
    distinct, which = np.unique(keys, return_inverse=True)
    held = np.ascontiguousarray(sums["key"])
    places = held.searchsorted(distinct)
    is_new = places == held.searchsorted(distinct, "right")
    if is_new.any():
        blank = np.zeros(is_new.sum(), _SUMS)
        blank["day"], blank["key"] = day, distinct[is_new]
        sums = np.insert(sums.view(f"V{_SUMS.itemsize}"), places[is_new], blank.view(f"V{_SUMS.itemsize}")).view(_SUMS)
        places += is_new.cumsum() - is_new
    np.add.at(sums["count"], places[which], counts)
    np.add.at(sums["value"], places[which], values)
    return sums


def _leading(sums: Sums) -> Sums:
    """All the sums of the slot, and of each item that leads by any measure."""
    items, measures = sums["key"] >> 32, sums["key"] & 0xFFFFFFFF
    order = np.lexsort((-sums["count"], -sums["value"], measures))
    ranks = np.arange(len(order)) - measures[order].searchsorted(measures[order])
    return sums[np.isin(items, [WHOLE_SLOT, *items[order[ranks <= LEADERS_KEPT]]])]
