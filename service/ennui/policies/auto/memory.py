"""The arrays that hold one slot's memory, and their growth, saving and restoring."""

import numpy as np

from ennui.policies.auto.constants import SPREAD
from ennui.policies.auto.index import BLIND_TRIAL
from ennui.policies.auto.layout import HISTORY, RANK, SLOT, Records
from ennui.policies.auto.wear import FIRST_ODDS, KINSHIP
from ennui.policies.auto.weights import CLICKED_WEIGHT, LOGS, POSITION_EXPONENT, REPEAT_EXPONENT
from ennui.policies.base import Items, Snapshot

FIRST_ROWS = 8
MOST_NEW_ROWS = 1024  # growing by a bounded step, in place, never stalls a request
FIRST_RING = 256
BLIND_RATE = 0.02  # until a reward arrives, only the order of the indices matters
BLIND_DELAY_SECONDS = 3600.0


def blank_slot() -> Records:
    slots = np.zeros(1, SLOT)
    slot = slots[0]
    slot["noise"] = slot["boldness"] = slot["ignorance"] = slot["tide"]["level"] = 1
    slot["centre"], slot["spread"], slot["hazard"] = np.log(BLIND_RATE), SPREAD, 1e-6
    slot["threshold"] = slot["now"] = slot["tide"]["at"] = -np.inf
    slot["lowest_before"] = np.inf
    slot["delay"]["mean"], slot["delay"]["slower"] = BLIND_DELAY_SECONDS, 1
    slot["curve_prior"] = FIRST_ODDS @ KINSHIP / FIRST_ODDS.sum()
    for name, exponent in ("positions", POSITION_EXPONENT), ("repeats", REPEAT_EXPONENT):
        slot[name]["exponent"], slot[name]["weight"] = exponent, np.exp(-exponent * LOGS)
    slot["clicked"]["weight"][:2] = 1, CLICKED_WEIGHT
    fresh = slot["fresh"]
    fresh["mean"] = fresh["deviation"] = BLIND_RATE
    fresh["index"], fresh["evidence"], fresh["owed"], fresh["unworn"] = 2 * BLIND_RATE, 1 / BLIND_RATE, BLIND_TRIAL, 1
    return slots


class Memory:
    def __init__(self) -> None:
        self.slots = blank_slot()
        self.histories: Records = np.zeros(FIRST_ROWS, HISTORY)
        self.ranks: Records = np.zeros(FIRST_ROWS, RANK)
        self.row_of: Items = np.zeros(0, np.int32)  # by item number: its row plus one
        self.changed: Items = np.zeros(FIRST_RING, np.int32)
        self.layout = 0  # rises whenever the pools' trees no longer fit

    @property
    def rows(self) -> int:
        return int(self.slots["rows"][0])

    def row(self, item: int) -> int | None:
        return int(self.row_of[item]) - 1 if 0 <= item < len(self.row_of) and self.row_of[item] else None

    def make_room(self, item: int) -> None:
        """Make sure that one more item, with this number, fits."""
        rows = self.rows
        if item >= len(self.row_of):
            self.row_of = np.zeros(item + item // 2 + 64, np.int32)
            self.row_of[self.ranks["item"][:rows]] = np.arange(1, rows + 1)
        if rows == len(self.histories):
            self.histories.resize(rows + min(rows, MOST_NEW_ROWS), refcheck=False)
        while len(self.histories) > len(self.ranks):
            self.ranks = np.concatenate([self.ranks, np.zeros_like(self.ranks)])
            self.changed = np.zeros(max(FIRST_RING, len(self.ranks) // 8), np.int32)
            self.layout += 1

    def forget(self, items: Items) -> None:
        """Move the last rows into the places of these items'."""
        items = np.unique(items[(items >= 0) & (items < len(self.row_of))])
        holes = self.row_of[items][self.row_of[items] > 0] - 1
        if len(holes):
            rows = self.rows - len(holes)
            moved = np.setdiff1d(np.arange(rows, self.rows), holes)
            holes = holes[holes < rows]
            self.histories[holes], self.ranks[holes] = self.histories[moved], self.ranks[moved]
            self.row_of[items] = 0
            self.row_of[self.ranks["item"][holes]] = holes + 1
            self.histories.resize(rows, refcheck=False)
            self.histories.resize(max(rows, FIRST_ROWS), refcheck=False)
            self.slots["rows"] = rows
            self.layout += 1

    def snapshot(self) -> Snapshot:
        rows = self.rows
        parts = {"slot": self.slots, "histories": self.histories[:rows], "ranks": self.ranks[:rows]}
        return {name: part.view(np.uint8).copy() for name, part in parts.items()}

    def restore(self, snapshot: Snapshot) -> None:
        self.slots = np.frombuffer(snapshot["slot"], SLOT).copy()
        rows = self.rows
        self.histories = np.zeros(max(rows + 1, FIRST_ROWS), HISTORY)
        self.histories[:rows] = np.frombuffer(snapshot["histories"], HISTORY)
        self.ranks = np.zeros(max(1 << rows.bit_length(), FIRST_ROWS), RANK)
        self.ranks[:rows] = np.frombuffer(snapshot["ranks"], RANK)
        self.changed = np.zeros(max(FIRST_RING, len(self.ranks) // 8), np.int32)
        self.row_of = np.zeros(0, np.int32)
        self.make_room(int(self.ranks["item"].max()))
        self.layout += 1
