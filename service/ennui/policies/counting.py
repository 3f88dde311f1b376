"""The base of textbook policies, which know each item's impressions and total reward and nothing else.

An impression counts at once, as a 0 until its reward arrives. Positions, viewers and age are ignored.
"""

from typing import Final
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, compiled
from ennui.evidence.conditions import CLICKED, SILENT
from ennui.evidence.events import IMPRESSION, REVIVE, REWARD, UNCONFIRMED, VIEW, Events
from ennui.evidence.outcomes import Outcomes
from ennui.evidence.tables import Evidence
from ennui.policies.base import SMALL_POOL, Explanation, Items, Policy, Pool, Requests, Retirement, Snapshot
from ennui.policies.hashing import EMPTY, cell_of, cells_for

SHOWN, EARNED, SQUARES = range(3)
REVIVED_AT: Final = 2  # an item's third figure: what was served earlier no longer counts for it
LEADERS: Final = 128
LATELY_REWARDED: Final = 64
ROWS_PER_EVENT: Final = 16  # how much of the table each event pays to have ranked again


class Counting(Policy):
    def __init__(self) -> None:
        self._size = 0
        self._rehash(np.empty(0, np.int32), np.empty((0, 3)))
        self.totals = np.zeros(3)
        self._rewarded = np.full(LATELY_REWARDED, EMPTY, np.int32)
        self._events_seen = 0

    def counts(self, items: Items) -> tuple[Floats, Floats]:
        """Impressions and total reward."""
        counts = np.empty((2, len(items)))
        _look_up(self._keys, self._counts, items, counts)
        return counts[SHOWN], counts[EARNED]

    def standing(self, shown: Floats, earned: Floats) -> Floats:
        """What makes an item a leader."""
        return earned / np.maximum(shown, 1)

    def contenders(self, requests: Requests, needed: int, others: Items | None = None) -> Items:
        """All of a small pool. Of a large one: the leaders, the lately rewarded, the boosted, and `others`."""
        pool, boosts = requests.pool, requests.boosts
        if len(pool.items) <= SMALL_POOL:
            return pool.items
        wanted = LEADERS + needed
        expires, asked, leaders = self._leaders.get(pool, (0, 0, pool.items))
        if self._events_seen >= expires or needed > asked:
            tried = self._keys[(self._keys != EMPTY) & (self._keys < len(pool.member))]
            leaders = np.sort(tried[pool.member[tried]])
            if len(leaders) > wanted:
                leaders = leaders[self.standing(*self.counts(leaders)).argpartition(-wanted)[-wanted:]]
            self._leaders[pool] = self._events_seen + 1 + self._size // ROWS_PER_EVENT, needed + LEADERS // 2, leaders
        raised = boosts["item"][boosts["factor"] > 1][-SMALL_POOL:] if len(boosts) else leaders[:0]
        items = np.concatenate([leaders, self._rewarded, raised, raised[:0] if others is None else others])
        return items[: _keep_eligible(items, pool.member, np.full(cells_for(len(items)), EMPTY, np.int32))]

    def start_from(self, evidence: Evidence, saved: Snapshot | None = None) -> None:
        if saved is not None:
            return self.restore(saved)
        histories, totals = evidence.histories, evidence.totals[0]
        buckets, owners = evidence.buckets(histories), np.arange(len(histories)).repeat(histories["buckets"])
        current = buckets["first_at"] >= histories["revived_at"][owners]
        shown = buckets["conditions"][:, CLICKED:SILENT].sum(axis=1, dtype=np.float64)
        earned = buckets["reward"] - buckets["muted_reward"]
        sums = [np.bincount(owners, column * current, len(histories)).astype(float) for column in (shown, earned)]
        self.totals[:] = totals.seen, totals.reward, totals.squares + np.square(totals.largest).sum()
        if self.goal:  # each item's clicks, at what they have lately led to
            rows = evidence.outcomes.get(self.goal, Outcomes()).rows
            places, worth = evidence.rows_of(rows["item"].copy()), np.zeros(len(histories))
            clicks = np.bincount(owners, earned, len(histories))[places] - rows["clicks_before"][:, 0]
            worth[places] = rows["values"].sum(1) / np.maximum(clicks, 1)
            sums[EARNED] = sums[EARNED] * worth
            orders = rows["values"].sum(1) / np.maximum(rows["counts"].sum(1), 1)
            self.totals[EARNED:] = sums[EARNED].sum(), sums[EARNED][places] @ orders
        return self._rehash(histories["item"].copy(), np.column_stack([*sums, histories["revived_at"]]))

    def observe(self, events: Events) -> list[Retirement]:
        done = 0
        while True:
            done, self._size = _count(self._keys, self._counts, self._size, self.totals, self._rewarded, events, done)
            if done == len(events):
                self._events_seen += done
                return []
            self._rehash(*self._rows())

    def explain(self, item: int, now: float) -> Explanation:
        shown, earned = self.counts(np.array([item], np.int32))
        return Explanation("kept", float(earned[0] / shown[0])) if shown[0] else Explanation("fresh")

    def forget(self, items: Items) -> None:
        tried, counts = self._rows()
        kept = ~np.isin(tried, items)
        self._rehash(tried[kept], counts[kept])

    def snapshot(self) -> Snapshot:
        items, counts = self._rows()
        return {"items": items, "counts": counts, "totals": self.totals.copy(), "rewarded": self._rewarded.copy()}

    def restore(self, snapshot: Snapshot) -> None:
        self._rehash(np.array(snapshot["items"], np.int32), np.array(snapshot["counts"], np.float64))
        self.totals[:], self._rewarded[:] = snapshot["totals"], snapshot["rewarded"]

    def _rows(self) -> tuple[Items, Floats]:
        cells = self._keys.argsort()[len(self._keys) - self._size :]
        return self._keys[cells], self._counts[cells]

    def _rehash(self, items: Items, counts: Floats) -> None:
        self._keys = np.full(cells_for(len(items) + 16), EMPTY, np.int32)
        self._counts = np.zeros((len(self._keys), 3))
        cells = np.empty(len(items), np.int64)
        _insert(self._keys, items, cells)
        self._counts[cells], self._size = counts, len(items)
        self._leaders: WeakKeyDictionary[Pool, tuple[int, int, Items]] = WeakKeyDictionary()


@compiled
def _insert(keys: Items, items: Items, cells: NDArray[np.int64]) -> None:
    for index in range(len(items)):
        cells[index] = cell_of(keys, items[index])
        keys[cells[index]] = items[index]


@compiled
def _look_up(keys: Items, table: Floats, items: Items, counts: Floats) -> None:
    for index in range(len(items)):
        cell = cell_of(keys, items[index])
        counts[SHOWN, index], counts[EARNED, index] = table[cell, SHOWN], table[cell, EARNED]


@compiled
def _keep_eligible(items: Items, member: NDArray[np.bool_], seen: Items) -> int:
    kept = 0
    for item in items:
        cell = cell_of(seen, item)
        if 0 <= item < len(member) and member[item] and seen[cell] == EMPTY:
            seen[cell] = items[kept] = item
            kept += 1
    return kept


@compiled
def _count(
    keys: Items, table: Floats, size: int, totals: Floats, rewarded: Items, events: Events, start: int
) -> tuple[int, int]:
    """Count events until the table is half full. Returns how far it got, and the table's size."""
    for index in range(start, len(events)):
        if 2 * size >= len(keys):
            return index, size
        event = events[index]
        kind, item, reward = event["kind"], event["item"], event["reward"]
        cell = cell_of(keys, item)
        if kind != REVIVE and event["served_at"] < table[cell, REVIVED_AT]:
            continue
        if kind == VIEW or (kind == IMPRESSION and not event["flags"] & UNCONFIRMED):
            size += keys[cell] == EMPTY
            keys[cell] = item
            table[cell, SHOWN] += 1
            totals[SHOWN] += 1
        elif kind == REVIVE and keys[cell] != EMPTY:
            table[cell, SHOWN] = table[cell, EARNED] = 0
            table[cell, REVIVED_AT] = event["at"]
        elif kind == REWARD and table[cell, SHOWN]:
            table[cell, EARNED] += reward
            totals[EARNED] += reward
            totals[SQUARES] += reward * reward
            if reward > 0:
                for place in range(len(rewarded)):  # move to front
                    rewarded[place], item = item, rewarded[place]
                    if item == event["item"]:
                        break
    return len(events), size
