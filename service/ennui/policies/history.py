"""The rewards of a published rule's current item, in serving order, and the test that retires it."""

import math
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import compiled
from ennui.evidence.events import ASIDE, IMPRESSION, OPENS, REVIVE, REWARD, UNCONFIRMED, VIEW, Events
from ennui.policies.base import NO_ITEM

Records: TypeAlias = NDArray[np.void]
Sums: TypeAlias = NDArray[np.float64]  # sums[n] is the total of the item's first n rewards

RUN: Final = np.dtype(
    [
        # The block of time in force, and its test.
        ("steps_left", "i8"),
        ("confidence", "f8"),
        ("threshold", "f8"),
        ("known_rotting", "f8"),  # NaN for doubling windows; else one window, corrected for this much a step
        ("block_first_step", "i8"),
        ("block_reward", "f8"),
        # The current item.
        ("item", "i8"),
        ("first_step", "i8"),
        ("settled", "i8"),
        ("head", "i8"),  # pending[head:tail] waits to join the history
        ("tail", "i8"),
        ("settle_after", "f8"),
    ]
)
PENDING: Final = np.dtype([("step", "i8"), ("served_at", "f8"), ("settles_at", "f8"), ("reward", "f8")])

# Why `fold` stopped.
DONE, FAILED, FAILED_ON_REWARD, OPENING, REVIVAL = range(5)


@compiled
def bound(run: Records, sums: Sums, count: int, size: int) -> float:
    """The optimistic mean of the last `size` among the first `count` rewards."""
    rotting = run[0]["known_rotting"]
    drift = 0.0 if math.isnan(rotting) else rotting * (size + 1) / 2
    return float((sums[count] - sums[count - size]) / size - drift + math.sqrt(run[0]["confidence"] / size))


@compiled
def first_failure(run: Records, sums: Sums, start: int, stop: int) -> int:
    """The first count in (start, stop] at which some window's bound is under the threshold, or 0."""
    for count in range(start + 1, stop + 1):
        size = 1 if math.isnan(run[0]["known_rotting"]) else count
        while size <= count:
            if bound(run, sums, count, size) < run[0]["threshold"]:
                return count
            size *= 2
    return 0


@compiled
def look_ahead(run: Records, sums: Sums, pending: Records, now: float) -> tuple[int, bool]:
    """How many rewards are settled by `now`, and whether they retire the item. Writes only past the settled sums."""
    start = count = run[0]["settled"]
    for waiting in range(run[0]["head"], run[0]["tail"]):
        if pending[waiting]["settles_at"] > now:
            break
        sums[count + 1] = sums[count] + pending[waiting]["reward"]
        count += 1
    failure = first_failure(run, sums, start, count)
    return failure or count, failure > 0


@compiled
def _settle(run: Records, sums: Sums, pending: Records, now: float) -> bool:
    count, failed = look_ahead(run, sums, pending, now)
    run[0]["head"] += count - run[0]["settled"]
    run[0]["settled"] = count
    return failed


@compiled
def _enqueue(state: np.void, pending: Records, event: np.void) -> None:
    place = state["tail"]
    while place > state["head"] and pending[place - 1]["step"] > event["step"]:  # views come in any order
        pending[place] = pending[place - 1]
        place -= 1
    entry = pending[place]
    entry["step"], entry["served_at"], entry["reward"] = event["step"], event["served_at"], 0.0
    entry["settles_at"] = event["at"] + state["settle_after"]
    state["tail"] += 1


@compiled
def _credit(state: np.void, pending: Records, event: np.void) -> None:
    low, high = state["head"], state["tail"]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if pending[middle]["step"] < event["step"] else (low, middle)
    if low < state["tail"]:
        entry = pending[low]
        same = entry["step"] == event["step"] and entry["served_at"] == event["served_at"]
        if same and event["at"] < entry["settles_at"]:
            entry["reward"], entry["settles_at"] = event["reward"], -math.inf


@compiled
def fold(run: Records, sums: Sums, pending: Records, events: Events, start: int, opened: int) -> tuple[int, int]:
    """Take in events until one needs the caller, and say which and why. `opened` is one that it has dealt with."""
    state = run[0]
    for index in range(start, len(events)):
        event = events[index]
        kind, flags = event["kind"], event["flags"]
        if state["item"] != NO_ITEM and _settle(run, sums, pending, event["at"]):
            return index, FAILED
        if kind == REVIVE:
            return index, REVIVAL
        if flags & ASIDE:
            continue
        current = event["item"] == state["item"]
        if kind == IMPRESSION and index != opened and (flags & OPENS or not current or state["steps_left"] <= 0):
            return index, OPENING
        if event["step"] < state["block_first_step"]:
            continue
        current = current and event["step"] >= state["first_step"]
        if kind == VIEW or (kind == IMPRESSION and not flags & UNCONFIRMED):
            state["steps_left"] -= 1
            if current:
                _enqueue(state, pending, event)
        elif kind == REWARD:
            state["block_reward"] += event["reward"]
            if current:
                _credit(state, pending, event)
                if _settle(run, sums, pending, event["at"]):
                    return index, FAILED_ON_REWARD
    return len(events), DONE
