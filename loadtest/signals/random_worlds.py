"""Worlds drawn at random around one signal: where it is real, where it means nothing, and where it misleads."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from ennui.simulation.world import SHIPPED, Signal, World

REAL, MEANINGLESS, MISLEADING = KINDS = "real", "meaningless", "misleading"
SHORTEST, LONGEST = 10_000, 60_000  # luck hardly evens out within a run, so many short ones say most
Tables: TypeAlias = dict[str, Any]  # of a world file


class _Draw:
    """A site of some size, rate and wear, with no signals yet."""

    def __init__(self, number: int) -> None:
        self.rng = rng = np.random.default_rng([number, 8])
        self.requests, pace = self.count(SHORTEST, LONGEST), self.between(1, 100)
        self.items = {
            "count": self.count(60, 3000),
            "median_rate": self.between(0.008, 0.06),
            "spread": rng.uniform(0.25, 0.6),
        }
        self.audience: Tables = {"click_delay": self.between(5, 300) / pace}
        self.page = list(np.arange(1.0, rng.integers(3, 7)) ** -rng.uniform(0.4, 1))
        if rng.random() < 0.6:
            self.audience["positions"] = self.page
        kind = str(rng.choice(["none", "slow", "abrupt"], p=[0.3, 0.5, 0.2]))
        rotting = {"kind": kind, "life": self.requests * self.between(0.05, 0.5), "floor": rng.uniform(0, 0.3)}
        self.tables: Tables = {
            "requests": self.requests,
            "requests_per_second": pace,
            "items": self.items,
            "rotting": rotting,
            "audience": self.audience,
        }

    def between(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def count(self, low: float, high: float) -> int:
        return round(self.between(low, high))

    def tags(self, most: int, spread: float = 0) -> Tables:
        return {"count": self.count(5, most), "per_item": int(self.rng.choice([1, 1, 2, 3])), "spread": spread}

    def add_viewers(self) -> None:
        self.audience["viewers"] = round(self.requests / self.between(10, 150))
        self.audience |= {"repeat": self.rng.uniform(0.3, 0.9), "after_click": self.rng.uniform(0.1, 0.8)}


def _as_told(name: str, table: Tables) -> dict[str, Tables]:
    return {
        kind: {name: table | {"told": told}} for kind, told in zip(KINDS, ("true", "shuffled", "reversed"), strict=True)
    }


def _tags(draw: _Draw) -> dict[str, Tables]:
    tags = draw.tags(100, draw.between(0.3, 0.9))
    return {REAL: {"tags": tags}, MEANINGLESS: {"tags": tags | {"spread": 0}}}


def _past(draw: _Draw) -> dict[str, Tables]:
    if draw.rng.random() < 0.3:
        draw.tables["items"] = {"rates_from": SHIPPED / "upworthy.csv", "count": draw.items["count"]}
    past = {"share": draw.rng.uniform(0.2, 1), "impressions": draw.count(300, 10_000), "level": draw.between(0.3, 3)}
    return _as_told("past", past | {"noise": draw.rng.uniform(0.1, 0.5)})


def _dates(draw: _Draw) -> dict[str, Tables]:
    """A catalogue with a long backlog, whose order says nothing of age."""
    life = draw.requests * draw.between(0.2, 2)
    stories = draw.rng.random() < 0.5  # real ones halve in about four hours
    draw.tables["rotting"] = (
        {"kind": "stories", "life": life / 4} if stories else {"kind": "age", "life": life, "floor": 0.1}
    )
    draw.items["at_start"] = round(draw.items["count"] * draw.rng.uniform(0.85, 1))
    return _as_told("dates", {"backlog": round(life * draw.between(3, 10))})


def _context(draw: _Draw) -> dict[str, Tables]:
    """The keys after the first one or two mean nothing in either."""
    draw.tables["tags"] = draw.tags(30, draw.rng.uniform(0, 0.4))
    keys = {
        f"key{key}": {"values": draw.count(2, 10 if key < 2 else 200), "main": draw.rng.uniform(0, 0.4)}
        for key in range(draw.rng.integers(1, 6))
    }
    real = {name: keys[name] | {"effect": draw.between(0.3, 0.8)} for name in list(keys)[:2]}
    untagged = {"tags": None} if draw.rng.random() < 0.3 else {}
    return {REAL: {"context": keys | real}, MEANINGLESS: {"context": keys} | untagged}


def _about(draw: _Draw) -> dict[str, Tables]:
    draw.tables["tags"] = draw.tags(50, draw.rng.uniform(0, 0.4))
    kinship = draw.between(1.5, 5)
    return {kind: {"about": {"kinship": each}} for kind, each in zip(KINDS, (kinship, 1, 1 / kinship), strict=True)}


def _tastes(draw: _Draw) -> dict[str, Tables]:
    draw.add_viewers()
    draw.tables["tags"] = draw.tags(25)
    tastes = {"effect": draw.between(0.6, 1.3), "main": draw.rng.uniform(0, 0.6)}
    return {REAL: {"tastes": tastes}, MEANINGLESS: {"tastes": tastes | {"effect": 0}}}


def _fatigue(draw: _Draw) -> dict[str, Tables]:
    """Where there is none, this is the meaningless world of `tastes`."""
    draw.add_viewers()
    draw.tables["tags"], draw.audience["positions"] = draw.tags(15), draw.page
    page, recent = draw.rng.uniform(0.3, 0.8, 2)
    return {REAL: {"fatigue": {"page": page, "recent": recent, "half_life": draw.between(0.5, 3)}}}


class Subject(NamedTuple):
    vary: Callable[[_Draw], Mapping[str, Tables]]
    sent_as: Signal


SUBJECTS: Final = {
    "tags": Subject(_tags, "tags"),
    "past": Subject(_past, "past"),
    "dates": Subject(_dates, "dates"),
    "context": Subject(_context, "context"),
    "about": Subject(_about, "about"),
    "tastes": Subject(_tastes, "tags"),  # in these two, no tag is better than another
    "fatigue": Subject(_fatigue, "tags"),
}


def random_worlds(subject: str, number: int) -> dict[str, World]:
    """By kind. They differ only in the signal."""
    draw = _Draw(number)
    changes = SUBJECTS[subject].vary(draw)
    return {kind: World.model_validate(draw.tables | tables) for kind, tables in changes.items()}
