"""The rule behind the policy interface. A call to `choose` or `observe` is one call into compiled code."""

from typing import ClassVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, dtype_of, table
from ennui.evidence.events import EVENT, Event, Events
from ennui.evidence.tables import Evidence, copied
from ennui.policies.auto import reports
from ennui.policies.auto.choice import choose
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.learning import SOURCE, Retired, learn
from ennui.policies.auto.population import NORMAL
from ennui.policies.auto.state import Belief, Model
from ennui.policies.auto.weights import GUESSED_WEIGHTS
from ennui.policies.base import (
    SMALL_POOL,
    Choices,
    Explanation,
    Items,
    Learned,
    Policy,
    Pool,
    Requests,
    Retirement,
    Snapshot,
    ViewerItem,
    Window,
)

DEFAULTS = Constants()
BLIND_RATE = 0.02  # until a reward arrives, only the order of the indices matters
SMALL_CATALOGUE = 4096
REFIT_SWEEPS = 30
NO_MEMBERS = np.zeros(0, np.bool_)
NO_EVENTS = np.zeros(0, EVENT)


def blank_model(constants: Constants) -> Table[Model]:
    models = table(Model, 1)
    models["constants"], models["weights"], models["log_shape"] = constants, GUESSED_WEIGHTS, np.log(NORMAL)
    model = models[0]
    model.size, model.limit, model.centre, model.spread = 1, 1, np.log(BLIND_RATE), constants.spread
    model.bonus_scale = 1
    model.change_shape = constants.change_shape
    model.ceiling, model.threshold, model.lowest_before, model.fresh.index = np.inf, -np.inf, np.inf, BLIND_RATE
    return models


class Auto(Policy):
    counts_evidence: ClassVar[bool] = True

    def __init__(self, constants: Constants = DEFAULTS) -> None:
        self._constants = constants
        self._retired = table(Retired, 4)
        self.start_from(Evidence())

    def start_from(self, evidence: Evidence, saved: Snapshot | None = None) -> None:
        self.evidence = evidence
        if saved is None:
            self._refit()
        else:
            self.restore(saved)

    def _make_room(self) -> None:
        totals, histories, buckets, lookup = self.evidence.arrays
        self._beliefs.resize(len(histories), refcheck=False)
        self._ranking.resize(len(histories), refcheck=False)
        self._learns_with = totals, histories, buckets, lookup, self._models, self._beliefs, self._ranking
        self._chooses_with = totals, histories, lookup, self._models, self._beliefs, self._ranking

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        _, pool, slot_pool, positions, starts, viewer_items, _ = requests
        if pool is not self._pool:
            self._look_at(pool, is_lasting=pool is slot_pool)
        shape = len(starts) - 1, len(positions)
        items, flags = np.empty(shape, np.int32), np.empty(shape, np.uint8)
        choose(
            *self._chooses_with, pool.items, self._member, self._untried, positions, starts,
            cast("Table[ViewerItem]", viewer_items), rng.random(), items, flags,
        )  # fmt: skip
        return Choices(items, flags)

    def _look_at(self, pool: Pool, *, is_lasting: bool) -> None:
        """A mask of the pool saves reading it whole, but is as long as the catalogue."""
        masked = len(pool.items) > SMALL_POOL or (is_lasting and pool.items.max(initial=0) < SMALL_CATALOGUE)
        self._pool: Pool | None = pool
        self._member, self._untried = pool.member if masked else NO_MEMBERS, np.array([len(pool.items) - 1])
        if masked:
            self._untried = self._untried_below.setdefault(pool, self._untried)

    def observe(self, events: Events) -> list[Retirement]:
        return self._learn(events, -1)

    def _learn(self, events: Events, refit_sweeps: int) -> list[Retirement]:
        retirements = []
        while True:
            done, retired = learn(*self._learns_with, cast("Table[Event]", events), self._retired, refit_sweeps)
            if retired:
                for at, item, size, reward, bound, threshold in self._retired[:retired].tolist():
                    retirements.append(Retirement(at, item, Window(size, reward, bound), threshold))
            if done == len(events):
                return retirements
            events = events[done:]
            self.evidence.make_room()
            self._make_room()

    def explain(self, item: int, now: float) -> Explanation:
        return reports.explain(self.evidence, self._models, self._beliefs, item, now)

    def learned(self) -> Learned:
        return reports.learned(self.evidence.totals[0], self._models[0])

    def forget(self, items: Items) -> None:
        kept = self.evidence.forget(items)
        if not kept.all():
            model = self._models[0]
            model.sweep_row = max(int(kept[: model.sweep_row + 1].sum()) - 1, 0)
            self._hold(self._beliefs[: len(kept)][kept])

    def snapshot(self) -> Snapshot:
        """Only a cache, which saves the next worker a refit and lets it agree with this one."""
        beliefs = copied(self._beliefs[: self.evidence.size])
        beliefs["heap_place"] = 0
        return {"source": np.array(SOURCE), "model": self._models.copy(), "beliefs": beliefs}

    def restore(self, snapshot: Snapshot) -> None:
        beliefs = snapshot.get("beliefs", NO_EVENTS)
        if snapshot.get("source") == SOURCE and len(beliefs) == self.evidence.size:
            self._models = table(Model, 1)
            self._models[:] = snapshot["model"]
            self._hold(cast(Table[Belief], beliefs.astype(dtype_of(Belief))))
        else:
            self._refit()
            self._beliefs["retired_exposure"] = self._beliefs["exposure"]  # earlier retirements are not news again

    def _refit(self) -> None:
        self._models = blank_model(self._constants)
        self._models[0].inherited = self.evidence.totals[0].seen
        self._hold(table(Belief, self.evidence.size))
        self._learn(NO_EVENTS, REFIT_SWEEPS if self.evidence.totals[0].rewards else 0)

    def _hold(self, beliefs: Table[Belief]) -> None:
        """Take over the beliefs of the evidence's items. A falling order is a heap."""
        self._beliefs, self._ranking = beliefs, np.argsort(-beliefs["priority"]).astype(np.int32)
        beliefs["heap_place"][self._ranking] = np.arange(len(beliefs))
        self._models[0].ranked = len(beliefs)
        self._untried_below: WeakKeyDictionary[Pool, NDArray[np.int64]] = WeakKeyDictionary()
        self._pool = None
        self._make_room()
