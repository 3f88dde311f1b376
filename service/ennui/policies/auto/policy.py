"""The rule behind the policy interface. A call to `choose` or `observe` is one call into compiled code."""

from dataclasses import dataclass, field
from typing import ClassVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Table, dtype_of, table
from ennui.evidence.conditions import GUESSED_WEIGHTS, SIGNAL
from ennui.evidence.descriptions import AGE, Description
from ennui.evidence.events import EVENT, Event, Events
from ennui.evidence.signals import LEVEL_STARTS, LEVELS, NO_READERS, USUAL_SLOPES
from ennui.evidence.tables import Evidence, copied
from ennui.policies.auto import reports
from ennui.policies.auto.choice import choose
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.goal import fit_goal
from ennui.policies.auto.learning import SOURCE, Retired, learn, rank_by_worth, wants_tags
from ennui.policies.auto.population import NORMAL
from ennui.policies.auto.shortlist import WHOLE_POOL, Listed, cut, sample, score
from ennui.policies.auto.state import Belief, Model, TagEffects
from ennui.policies.auto.weights import GUESSED_SLOPES, MEANINGLESS
from ennui.policies.base import (
    NO_BOOSTS,
    SMALL_POOL,
    Boost,
    Choices,
    Effect,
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
    boosted,
)

DEFAULTS = Constants()
BLIND_RATE = 0.02  # until a reward arrives, only the order of the indices matters
SMALL_CATALOGUE = 4096
REFIT_SWEEPS = 30
NO_MEMBERS = np.zeros(0, np.bool_)
FAVOURITES, NO_FAVOURITES = 48, np.zeros(0, np.int32)
SOONEST_LIST = 64  # events
GOAL_PACE = 500  # events between fits of the goal, once a slot is under way, and one more for each item
NOTHING_LISTED, NO_TAGS = table(Listed, 0), table(TagEffects, 0)
NO_EVENTS = np.zeros(0, EVENT)


def blank_model(constants: Constants) -> Table[Model]:
    models = table(Model, 1)
    models["constants"], models["weights"], models["log_shape"] = constants, GUESSED_WEIGHTS, np.log(NORMAL)
    model = models[0]
    model.size, model.limit, model.centre, model.spread = 1, 1, np.log(BLIND_RATE), constants.spread
    model.bonus_scale, model.unbroken, model.reach, model.tag_spread = 1, 1, 1, constants.tag_spread
    model.slopes[:] = GUESSED_SLOPES * (1 - MEANINGLESS)
    model.weights[SIGNAL:] = np.exp(np.repeat(model.slopes - USUAL_SLOPES, np.diff(LEVEL_STARTS)) * LEVELS)
    model.hint_slopes[:] = np.multiply(
        [constants.hint_slope, constants.hint_slope, constants.age_slope], 1 - constants.meaningless
    )
    model.narrowing[:AGE] = model.hint_slopes[:AGE] ** 2
    model.change_shape, model.next_goal_fit = constants.change_shape, 2**62
    model.ceiling, model.threshold, model.lowest_before, model.fresh.index = np.inf, -np.inf, np.inf, BLIND_RATE
    return models


@dataclass(slots=True)
class _View:
    """What is kept of a pool between calls."""

    member: NDArray[np.bool_]
    untried_below: int
    shortlist: Table[Listed] = field(default_factory=lambda: NOTHING_LISTED)
    prospects: int = 0
    by_tag: bool = False
    expires: int = 0  # in events
    boosts: Table[Boost] = field(default_factory=lambda: NO_BOOSTS)
    favourites: Items = field(default_factory=lambda: NO_FAVOURITES)
    favourites_expire: int = 0


class Auto(Policy):
    counts_evidence: ClassVar[bool] = True

    def __init__(self, constants: Constants = DEFAULTS) -> None:
        self._constants = constants
        self._tags: Table[TagEffects] = NO_TAGS
        self._retired, self._events = table(Retired, 4), 0
        self.start_from(Evidence())

    def start_from(self, evidence: Evidence, saved: Snapshot | None = None) -> None:
        self.evidence = evidence
        if saved is None:
            self._refit()
        else:
            self.restore(saved)

    def _make_room(self) -> None:
        totals, histories, buckets, lookup, contexts = self.evidence.arrays
        self._beliefs.resize(len(histories), refcheck=False)
        self._ranking.resize(len(histories), refcheck=False)
        if not len(self._tags) and wants_tags.py_func(totals[0]):  # type: ignore[attr-defined]
            self._tags = table(TagEffects, 1)
        fitted = self._models, self._beliefs, self._ranking
        self._learns_with = totals, histories, buckets, lookup, contexts, *fitted, self._tags
        self._chooses_with = totals, histories, lookup, contexts, *fitted
        self.weights = self._models["weights"][0]

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        _, pool, slot_pool, positions, starts, viewer_items, _, readers, _, boosts = requests
        view = self._view if pool is self._pool else self._look_at(pool, is_lasting=pool is slot_pool)
        if len(slot_pool.traits) and (self._events >= view.expires or (readers is not NO_READERS and not view.by_tag)):
            self._list(view, requests, rng)
        if boosts is not view.boosts or (len(boosts) and self._events >= view.favourites_expire):
            self._list_favourites(view, pool, boosts)
        shape = len(starts) - 1, len(positions)
        items, flags = np.empty(shape, np.int32), np.empty(shape, np.uint8)
        view.untried_below = choose(
            *self._chooses_with, pool.items, view.member, view.shortlist, boosts, view.favourites,
            view.untried_below, positions, starts, cast("Table[ViewerItem]", viewer_items), readers, rng.random(),
            items, flags,
        )  # fmt: skip
        if view.prospects and 0 <= view.untried_below < len(pool.items):  # they have all been tried
            view.expires = min(view.expires, self._events + SOONEST_LIST)
        return Choices(items, flags)

    def _look_at(self, pool: Pool, *, is_lasting: bool) -> "_View":
        """A mask of the pool saves reading it whole, but is as long as the catalogue."""
        view = self._views.get(pool)
        if view is None:
            masked = len(pool.items) > SMALL_POOL or (is_lasting and pool.items.max(initial=0) < SMALL_CATALOGUE)
            view = self._views[pool] = _View(pool.member if masked else NO_MEMBERS, len(pool.items) - 1)
        self._pool: Pool | None = pool
        self._view = view
        return view

    def _list(self, view: "_View", requests: Requests, rng: np.random.Generator) -> None:
        totals, histories, _, lookup, _ = self.evidence.arrays
        items, traits, norms = requests.pool.items, requests.slot_pool.traits, requests.slot_pool.norms
        if len(items) > WHOLE_POOL:
            fitted, chance = (self._models, self._ranking), rng.random()
            items = np.sort(sample(histories, *fitted, items, view.member, traits, norms, view.shortlist, chance))
            items = items[np.diff(items, prepend=-1) > 0]  # np.unique hashes, which takes far longer
        view.by_tag |= requests.readers is not NO_READERS
        listed, keys = score(
            histories, lookup, self._models, self._beliefs, self._tags, items, traits, norms, requests.source,
            requests.now, view.by_tag,
        )  # fmt: skip
        view.shortlist, view.prospects = cut(listed, keys.argsort(kind="stable"), totals)
        view.untried_below = len(requests.pool.items) + view.prospects - 1
        view.expires = self._events + SOONEST_LIST + min(len(listed), self._events // 8)

    def _list_favourites(self, view: "_View", pool: Pool, boosts: Table[Boost]) -> None:
        """A search by priority might not reach what boosts have raised, or get past what they have lowered."""
        view.boosts, view.favourites = boosts, NO_FAVOURITES
        if not len(boosts):
            return
        items = pool.items
        if len(items) > WHOLE_POOL:
            raised = boosts["item"][boosts["factor"] > 1][-WHOLE_POOL:]
            items = np.concatenate([self.evidence.histories["item"], raised, items[-WHOLE_POOL:]])
            items = np.sort(items[items < len(pool.member)])
            items = items[pool.member[items] & (np.diff(items, prepend=-1) > 0)]
        rows = self.evidence.rows_of(items)
        values = np.full(len(items), self._models[0].fresh.index)
        values[rows >= 0] = np.minimum(self._beliefs["priority"][rows[rows >= 0]], 1e100)
        view.favourites = items[boosted(values, boosts, items).argsort(kind="stable")[-FAVOURITES:]]
        view.favourites_expire = self._events + SOONEST_LIST + len(items) // 8

    def observe(self, events: Events) -> list[Retirement]:
        self._events += len(events)
        return self._learn(events, -1)

    def _learn(self, events: Events, refit_sweeps: int) -> list[Retirement]:
        retirements = []
        while True:
            done, retired, is_held = learn(
                *self._learns_with, cast("Table[Event]", events), self._retired, refit_sweeps
            )
            if retired:
                for at, item, *figures in self._retired[:retired].tolist():
                    size, reward, bound, threshold = map(reports.rounded, figures)
                    retirements.append(Retirement(at, item, Window(size, reward, bound), threshold))
            if done == len(events):
                return retirements
            events = self.evidence.resume(events[done:]) if is_held else events[done:]
            self._make_room()
            if self.goal and self._models["events"] >= self._models["next_goal_fit"]:
                self._fit_goal()

    def _fit_goal(self) -> None:
        goal, model = fit_goal(self.evidence, self.goal, self._constants), self._models[0]
        beliefs = self._beliefs[: len(goal.levels)]
        beliefs["goal_level"], beliefs["goal_bonus"], model.fresh.goal_bonus = (
            goal.levels,
            goal.bonuses,
            goal.untried_bonus,
        )
        model.price_slope, model.price_centre = goal.price_slope, goal.price_centre
        model.next_goal_fit = model.events + min(8 + model.events // 8, GOAL_PACE) + len(beliefs)
        rank_by_worth(self.evidence.histories, self._models, self._beliefs, self._ranking)

    def explain(self, item: int, now: float) -> Explanation:
        return reports.explain(self.evidence, self._models, self._beliefs, item, now)

    def learned(self) -> Learned:
        goal = fit_goal(self.evidence, self.goal, self._constants) if self.goal else None
        return reports.learned(self.evidence, self._models[0], self._tags, goal)

    def prior(self, description: Description) -> list[Effect]:
        return reports.prior(self._models[0], self._tags, description)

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
        return {
            "source": np.array(SOURCE),
            "model": self._models.copy(),
            "beliefs": beliefs,
            "tags": copied(self._tags),
        }

    def restore(self, snapshot: Snapshot) -> None:
        beliefs = snapshot.get("beliefs", NO_EVENTS)
        if snapshot.get("source") == SOURCE and len(beliefs) == self.evidence.size:
            self._models, self._tags = (
                table(Model, 1),
                cast(Table[TagEffects], snapshot["tags"].astype(dtype_of(TagEffects))),
            )
            self._models[:] = snapshot["model"]
            self._hold(cast(Table[Belief], beliefs.astype(dtype_of(Belief))))
        else:
            self._refit()
            self._beliefs["retired_exposure"] = self._beliefs["exposure"]  # earlier retirements are not news again

    def _refit(self) -> None:
        self._models, self._tags = blank_model(self._constants), NO_TAGS
        self._models[0].inherited = self.evidence.totals[0].seen
        self._hold(table(Belief, self.evidence.size))
        self._learn(NO_EVENTS, REFIT_SWEEPS if self.evidence.totals[0].rewards else 0)
        if self.goal:
            self._fit_goal()

    def _hold(self, beliefs: Table[Belief]) -> None:
        """Take over the beliefs of the evidence's items. A falling order is a heap."""
        self._beliefs, self._ranking = beliefs, np.argsort(-beliefs["priority"]).astype(np.int32)
        beliefs["heap_place"][self._ranking] = np.arange(len(beliefs))
        self._models[0].ranked = len(beliefs)
        self._views: WeakKeyDictionary[Pool, _View] = WeakKeyDictionary()
        self._pool = None
        self._make_room()
