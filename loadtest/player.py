"""An audience played over HTTP as fast as the service answers. A delay is kept in requests, not in seconds."""

import heapq
import math
import threading
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np
import orjson

from ennui.errors import UnavailableError
from ennui.policies.base import NO_ITEM
from ennui.simulation.audience import Audience
from loadtest.stage import Stage

TIMEOUT_SECONDS = 10
FAILURES_IN_A_ROW = 1000


@dataclass
class Traffic:
    """What was sent and what came of it. The counts by variant are under None outside an experiment."""

    seconds: float = 0
    impressions: int = 0
    requests: Counter[str | None] = field(default_factory=Counter)
    chances: defaultdict[str | None, float] = field(default_factory=lambda: defaultdict(float))
    reward: float = 0  # of the feedback that the service recorded
    latencies: defaultdict[str, "array[float]"] = field(default_factory=lambda: defaultdict(lambda: array("d")))
    errors: Counter[str] = field(default_factory=Counter)


class Player:
    def __init__(self, audience: Audience, stage: Stage, url: str, batch: int = 1) -> None:
        self._audience, self._stage, self._url, self._batch = audience, stage, url, batch
        self._width = len(audience.world.audience.positions)
        self._traffic = Traffic()
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._step = self._failures = 0
        self._awaited: list[tuple[float, str, float]] = []  # a heap of (due step, token, reward)

    def play(self, connections: int, advance: Callable[[int], object]) -> Traffic:
        started, reported = time.perf_counter(), 0
        with ThreadPoolExecutor(connections) as threads:
            try:
                running = {threads.submit(self._browse) for _ in range(connections)}
                while running:
                    done, running = wait(running, 0.02, FIRST_EXCEPTION)
                    for each in done:
                        each.result()
                    step = self._step
                    self._stage.restock(self._audience.available(step))
                    advance(step - reported)
                    reported = step
            finally:
                self._stop.set()
        self._traffic.seconds = time.perf_counter() - started
        return self._traffic

    def _browse(self) -> None:
        """One connection: send whatever feedback is due, and else ask for the next page."""
        last = self._audience.world.requests
        headers = {"Content-Type": "application/json"}
        with httpx.Client(base_url=self._url, timeout=TIMEOUT_SECONDS, headers=headers) as http:
            while not self._stop.is_set():
                with self._lock:
                    step, due = self._step, self._take_due()
                    size = 0 if due else min(self._batch, last - step)
                    self._step += size
                if due:
                    self._report(http, due)
                elif size:
                    self._visit(http, range(step, step + size))
                else:
                    return

    def _take_due(self) -> list[dict[str, Any]]:
        now = math.inf if self._step == self._audience.world.requests else self._step
        due: list[dict[str, Any]] = []
        while self._awaited and self._awaited[0][0] <= now and len(due) < self._batch:
            _, token, reward = heapq.heappop(self._awaited)
            due.append({"impression": token, "reward": reward})
        return due

    def _visit(self, http: httpx.Client, steps: range) -> None:
        asks = list(map(self._stage.ask, steps))
        answers = self._post(http, "/recommend", asks, lambda answer: "degraded" if answer["degraded"] else None)
        served = [
            impression
            for step, answer in zip(steps, answers, strict=True)
            if answer
            for impression in self._react(step, answer["items"], answer["variant"])
        ]
        if self._audience.world.slot.confirm_views:  # before any click, which would make its view a duplicate
            views = [{"impression": token, "event": "view"} for token, *_, seen in served if seen]
            for start in range(0, len(views), self._batch):
                self._report(http, views[start : start + self._batch])
        with self._lock:
            for token, reward, due, _ in served:
                if due < math.inf:
                    heapq.heappush(self._awaited, (due, token, reward))

    def _react(
        self, step: int, items: list[dict[str, Any]], variant: str | None
    ) -> list[tuple[str, float, float, bool]]:
        """Each impression's token, its reward, when that is due, and whether it was seen."""
        row = self._stage.numbers([item["id"] for item in items]) + [NO_ITEM] * (self._width - len(items))
        with self._lock:
            (reactions,) = self._audience.show(step, np.array([row], np.int32)).tolist()
            self._traffic.impressions += len(items)
            self._traffic.requests[variant] += 1
            self._traffic.chances[variant] += sum(chance for chance, *_ in reactions)
        return [
            (item["impression"], reward, due, seen)
            for item, (_, reward, due, seen) in zip(items, reactions, strict=False)
        ]

    def _report(self, http: httpx.Client, feedback: list[dict[str, Any]]) -> None:
        receipts = self._post(http, "/feedback", feedback, lambda receipt: receipt["status"].removeprefix("recorded"))
        with self._lock:
            self._traffic.reward += sum(
                each.get("reward", 0) for each, ok in zip(feedback, receipts, strict=True) if ok
            )

    def _post(
        self, http: httpx.Client, path: str, bodies: list[dict[str, Any]], fault_in: Callable[[Any], str | None]
    ) -> list[Any]:
        """A reply for each body, or None once its fault has been counted."""
        started, replies, failure = time.perf_counter(), [None] * len(bodies), None
        try:
            response = http.post(path, content=orjson.dumps(bodies if self._batch > 1 else bodies[0]))
            if response.is_success:
                replies = orjson.loads(response.content) if self._batch > 1 else [orjson.loads(response.content)]
            else:
                failure = f"status {response.status_code}"
        except (httpx.HTTPError, orjson.JSONDecodeError) as error:
            failure = type(error).__name__
        seconds = time.perf_counter() - started
        faults = [failure or fault_in(reply) for reply in replies]
        with self._lock:
            self._traffic.latencies[path].append(seconds)
            self._failures = self._failures + 1 if all(faults) else 0
            self._traffic.errors.update(f"{path}: {fault}" for fault in faults if fault)
            if self._failures >= FAILURES_IN_A_ROW:
                cause = f"{path}: {faults[0]}"
                raise UnavailableError(f"gave up after {FAILURES_IN_A_ROW:,} failed calls in a row ({cause})")
        return [None if fault else reply for reply, fault in zip(replies, faults, strict=True)]
