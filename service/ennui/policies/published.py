"""What the published rules share: show one item until its history fails a test, then draw a fresh one.

The papers get each reward before the next decision. Here the history is the longest settled start of the item's
impressions, and each of its lengths is tested in turn, so the order in which feedback arrives changes nothing.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from ennui import limits
from ennui.evidence.events import ASIDE, OPENS, Events
from ennui.policies import history
from ennui.policies.base import (
    NO_ITEM,
    Choices,
    Explanation,
    Items,
    Learned,
    Policy,
    PolicySettings,
    Requests,
    Retirement,
    RewardRange,
    Snapshot,
    Window,
)
from ennui.policies.fill import NO_RANKING, fill
from ennui.policies.rotation import Rotation, Verdict, holds

LONGEST_HORIZON = 10**15


class Block(NamedTuple):
    """A stretch of time that starts on a fresh item, and the test used in it. See `history.RUN`."""

    steps_left: int
    confidence: float
    threshold: float
    known_rotting: float = math.nan


class Schedule:
    """The same block over and over. A subclass may learn from each block, in `state`."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.state = np.empty(0)

    def begin(self, last_reward: float) -> Block:
        """End the block in force, if any, which earned `last_reward`, and start the next."""
        return self.block

    def steps_ahead(self, blocks: int) -> int:
        """The length of the block that comes so many after the one in force."""
        return self.block.steps_left


class PublishedSettings(PolicySettings, ABC):
    horizon: int = Field(ge=2, le=LONGEST_HORIZON, description="T. After so many steps the rule starts over.")
    settle_after: float = Field(
        default=60,
        gt=0,
        le=limits.WAIT_SECONDS,
        description="Seconds until an impression with no feedback counts as 0.",
    )

    @abstractmethod
    def schedule(self, seed: int) -> Schedule: ...

    def build(self, reward_range: RewardRange, seed: int) -> Policy:
        return PublishedRule(self.schedule(seed), self.settle_after)


class PublishedRule(Policy):
    exact: ClassVar[bool] = True

    def __init__(self, schedule: Schedule, settle_after: float) -> None:
        self._schedule = schedule
        self._rotation = Rotation()
        self._run = np.zeros(1, history.RUN)
        self._state = self._run[0]
        self._state["item"], self._state["settle_after"] = NO_ITEM, settle_after
        self._state["threshold"] = schedule.block.threshold
        self._sums = np.zeros(1)
        self._pending = np.zeros(0, history.PENDING)

    def choose(self, requests: Requests, rng: np.random.Generator) -> Choices:
        items = np.full((requests.size, len(requests.positions)), NO_ITEM, np.int32)
        choices = Choices(items, np.zeros(items.shape, np.uint8))
        if items.size and (asides := self._take_turns(requests, choices)):
            stand_ins = fill(requests._replace(positions=requests.positions[:1]), NO_RANKING, rng).items
            items[asides, 0], choices.flags[asides, 0] = stand_ins[asides, 0], ASIDE
        return choices

    def _take_turns(self, requests: Requests, choices: Choices) -> list[int]:
        """Fill the rows that the rule can serve, and list the others."""
        pool, slot_pool = requests.pool, requests.slot_pool
        item, steps_left, blocks = int(self._state["item"]), int(self._state["steps_left"]), 0
        if item != NO_ITEM and (not holds(slot_pool, item) or self._look_ahead(requests.now)[1]):
            item = NO_ITEM
        in_pool = item != NO_ITEM and (pool is slot_pool or holds(pool, item))
        bars = len(requests.viewer_items) and requests.viewer_items["barred"].any()
        spent: dict[int, None] = {}
        asides = []
        for row in range(requests.size):
            barred: Collection[int] = ()
            if bars:
                viewer_items = requests.viewer_items[requests.viewer_starts[row] : requests.viewer_starts[row + 1]]
                barred = set(viewer_items["item"][viewer_items["barred"]].tolist())
            if item == NO_ITEM or steps_left <= 0:
                item = self._rotation.next_item(pool, slot_pool, barred, spent)
                if in_pool := item != NO_ITEM:
                    choices.flags[row, 0] = OPENS
                    spent[item] = spent.pop(item, None)
                    if steps_left <= 0:
                        blocks += 1
                        steps_left = self._schedule.steps_ahead(blocks)
            if in_pool and item not in barred:
                choices.items[row, 0] = item
                steps_left -= not requests.unconfirmed
            else:
                asides.append(row)
        return asides

    def observe(self, events: Events) -> list[Retirement]:
        self._make_room(len(events))
        retirements: list[Retirement] = []
        index, opened = 0, -1
        while True:
            index, stop = history.fold(self._run, self._sums, self._pending, events, index, opened)
            if stop == history.DONE:
                return retirements
            item, step, at = events[["item", "step", "at"]].item(index)
            if stop == history.OPENING:
                self._open(item, step)
                opened = index
            elif stop == history.REVIVAL:
                self._rotation.revived[item] = None
                self._close(item)
            else:
                retirements.append(self._retire(at))
            index += stop in (history.REVIVAL, history.FAILED_ON_REWARD)

    def explain(self, item: int, now: float) -> Explanation:
        threshold = float(self._state["threshold"])
        if item == self._state["item"]:
            count, failed = self._look_ahead(now)
            windows = self._windows(count)
            index = min((window.bound for window in windows), default=None)
            return Explanation("retired" if failed else "kept", index, threshold, windows)
        verdict = self._rotation.tried.get(item)
        if verdict is None or item in self._rotation.revived:
            return Explanation("fresh", threshold=threshold)
        if not verdict.size:
            return Explanation("retired", threshold=threshold)
        return Explanation("retired", verdict.bound, verdict.threshold, [Window(*verdict[:3])])

    def learned(self) -> Learned:
        return Learned(threshold=float(self._state["threshold"]))

    def forget(self, items: Items) -> None:
        for item in items.tolist():
            self._rotation.forget(item)
            self._close(item)

    def snapshot(self) -> Snapshot:
        run, state = self._run.copy(), self._state
        run["head"], run["tail"] = 0, state["tail"] - state["head"]
        return self._rotation.snapshot() | {
            "run": run,
            "sums": self._sums[: state["settled"] + 1].copy(),
            "pending": self._pending[state["head"] : state["tail"]].copy(),
            "schedule": self._schedule.state.copy(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._rotation.restore(snapshot)
        self._run[:] = snapshot["run"]
        self._pending = np.array(snapshot["pending"], history.PENDING)
        self._sums = np.concatenate([snapshot["sums"], np.zeros(len(self._pending))])
        self._schedule.state = np.array(snapshot["schedule"], np.float64)

    def _look_ahead(self, now: float) -> tuple[int, bool]:
        return history.look_ahead(self._run, self._sums, self._pending, float(now))

    def _windows(self, count: int) -> list[Window]:
        sizes = [1 << power for power in range(count.bit_length())]
        if sizes and not math.isnan(self._state["known_rotting"]):
            sizes = [count]
        run, sums = self._run, self._sums
        return [Window(n, float(sums[count] - sums[count - n]), history.bound(run, sums, count, n)) for n in sizes]

    def _open(self, item: int, step: int) -> None:
        state = self._state
        self._close(int(state["item"]))
        if state["steps_left"] <= 0:
            self._run[list(Block._fields)] = tuple(self._schedule.begin(float(state["block_reward"])))
            state["block_first_step"], state["block_reward"] = step, 0
        state["item"], state["first_step"] = item, step
        state["block_first_step"] = min(state["block_first_step"], step)  # steps rewind if Redis is restored
        self._rotation.open(item)

    def _close(self, item: int) -> None:
        state = self._state
        if item == state["item"]:
            state["item"], state["settled"], state["head"], state["tail"] = NO_ITEM, 0, 0, 0

    def _retire(self, at: float) -> Retirement:
        item, threshold = int(self._state["item"]), float(self._state["threshold"])
        window = min(self._windows(int(self._state["settled"])), key=lambda window: window.bound)
        self._rotation.tried[item] = Verdict(window.size, window.reward, window.bound, threshold)
        self._close(item)
        return Retirement(at, item, window, threshold)

    def _make_room(self, more: int) -> None:
        state = self._state
        settled, head, tail = int(state["settled"]), int(state["head"]), int(state["tail"])
        if settled + tail - head + more >= len(self._sums):
            self._sums = np.concatenate([self._sums[: settled + 1], np.zeros(settled + 2 * (tail - head + more))])
        if tail + more > len(self._pending):
            room = np.zeros(tail - head + more + 256, history.PENDING)
            self._pending = np.concatenate([self._pending[head:tail], room])
            state["head"], state["tail"] = 0, tail - head
