"""An experiment's counts, in memory that grows with its days and not with its traffic."""

from dataclasses import dataclass, fields, replace
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui.evidence.events import (
    CROWD,
    EVENT,
    IMPRESSION,
    UNCONFIRMED,
    VIEW,
    Entries,
    Events,
    days_of,
    entries_of,
    opens_request,
    request_of,
    scrambled,
)
from ennui.policies.base import Snapshot

BUCKET_BITS: Final = 10
DAY_BUCKETS: Final = 64
SAMPLED_VIEWERS: Final = 32_768
_BACKLOG_BYTES: Final = 4096 * EVENT.itemsize


_DAY: Final = np.dtype(
    [("requests", "<i8", DAY_BUCKETS), ("reward", "<f8", DAY_BUCKETS)]
    + [(name, "<i8") for name in ("served", "impressions", "negatives")]
    + [(name, "<f8") for name in ("magnitude", "squares")]
)


class Design(NamedTuple):
    variants: int
    goal: int = 0  # the `outcome_number` of the event that stands as the reward


@dataclass
class Counts:
    """A viewer's events all fall in one bucket, so buckets are independent however often viewers return."""

    requests: NDArray[np.int64]  # [variant, bucket], empty and unseen answers too
    served: NDArray[np.int64]  # [variant], items, seen or not
    impressions: NDArray[np.int64]  # [variant, bucket]
    reward: NDArray[np.float64]  # [variant, bucket]
    magnitude: NDArray[np.float64]  # [variant], the sum of |reward|
    squares: NDArray[np.float64]  # [variant], the sum of reward²
    negatives: NDArray[np.int64]  # [variant], rewards below 0
    anonymous_requests: NDArray[np.int64]  # [variant]
    sample: NDArray[np.uint64]  # the lowest distinct (viewer hash << 8 | variant): all viewers, then a fair sample

    @property
    def sampled_viewers(self) -> NDArray[np.int64]:
        return np.bincount((self.sample & np.uint64(0xFF)).astype(np.intp), minlength=len(self.impressions))


class Tally:
    def __init__(self, variants: int, goal: int = 0) -> None:
        self._variants, self._goal = variants, goal
        self._days: dict[int, NDArray[np.void]] = {}  # a row of _DAY for each variant
        self._outcomes: dict[
            tuple[int, int], NDArray[np.float64]
        ] = {}  # by day and outcome: [variant, count and value]
        shape = (variants, 1 << BUCKET_BITS)
        self._counts = Counts(
            requests=np.zeros(shape, np.int64),
            served=np.zeros(variants, np.int64),
            impressions=np.zeros(shape, np.int64),
            reward=np.zeros(shape),
            magnitude=np.zeros(variants),
            squares=np.zeros(variants),
            negatives=np.zeros(variants, np.int64),
            anonymous_requests=np.zeros(variants, np.int64),
            sample=np.zeros(0, np.uint64),
        )
        # Events come a few at a time on the serving path, where NumPy's cost per call would dominate.
        self._backlog = bytearray()

    def observe(self, events: Events) -> None:
        """Count this experiment's events. The result does not depend on how they are cut into calls."""
        self._backlog += events.tobytes()
        if len(self._backlog) >= _BACKLOG_BYTES:
            self._catch_up()

    def counts(self, days: range | None = None) -> Counts:
        """Of all days, or in fewer buckets, of some. The split is always the whole experiment's."""
        self._catch_up()
        if days is None or self.lies_within(days):
            return self._counts
        rows = np.stack([np.zeros(self._variants, _DAY), *(row for day, row in self._days.items() if day in days)])
        sums = {name: rows[name].sum(0) for name in _DAY.names or ()}
        return replace(self._counts, **sums | {"impressions": sums["impressions"][:, None]})

    def lies_within(self, days: range) -> bool:
        self._catch_up()
        return all(day in days for day in self._days)

    def outcomes(self, days: range | None = None) -> dict[int, NDArray[np.float64]]:
        """Each variant's count and value, by `outcome_number`; 0 is the plain reward."""
        self._catch_up()
        found: dict[int, NDArray[np.float64]] = {}
        for (day, outcome), sums in sorted(self._outcomes.items()):
            if days is None or day in days:
                found[outcome] = found.get(outcome, 0) + sums
        return found

    def snapshot(self) -> Snapshot:
        arrays = {name: array.copy() for name, array in vars(self.counts()).items()}
        for name, table in (("days", self._days), ("outcomes", self._outcomes)):
            rows = sorted(table.items())
            arrays |= {f"{name}_keys": np.array([key for key, _ in rows]), name: np.array([row for _, row in rows])}
        return arrays

    def restore(self, snapshot: Snapshot) -> None:
        self._backlog = bytearray()
        for field in fields(Counts):
            setattr(self._counts, field.name, snapshot[field.name].copy())
        if "days" in snapshot:  # format 1 had none
            self._days = dict(zip(snapshot["days_keys"].tolist(), snapshot["days"].copy(), strict=True))
            keys = [(day, outcome) for day, outcome in snapshot["outcomes_keys"].tolist()]
            self._outcomes = dict(zip(keys, snapshot["outcomes"].copy(), strict=True))

    def _catch_up(self) -> None:
        if not self._backlog:
            return
        events, self._backlog = np.frombuffer(self._backlog, EVENT), bytearray()
        counts, variant, days = self._counts, events["variant"].astype(np.intp), days_of(events)
        anonymous = (events["viewer"] == 0) | (events["flags"] & CROWD != 0)
        drawn = scrambled(np.where(anonymous, request_of(events), events["viewer"]))  # what was randomised
        buckets = (drawn & np.uint64((1 << BUCKET_BITS) - 1)).astype(np.intp)
        asked, entries = opens_request(events), entries_of(events)
        self._add(vars(counts), events, buckets, entries, np.ones(len(events), np.bool_))
        for day in np.unique(days).tolist():
            row = self._days.setdefault(day, np.zeros(self._variants, _DAY))
            self._add(row, events, buckets % DAY_BUCKETS, entries, days == day)
            is_that_day = days[entries.places] == day
            for outcome in np.unique(entries.outcomes[is_that_day]).tolist():
                own = is_that_day & (entries.outcomes == outcome)
                amounts = entries.signs[own, None] * np.column_stack([np.ones(own.sum()), entries.values[own]])
                sums = self._outcomes.setdefault((day, outcome), np.zeros((self._variants, 2)))
                np.add.at(sums, variant[entries.places[own]], amounts)
        np.add.at(counts.anonymous_requests, variant[asked & anonymous], 1)
        self._sample((drawn & ~np.uint64(0xFF) | variant.astype(np.uint64))[asked & ~anonymous])

    def _add(
        self, sums: Any, events: Events, buckets: NDArray[np.intp], entries: Entries, which: NDArray[np.bool_]
    ) -> None:
        """To the whole experiment's sums or a day's, some of which are by bucket."""

        def add(name: str, places: NDArray[Any], amounts: Any) -> None:
            np.add.at(sums[name], (variant[places], buckets[places])[: sums[name].ndim], amounts)

        variant, served = events["variant"].astype(np.intp), which & (events["kind"] == IMPRESSION)
        add("requests", which & opens_request(events), 1)
        add("served", served, 1)
        add("impressions", served & (events["flags"] & UNCONFIRMED == 0) | which & (events["kind"] == VIEW), 1)
        own = which[entries.places] & (entries.outcomes == self._goal)
        places, signs, values = entries.places[own], entries.signs[own], entries.values[own]
        add("reward", places, signs * values)
        add("magnitude", places, signs * np.abs(values))
        add("squares", places, signs * values**2)
        add("negatives", places[values < 0], 1)

    def _sample(self, keys: NDArray[np.uint64]) -> None:
        sample, keys = self._counts.sample, np.sort(keys)
        places = np.searchsorted(sample, keys)
        new = (places == np.searchsorted(sample, keys, "right")) & (places < SAMPLED_VIEWERS)
        new[1:] &= keys[1:] != keys[:-1]
        if new.any():
            self._counts.sample = np.insert(sample, places[new], keys[new])[:SAMPLED_VIEWERS]
