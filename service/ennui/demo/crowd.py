"""Plays the simulator's audience against the service, in real time and through the public routes."""

import heapq
import math
import random
import threading
import time
from itertools import count

import numpy as np

from ennui.client import Client
from ennui.contract.public import Ask, Feedback
from ennui.demo.stories import SECTION_OF, TITLES, story
from ennui.policies.base import NO_ITEM
from ennui.simulation.audience import Audience, audience_of
from ennui.simulation.world import World

# A front page, sped up: a story arrives every two seconds, and loses half its appeal in about twelve.
# Nobody reads a story twice.
WORLD = World.model_validate(
    {
        "requests": 300_000,
        "requests_per_second": 300,
        "items": {"count": len(TITLES), "at_start": 30, "median_rate": 0.17, "spread": 0.5},
        "rotting": {"kind": "age", "life": 3500, "floor": 0.15},
        "audience": {"click_delay": 0.15, "viewers": 4000, "repeat": 0.3, "after_click": 0, "positions": [1, 0.7, 0.5]},
    }
)
# The share of the world's clicks that readers on each device really make.
_INTEREST = {
    "phone": {"Leisure": 1, "History": 0.3, "Nature": 0.7, "Town": 0.7},
    "desktop": {"Leisure": 0.3, "History": 1, "Nature": 0.7, "Town": 0.7},
}
_REQUESTS_A_CALL = 20
_CATCH_UP_SECONDS = 0.5


class Crowd:
    def __init__(self, client: Client, world: World = WORLD) -> None:
        self._client, self._world = client, world
        self._stocked, self._draw = 0, random.Random(0)
        self._awaited: list[tuple[float, str]] = []  # a heap of (due step, token)

    def browse(self, stop: threading.Event) -> None:
        """Until told to stop. When a world has run its course, its stories go and another begins."""
        next_call = time.monotonic()
        for seed in count():
            audience = audience_of(self._world, seed)
            for step in range(0, self._world.requests, _REQUESTS_A_CALL):
                next_call = max(next_call, time.monotonic() - _CATCH_UP_SECONDS)
                next_call += _REQUESTS_A_CALL / self._world.requests_per_second
                self._publish(audience.available(step))
                self._visit(audience, step)
                self._click(step)
                if stop.wait(next_call - time.monotonic()):
                    return
            self._client.remove_items(map(str, range(self._stocked)))
            self._stocked, self._awaited = 0, []

    def _publish(self, available: int) -> None:
        self._client.put_items(map(story, range(self._stocked, available)))
        self._stocked = available

    def _visit(self, audience: Audience, step: int) -> None:
        width = len(self._world.audience.positions)
        viewers = audience.viewers(step, _REQUESTS_A_CALL).tolist()
        devices = ["phone" if viewer % 2 else "desktop" for viewer in viewers]
        answers = self._client.recommend_many(
            Ask(viewer=f"reader-{viewer}", count=width, context={"device": device})
            for viewer, device in zip(viewers, devices, strict=True)
        )
        # Whoever tries the demo may upload items of their own, about which this audience has no opinion.
        numbers = {str(number): number for number in range(self._stocked)}
        shown = np.full((len(answers), width), NO_ITEM, np.int32)
        for row, answer in zip(shown, answers, strict=True):
            row[: len(answer.items)] = [numbers.get(item.id, NO_ITEM) for item in answer.items]
        for answer, device, dues in zip(answers, devices, audience.show(step, shown)["due"].tolist(), strict=True):
            for item, due in zip(answer.items, dues, strict=False):
                if item.impression and due < math.inf and self._is_interested(device, numbers[item.id]):
                    heapq.heappush(self._awaited, (due, item.impression))

    def _is_interested(self, device: str, number: int) -> bool:
        return self._draw.random() < _INTEREST[device][SECTION_OF[TITLES[number]]]

    def _click(self, step: int) -> None:
        clicks = []
        while self._awaited and self._awaited[0][0] < step + _REQUESTS_A_CALL:
            clicks.append(Feedback(impression=heapq.heappop(self._awaited)[1]))
        self._client.feedback_many(clicks)
