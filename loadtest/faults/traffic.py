"""Visitors who ask for items, click and buy, on any instance, and send each report until it is acknowledged."""

import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import httpx

from loadtest.faults.audit import Audit, Click, any_click
from loadtest.faults.shelf import Shelf

_VISITORS, _CLICKERS = 4, 3
_PAUSE_SECONDS = 0.015
_NEW_CONNECTION_SHARE = 0.1  # so that every worker gets some
_RETRY_FOR_SECONDS = 30


class Traffic:
    def __init__(self, urls: Iterable[str], shelf: Shelf, audit: Audit) -> None:
        self.urls = list(urls)
        self.may_disconnect = False
        self.may_refuse = False
        self.slowest = 0.0
        self.last_trouble_at = 0.0
        self.degraded_items: set[str] = set()
        self._good_in_a_row: Counter[tuple[str, str]] = Counter()
        self._shelf, self._audit = shelf, audit
        self._unclicked: deque[Click] = deque(maxlen=1000)
        self._unacknowledged: deque[Click] = deque()
        self._stopped_at: float | None = None
        steps = [self._visit] * _VISITORS + [self._click] * _CLICKERS
        self._threads = [threading.Thread(target=self._repeat, args=entry) for entry in enumerate(steps)]
        for thread in self._threads:
            thread.start()

    def flows_well(self) -> bool:
        """Whether both routes of every instance have worked many times since they last failed."""
        return all(self._good_in_a_row[url, route] >= 8 for url in self.urls for route in ("/recommend", "/feedback"))

    def start_counting(self) -> None:
        self._good_in_a_row.clear()

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()
        for thread in self._threads:
            thread.join()
        self._audit.expect(not self._unacknowledged, f"{len(self._unacknowledged)} clicks were never acknowledged")

    def _repeat(self, seed: int, step: Callable[[httpx.Client, random.Random], None]) -> None:
        rng = random.Random(seed)
        with httpx.Client(timeout=30, trust_env=False, verify=False) as http:  # no TLS, so no certificates to load
            while self._stopped_at is None or (
                self._unacknowledged and time.monotonic() < self._stopped_at + _RETRY_FOR_SECONDS
            ):
                try:
                    step(http, rng)
                except Exception as error:  # it must fail the trial, not just end this thread
                    self._audit.wrong.append(repr(error))
                time.sleep(_PAUSE_SECONDS)

    def _visit(self, http: httpx.Client, rng: random.Random) -> None:
        ask, audit, sent_at = self._shelf.ask(rng), self._audit, time.time()
        answer = self._post(http, rng, "/recommend", ask)
        answered_at = time.time()
        self.slowest = max(self.slowest, answered_at - sent_at)
        if answer is None or answer["degraded"]:
            audit.count("in doubt", ask["count"])
        if answer is None:
            return
        items = {item["id"]: item["impression"] for item in answer["items"]}
        audit.wrong += self._shelf.breaches(ask, [item["id"] for item in answer["items"]], sent_at, answered_at)
        if answer["degraded"]:
            audit.count("degraded")
            audit.expect(not any(items.values()), "a degraded answer had a token")
            self.degraded_items.update(items)
        else:
            audit.count("impressions", len(items))
            self._unclicked.extend([any_click(rng, token, item, ask.get("viewer")) for item, token in items.items()])

    def _click(self, http: httpx.Client, rng: random.Random) -> None:
        clicks = _take(self._unacknowledged, 20) if self._stopped_at or rng.random() < 0.5 else []
        clicks = clicks or ([] if self._stopped_at else _take(self._unclicked, rng.choice([1, 1, 2])))
        if not clicks:
            return
        for click in clicks:
            click.sent += 1
        bodies = [click.reports[click.done] for click in clicks]
        receipts = self._post(http, rng, "/feedback", bodies if len(bodies) > 1 else bodies[0])
        if receipts is None:
            self._audit.count("clicks to retry", len(clicks))
            self._unacknowledged.extend(clicks)
            return
        for click, receipt in zip(clicks, receipts if len(clicks) > 1 else [receipts], strict=True):
            # A click may have been stored by a call that failed.
            fits = receipt["status"] == "recorded" or (receipt["status"] == "duplicate" and click.sent > 1)
            self._audit.expect(fits, f"{click.reports[click.done]}, sent {click.sent} times, was {receipt}")
            click.done, click.sent = click.done + 1, 0
            (self._unacknowledged if click.done < len(click.reports) else self._audit.acknowledged).append(click)

    def _post(self, http: httpx.Client, rng: random.Random, route: str, body: object) -> Any:
        """None for a call that failed."""
        url, reply = rng.choice(self.urls), None
        headers = {"Connection": "close"} if rng.random() < _NEW_CONNECTION_SHARE else {}
        headers["Authorization"] = f"Bearer {self._shelf.key}"
        try:
            response = http.post(url + route, json=body, headers=headers)
        except httpx.TransportError as error:
            self._audit.count("disconnected")
            self._audit.expect(self.may_disconnect, f"{route} got no answer: {error!r}")
        else:
            if response.status_code == 200:
                reply = response.json()
            else:
                refusal = response.status_code == 503 and "Retry-After" in response.headers
                fits = refusal and (route == "/feedback" or self.may_refuse)
                self._audit.expect(fits, f"{route} answered {response.status_code}: {response.text}")
        if reply is None or (route == "/recommend" and reply["degraded"]):
            self._good_in_a_row[url, route], self.last_trouble_at = 0, time.monotonic()
        else:
            self._good_in_a_row[url, route] += 1
        return reply


def _take(clicks: deque[Click], most: int) -> list[Click]:
    taken: list[Click] = []
    with suppress(IndexError):
        while len(taken) < most:
            taken.append(clicks.popleft())
    return taken
