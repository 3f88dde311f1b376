"""What every policy is given and what it answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, ClassVar, Final, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ennui.compiled import Float32, Floats, Int32, Record, Table, dtype_of, table
from ennui.evidence.conditions import GUESSED_WEIGHTS
from ennui.evidence.descriptions import NO_TRAITS, Description, Norms, Traits, norms_of
from ennui.evidence.events import Events
from ennui.evidence.signals import NO_READERS, Reader
from ennui.evidence.tables import Evidence
from ennui.evidence.tables import Items as Items
from ennui.evidence.tables import Snapshot as Snapshot

RewardRange: TypeAlias = tuple[float, float] | None

NO_ITEM: Final = -1
SMALL_POOL: Final = 1024


class ViewerItem(Record):
    """What a request knows about an item. One request lists an item at most once."""

    item: Int32
    repeat: Annotated[int, "u1"]
    clicked: Annotated[int, "u1"]
    barred: Annotated[bool, "?"]


VIEWER_ITEM: Final = dtype_of(ViewerItem)
# `clicked` is 0 or one of these. A viewer's clicks are recent until so many answers, or clock hours, after the last.
CLICKED_EARLIER: Final = 1
CLICKED_RECENTLY: Final = 2
ANSWERS_AFTER_A_CLICK: Final = 10
HOURS_AFTER_A_CLICK: Final = 2


class Boost(Record):
    """What an editor multiplies an item's index by. A table of them rises by item."""

    item: Int32
    factor: Float32


NO_BOOSTS: Final = table(Boost, 0)


def factors_of(boosts: Table[Boost], items: Items) -> Floats:
    found = boosts[np.minimum(boosts["item"].searchsorted(items), len(boosts) - 1)]
    return np.where(found["item"] == items, found["factor"], 1).astype(float)


def boosted(values: Floats, boosts: Table[Boost], items: Items) -> Floats:
    """A greater factor is better, whatever the value's sign."""
    return values + np.abs(values) * (factors_of(boosts, items) - 1) if len(boosts) else values


class Pool:
    """Eligible items in order of arrival, newest last. It never changes, so a policy may cache by its identity."""

    def __init__(self, items: Items, traits: Table[Traits] = NO_TRAITS) -> None:
        self.items = items
        self.traits = traits  # the whole catalogue's, by item; only a slot's own pool needs them

    @cached_property
    def norms(self) -> Table[Norms]:
        return norms_of(self.traits, self.items)

    @cached_property
    def has_tags(self) -> bool:
        """Whether any tag sets some of its items apart."""
        return bool(self.norms[0].has_tags)

    @cached_property
    def member(self) -> NDArray[np.bool_]:
        """Whether each item number is in the pool; numbers past its end are not.

        It is as long as the catalogue. A pool of up to `SMALL_POOL` items may last one request, so read its `items`.
        """
        mask = np.zeros(self.items.max(initial=0) + 1, np.bool_)
        mask[self.items] = True
        return mask


class Requests(NamedTuple):
    """Requests that are decided together."""

    now: float
    pool: Pool  # what these requests may be shown
    slot_pool: Pool  # what the slot may show, before these requests' own filters
    positions: NDArray[np.uint8]  # the positions that each request needs filled, rising; pins leave gaps
    viewer_starts: NDArray[np.int32]  # request i owns viewer_items[viewer_starts[i]:viewer_starts[i + 1]]
    viewer_items: NDArray[np.void]
    unconfirmed: bool = False  # whether these impressions will count only once they are seen
    readers: Table[Reader] = NO_READERS
    source: int = 0  # the number of their evidence, so that its own record is not taken for one from elsewhere
    boosts: Table[Boost] = NO_BOOSTS  # for policies that rank by a score

    @property
    def size(self) -> int:
        return len(self.viewer_starts) - 1


class Choices(NamedTuple):
    """A row a request, a column a position. A row's items are distinct, and `NO_ITEM` pads its end."""

    items: Items
    flags: NDArray[np.uint8]  # OPENS and ASIDE, handed back in the impression's events


@dataclass(frozen=True)
class Window:
    """An item's latest views and what they earned, as plain counts; and the best mean reward that is forecast."""

    size: float
    reward: float
    bound: float


@dataclass(frozen=True)
class Retirement:
    at: float
    item: int
    window: Window
    threshold: float


@dataclass(frozen=True)
class Explanation:
    state: Literal["fresh", "kept", "retired"]
    index: float | None = None
    threshold: float | None = None
    windows: list[Window] = field(default_factory=list)


Cause: TypeAlias = Literal["tag", "past", "elsewhere", "age", "context", "kinship", "taste", "page", "recent", "price"]


@dataclass(frozen=True)
class Effect:
    """What one thing multiplies an item's rate by. In `Learned`, a factor of exactly 1 says that it matters little.

    | Cause           | In `Learned`, the factor for                                          |
    | tag             | An item with `tag`                                                    |
    | past, elsewhere | An item with twice the usual rate there                               |
    | age             | A first showing at the slot's median age, against one when new        |
    | context         | `tag`, or else `item`, with the context `value`, against its key's others |
    | kinship         | An item that shares its tags with the page's own                      |
    | taste           | An item on a topic that the viewer clicks twice as often as others    |
    | page, recent    | One item on its topic above it; the viewer's last few being on it     |
    | price           | The goal's value for each click, at twice the price                   |
    """

    cause: Cause
    factor: float
    tag: int = 0
    item: int | None = None
    value: int = 0


@dataclass(frozen=True)
class Learned:
    """What a policy has worked out about its slot. Weights are relative to a first view in first place."""

    threshold: float | None = None
    click_delay_seconds: float | None = None  # the median
    position_weights: list[float] = field(default_factory=list)
    repeat_weights: list[float] = field(default_factory=list)
    clicked_weight: float | None = None
    effects: list[Effect] = field(default_factory=list)  # only those that the evidence bears out
    goal_delay_seconds: float | None = None  # the median, from serving
    goal_per_click: float | None = None  # its value, for an item at the usual price


class Policy(ABC):
    """A rule and its memory of one slot.

    Every worker keeps a copy and feeds it the slot's events. The copies must agree however the events are cut into
    calls, and whether or not a copy went through `snapshot` and `restore`.
    """

    exact: ClassVar[bool] = False
    """Whether a decision needs every earlier event. If so, each `choose` is observed before the next one."""

    learns: ClassVar[bool] = True
    """Whether `observe` does anything."""

    counts_evidence: ClassVar[bool] = False
    """Whether `observe` and `forget` also bring the policy's evidence up to date. If not, the evidence's owner does."""

    weights: Floats = GUESSED_WEIGHTS
    """What it takes each condition to be worth. Events record that of their position and repeat."""

    goal: int = 0
    """The `outcome_number` of the event whose value it maximises, set before `start_from`. 0 is the plain reward.

    Unless it `counts_evidence`, it is handed that event as its reward, in place of any other.
    """

    def start_from(self, evidence: Evidence, saved: Snapshot | None = None) -> None:
        """Take up what the slot has seen, or go on from this policy's own `snapshot`, taken at the same moment."""
        if saved is not None:
            self.restore(saved)

    @abstractmethod
    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        """Decide. It may fill caches but learns nothing, since the decision may yet be thrown away."""

    @abstractmethod
    def observe(self, events: Events) -> list[Retirement]:
        """Learn from events, which are read-only, and report the retirements that they caused."""

    @abstractmethod
    def explain(self, item: int, now: float) -> Explanation: ...

    def learned(self) -> Learned:
        return Learned()

    def prior(self, description: Description) -> list[Effect]:
        """What sets the prior of an item so described apart from the slot's."""
        return []

    @abstractmethod
    def forget(self, items: Items) -> None:
        """Give back the memory of deleted items. Late events may still name them."""

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """Copies of everything learned, in a size that follows the items tried, not the catalogue or the traffic."""

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None: ...


class PolicySettings(BaseModel, ABC):
    """A policy's name and parameters, as a slot states them."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str

    @abstractmethod
    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        """A policy that has seen nothing. Every copy gets the same `seed`, for draws made while observing."""
