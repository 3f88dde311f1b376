"""World files: a catalogue, how it wears out, and who reads it."""

import math
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ennui import limits
from ennui.contract.slots import Position
from ennui.errors import InvalidError, NotFoundError
from ennui.evidence.descriptions import TAGS
from ennui.evidence.signals import CONTEXT_KEYS
from ennui.policies.base import RewardRange

SHIPPED = Path(__file__).with_name("worlds")
MOST_REQUESTS = 10**10
MOST_PAPER_REQUESTS = 10**8
MOST_ITEMS = 10**7
MOST_VIEWERS = 10**6
MOST_TAGS = MOST_VALUES = 10**4
DAY_SECONDS = 86_400
# The shipped click worlds that have no signals.
PLAIN_WORLDS = (
    "abrupt", "banners", "front-page", "headlines", "late-clicks",
    "news", "notifications", "regulars", "short-lived", "steady",
)  # fmt: skip

Signal: TypeAlias = Literal["tags", "past", "dates", "context", "about"]
Truthfulness: TypeAlias = Literal["true", "shuffled", "reversed"]
Spread: TypeAlias = Annotated[float, Field(ge=0, le=3)]
KeyName: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Subset(_Table):
    share: float = Field(ge=0, le=1)
    factor: float = Field(gt=0, le=1000)


class Shifts(_Table):
    count: int = Field(ge=1, le=1000)
    spread: float = Field(gt=0, le=10)


class Bursts(_Table):
    share: float = Field(ge=0, le=1)
    length: int = Field(ge=1, le=MOST_REQUESTS)


class Catalogue(_Table):
    rates_from: Path | None = None
    count: int | None = Field(default=None, ge=1, le=MOST_ITEMS)
    median_rate: float | None = Field(default=None, gt=0, le=1)
    spread: float = Field(default=0, ge=0, le=10)
    at_start: int | None = Field(default=None, ge=0)
    beta: float | None = Field(default=None, gt=0, le=100)
    hits: Subset | None = None
    tail: float | None = Field(default=None, ge=0.5)
    resurgent: Subset | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys()
        sources = given - {"at_start", "hits", "tail", "resurgent"}
        if (
            given != {"beta"}
            and sources - {"count"} != {"rates_from"}
            and sources - {"spread"} != {"count", "median_rate"}
        ):
            raise ValueError("give one of: rates_from; count, median_rate and spread; beta alone")
        return self


class Rotting(_Table):
    kind: Literal["none", "slow", "age", "abrupt", "stories", "paper"] = "none"
    life: float | None = Field(default=None, gt=0)
    floor: float = Field(default=0, ge=0, le=1)
    recovery: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_a_life(self) -> Self:
        if self.life is None and self.kind not in ("none", "paper"):
            raise ValueError(f"kind {self.kind!r} needs a life")
        if self.recovery and self.kind not in ("slow", "abrupt"):
            raise ValueError('recovery needs kind "slow" or "abrupt"')
        return self


class Readers(_Table):
    click_delay: float = Field(default=0, ge=0)
    daily_swing: float = Field(default=0, ge=0, le=1)
    weekend: float = Field(default=1, ge=0, le=10)
    shifts: Shifts | None = None
    unseen: Bursts | None = None
    viewers: int | None = Field(default=None, ge=1, le=MOST_VIEWERS)
    repeat: float = Field(default=0, ge=0)
    after_click: float = Field(default=1, ge=0, le=1)
    positions: tuple[Annotated[float, Field(ge=0)], ...] = Field(default=(1,), min_length=1, max_length=limits.COUNT)
    noise: float = Field(default=0, ge=0, le=1e6)

    @model_validator(mode="after")
    def _repeats_need_viewers(self) -> Self:
        if self.repeat and not self.viewers:
            raise ValueError("repeat needs viewers")
        if self.after_click < 1 and not self.viewers:
            raise ValueError("after_click needs viewers")
        return self


class Slot(_Table):
    frequency_cap: int | None = Field(default=None, ge=1, le=limits.FREQUENCY_CAP)
    pinned: dict[Position, Annotated[int, Field(ge=0, lt=MOST_ITEMS)]] = {}
    confirm_views: bool = False

    def __hash__(self) -> int:
        """A world is frozen, and so can be a key, but a dict has no hash."""
        return hash((self.frequency_cap, frozenset(self.pinned.items()), self.confirm_views))

    @model_validator(mode="after")
    def _pins_an_item_once(self) -> Self:
        if len(set(self.pinned.values())) < len(self.pinned):
            raise ValueError("pinned: an item can hold only one position")
        return self


class Tags(_Table):
    count: int = Field(ge=1, le=MOST_TAGS)
    per_item: int = Field(default=1, ge=1, le=TAGS)
    spread: Spread = 0

    @model_validator(mode="after")
    def _has_enough(self) -> Self:
        if self.per_item > self.count:
            raise ValueError("per_item is more than count")
        return self


class Past(_Table):
    share: float = Field(default=1, ge=0, le=1)
    impressions: int = Field(ge=1, le=10**8)
    level: float = Field(default=1, gt=0, le=1000)
    noise: Spread = 0
    told: Truthfulness = "true"


class Dates(_Table):
    backlog: int = Field(ge=0, le=MOST_REQUESTS)
    told: Truthfulness = "true"


class Likings(_Table):
    effect: Spread = 0
    main: Spread = 0


class ContextKey(Likings):
    values: int = Field(ge=1, le=MOST_VALUES)


class About(_Table):
    kinship: float = Field(default=1, ge=0.001, le=1000)


class Fatigue(_Table):
    page: float = Field(default=1, ge=0.001, le=1)
    recent: float = Field(default=1, ge=0.001, le=1)
    half_life: float = Field(default=1, gt=0, le=10**6)


class World(_Table):
    requests: int = Field(ge=2, le=MOST_REQUESTS)
    requests_per_second: float = Field(default=20, ge=1e-6, le=1e9)
    items: Catalogue
    rotting: Rotting = Rotting()
    audience: Readers = Readers()
    slot: Slot = Slot()
    tags: Tags | None = None
    past: Past | None = None
    dates: Dates | None = None
    context: dict[KeyName, ContextKey] = Field(default={}, max_length=CONTEXT_KEYS)
    about: About | None = None
    tastes: Likings | None = None
    fatigue: Fatigue | None = None
    withheld: tuple[Signal, ...] = ()

    def __hash__(self) -> int:
        """As for `Slot`."""
        return hash((self.requests, self.items, self.rotting, self.audience, self.slot))

    @property
    def has_signals(self) -> bool:
        return any((self.tags, self.past, self.dates, self.context, self.about, self.tastes, self.fatigue))

    def sends(self, signal: Signal) -> bool:
        return signal not in self.withheld

    @property
    def epoch(self) -> float:
        """The time of the first request. A date of 0 is unknown, so the oldest item's must be later than that."""
        backlog = self.dates.backlog / self.requests_per_second if self.dates else 0
        return float(DAY_SECONDS * (1 + math.ceil(backlog / DAY_SECONDS)) if self.has_signals else 0)

    @property
    def is_paper(self) -> bool:
        return self.rotting.kind == "paper"

    @property
    def reward_range(self) -> RewardRange:
        return None if self.is_paper else (0, 1)

    @model_validator(mode="after")
    def _is_one_kind_of_world(self) -> Self:
        if self.is_paper != (self.items.beta is not None):
            raise ValueError('items.beta and rotting.kind = "paper" go together')
        if self.is_paper and self.audience != Readers(noise=self.audience.noise):
            raise ValueError("the paper's audience takes only noise")
        if self.is_paper and self.requests > MOST_PAPER_REQUESTS:
            raise ValueError(f"the paper's world takes at most {MOST_PAPER_REQUESTS:,} requests")
        if self.audience.noise and not self.is_paper:
            raise ValueError('audience.noise needs rotting.kind = "paper"')
        return self

    @model_validator(mode="after")
    def _has_a_slot_that_fits(self) -> Self:
        if self.is_paper and self.slot != Slot():
            raise ValueError("the paper's world takes no slot")
        if self.slot.frequency_cap and not self.audience.viewers:
            raise ValueError("slot.frequency_cap needs audience.viewers")
        if max(self.slot.pinned, default=0) > len(self.audience.positions):
            raise ValueError("slot.pinned names a position that audience.positions lacks")
        return self

    @model_validator(mode="after")
    def _has_what_its_signals_need(self) -> Self:
        if self.is_paper and self.has_signals:
            raise ValueError("the paper's world takes no signals")
        on_tags = {f"context.{name}.effect": key.effect for name, key in self.context.items()} | {
            "about.kinship": self.about and self.about.kinship != 1,
            "tastes.effect": self.tastes and self.tastes.effect,
            "fatigue": self.fatigue,
        }
        on_viewers = {"tastes": self.tastes, "fatigue.recent": self.fatigue and self.fatigue.recent < 1}
        for need, is_met, users in (
            ("tags", self.tags, on_tags),
            ("audience.viewers", self.audience.viewers, on_viewers),
        ):
            if not is_met and (user := next(filter(users.get, users), None)):
                raise ValueError(f"{user} needs {need}")
        return self


def shipped_worlds() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_world(
    name: str, *, requests: int | None = None, rates: Path | None = None, beta: float | None = None, plain: bool = False
) -> World:
    """Read a world file, or else the shipped world of that name. The other arguments replace what it says."""
    path = Path(name)
    if not path.is_file():
        if name.removesuffix(".toml") not in shipped_worlds():
            raise NotFoundError(f"no world file {name!r}; the shipped worlds are {', '.join(shipped_worlds())}")
        path = SHIPPED / path.with_suffix(".toml")
    try:
        stated = World.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        table: dict[str, Any] = stated.model_dump(exclude_defaults=True)
        if rates:
            table["items"] = {"rates_from": rates} | stated.items.model_dump(include={"at_start", "resurgent"})
        elif stated.items.rates_from:
            table["items"]["rates_from"] = path.parent / stated.items.rates_from
        if requests is not None:
            table["requests"] = requests
        if beta is not None:
            table["items"]["beta"] = beta
        if plain:
            table["withheld"] = get_args(Signal)
        return World.model_validate(table)
    except ValidationError as error:
        raise InvalidError(f"{name}: {causes(error)}") from error
    except (OSError, ValueError) as error:
        raise InvalidError(f"{name} cannot be read as a TOML world file: {error}") from error


def causes(error: ValidationError) -> str:
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")]))
        for fault in error.errors()
    )
