"""A slot, a key and items of a trial's own, and the rules that every answer must honour."""

import math
import random
import secrets
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import httpx

_PLAIN_ITEMS = 30
_VIEWERS = [f"viewer-{number}" for number in range(50)]
_SPECIAL_ITEMS = ("taken-down", "embargoed", "ending", "starting")


class Shelf:
    def __init__(self, http: httpx.Client, slack_seconds: float, **settings: object) -> None:
        self.slot = f"faults-{secrets.token_hex(4)}"
        self._slack = slack_seconds
        self._plain = [self.id(str(number)) for number in range(_PLAIN_ITEMS)]
        self._tags = {item: [self.slot, ("red", "blue")[number % 2]] for number, item in enumerate(self._plain)}
        self._tags |= {self.id(name): [self.slot, "red"] for name in _SPECIAL_ITEMS}
        self._windows = dict.fromkeys(self._tags, (0.0, math.inf))
        http.put("/items", json=[self._item(item) for item in [*self._plain, self.id("taken-down")]]).raise_for_status()
        self._schedule(http, embargoed=(time.time() + 40, math.inf))  # over already, by a clock that is ahead
        fallback = [*map(self.id, _SPECIAL_ITEMS), *self._plain[:2]]
        settings |= {"tags": [self.slot], "fallback": fallback, "goal": "purchase"}
        http.put(f"/slots/{self.slot}", json=settings).raise_for_status()
        self.key = http.post("/keys", json={"name": self.slot, "role": "server"}).raise_for_status().json()["key"]
        # Only a known viewer's clicks are listed, and a first visit in a fault may leave no memory.
        http.post("/recommend", json=[{"viewer": viewer} for viewer in _VIEWERS]).raise_for_status()

    def id(self, name: str) -> str:
        return f"{self.slot}:{name}"

    def edit(self, http: httpx.Client, turn_in_seconds: float) -> None:
        """Take one item down now, and have one end and another start a little later."""
        item = self.id("taken-down")
        http.patch(f"/items/{item}", json={"hidden": True}).raise_for_status()
        self._windows[item] = (0, time.time())
        turn = time.time() + turn_in_seconds
        self._schedule(http, ending=(0, turn), starting=(turn, math.inf))

    def clear(self, http: httpx.Client) -> None:
        http.delete(f"/slots/{self.slot}").raise_for_status()
        http.delete(f"/keys/{self.slot}").raise_for_status()
        http.post("/items/remove", json=list(self._tags)).raise_for_status()

    def ask(self, rng: random.Random) -> dict[str, Any]:
        filters: list[dict[str, Any]] = [
            {},
            {"viewer": rng.choice(_VIEWERS)},
            {"viewer": rng.choice(_VIEWERS), "baseline": rng.sample(list(self._tags), 2)},
            {"tags": [rng.choice(["red", "blue"])]},
            {"exclude": [*self._plain[:2], self.id("starting")]},
            {"candidates": [self._plain[0], *rng.sample(list(self._tags), 5)]},
        ]
        return {"slot": self.slot, "count": rng.randint(1, 4)} | rng.choice(filters)

    def breaches(self, ask: dict[str, Any], items: list[str], sent_at: float, answered_at: float) -> Iterator[str]:
        if len(set(items)) < len(items) or len(items) > ask["count"]:
            yield f"{items} answered a request for {ask['count']}"
        for item in items:
            starts, ends = self._windows[item]
            if answered_at < starts or sent_at > ends + self._slack:
                yield f"{item} was served while it was not live"
            filtered = item in ask.get("exclude", ()) or item not in ask.get("candidates", items)
            if filtered or not set(ask.get("tags", ())) <= set(self._tags[item]):
                yield f"{item} was served against the request's filters"

    def _schedule(self, http: httpx.Client, **windows: tuple[float, float]) -> None:
        self._windows |= {self.id(name): window for name, window in windows.items()}
        http.put("/items", json=[self._item(self.id(name)) for name in windows]).raise_for_status()

    def _item(self, item: str) -> dict[str, Any]:
        times = {
            name: datetime.fromtimestamp(moment, UTC).isoformat()
            for name, moment in zip(("starts_at", "ends_at"), self._windows[item], strict=True)
            if 0 < moment < math.inf
        }
        return {"id": item, "tags": self._tags[item], "data": {"title": item}} | times
