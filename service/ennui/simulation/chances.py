"""The hidden truth of a click world: who comes, and how likely they are to click."""

import math
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Floats, compiled
from ennui.policies.base import NO_ITEM, Items
from ennui.policies.hashing import cell_of, uniform_at

Records: TypeAlias = NDArray[np.void]

ITEM: Final = np.dtype(
    [
        ("fresh", "f8"),  # the most that its rate can be
        ("ceiling", "f8"),  # the most that it can still be
        ("life", "f8"),
        ("arrives", "i8"),
        ("ages_from", "i8"),
        ("shown", "i8"),
        ("wear", "f8"),  # impressions, less those that rest has undone
        ("worn_at", "i8"),
        ("story", "i8"),  # its row of `curves`
    ]
)
LAWS: Final = np.dtype(
    [
        ("seed", "i8"),
        ("rotting", "i8"),
        ("viewers", "i8"),
        ("floor", "f8"),
        ("recovery", "f8"),  # 0 for none
        ("repeat", "f8"),
        ("after_click", "f8"),
        ("swing", "f8"),
        ("weekend", "f8"),
        ("unseen_share", "f8"),
        ("unseen_length", "i8"),
        ("day", "f8"),  # in requests, like the delay
        ("delay", "f8"),
    ]
)
REACTION: Final = np.dtype([("chance", "f8"), ("reward", "f8"), ("due", "f8"), ("seen", "?")], align=True)
ROTTING: Final = ("none", "slow", "age", "abrupt", "stories")
NONE, SLOW, AGE, ABRUPT, STORIES = range(5)

# Each request owns a stretch of random numbers, so every policy meets the same luck.
DRAWS, DELAY_DRAWS, VIEWER_DRAW = 128, 64, 127


@compiled
def viewer_at(laws: Records, step: int) -> int:
    return int(uniform_at(laws[0]["seed"] + step * DRAWS + VIEWER_DRAW) * laws[0]["viewers"])


@compiled
def viewers_from(laws: Records, first_step: int, viewers: NDArray[np.int32]) -> None:
    for index in range(len(viewers)):
        viewers[index] = viewer_at(laws, first_step + index)


@compiled
def seasonality(law: np.void, step: int) -> float:
    days = step / law["day"]
    level = 1 + law["swing"] * math.sin(2 * math.pi * days) if law["swing"] else 1.0
    return float(level * law["weekend"] if law["weekend"] != 1 and days % 7 >= 5 else level)


@compiled
def is_unseen(law: np.void, step: int) -> bool:
    return bool(
        law["unseen_share"] and uniform_at(law["seed"] - 1 - step // law["unseen_length"]) < law["unseen_share"]
    )


@compiled
def wear_at(law: np.void, item: np.void, step: int) -> float:
    recovery = law["recovery"]
    return float(item["wear"] * 2.0 ** (-max(step - item["worn_at"], 0) / recovery) if recovery else item["wear"])


@compiled
def worn_rate(law: np.void, curves: Floats, item: np.void, step: int) -> float:
    rotting, floor = law["rotting"], law["floor"]
    left = 1.0
    if rotting == SLOW:
        left = 2.0 ** (-wear_at(law, item, step) / item["life"])
    elif rotting == AGE:
        left = 2.0 ** (-max(step - item["ages_from"], 0) / item["life"])
    elif rotting == ABRUPT and wear_at(law, item, step) >= item["life"]:
        left = 0.0
    elif rotting == STORIES:
        hours = min(max(step - item["ages_from"], 0) / item["life"], curves.shape[1] - 1.000001)
        before, after = curves[item["story"], int(hours)], curves[item["story"], int(hours) + 1]
        left = before + (after - before) * (hours % 1)
    return float(item["fresh"] * (floor + (1 - floor) * left))


@compiled
def interest(law: np.void, met: int) -> float:
    """Of a viewer who has met an item so many times. The count is negative once they have clicked it."""
    return float((abs(met) + 1) ** -law["repeat"] * (law["after_click"] if met < 0 else 1.0))


@compiled
def react(
    laws: Records,
    curves: Floats,
    items: Records,
    weights: Floats,
    pairs: NDArray[np.int64],
    meetings: NDArray[np.int32],
    first_step: int,
    shown: Items,
    factors: Floats,
    reactions: Records,
) -> float:
    """Fill in `reactions`, wear the items, and return the sum of the chances. `meetings` counts by (viewer, item).

    `factors` is empty, or multiplies the chance of each impression.
    """
    law, total = laws[0], 0.0
    for row in range(len(shown)):
        step = first_step + row
        level, unseen, viewer = seasonality(law, step), is_unseen(law, step), viewer_at(laws, step)
        for column in range(shown.shape[1]):
            number, reaction = shown[row, column], reactions[row, column]
            reaction["chance"], reaction["reward"], reaction["due"] = 0.0, 0.0, math.inf
            reaction["seen"] = number != NO_ITEM and not unseen
            if not reaction["seen"]:
                continue
            item = items[number]
            chance = worn_rate(law, curves, item, step) * level * weights[column]
            if len(factors):
                chance *= factors[row, column]
            item["shown"] += 1
            item["wear"], item["worn_at"] = wear_at(law, item, step) + 1, step
            cell = 0
            if law["viewers"]:
                pair = viewer * len(items) + number
                cell = cell_of(pairs, pair)
                pairs[cell] = pair
                chance *= interest(law, meetings[cell])
                meetings[cell] += -1 if meetings[cell] < 0 else 1
            reaction["chance"] = min(chance, 1.0)
            total += reaction["chance"]
            draw = law["seed"] + step * DRAWS + column
            if uniform_at(draw) < chance:
                reaction["reward"], meetings[cell] = 1.0, -abs(meetings[cell])
                reaction["due"] = step - law["delay"] * math.log(1 - uniform_at(draw + DELAY_DRAWS))
    return total


@compiled
def likeliest(
    laws: Records,
    curves: Floats,
    items: Records,
    by_fresh_rate: Items,
    pairs: NDArray[np.int64],
    meetings: NDArray[np.int32],
    first_step: int,
    rows: Items,
) -> None:
    """Fill each row with the items that its viewer is likeliest to click, best first."""
    law, last = laws[0], rows.shape[1] - 1
    rates = np.empty(last + 1)
    for row in range(len(rows)):
        best = rows[row]
        for column in range(last + 1):
            best[column], rates[column] = rows[0, column] if row and not law["viewers"] else NO_ITEM, -1.0
        if row and not law["viewers"]:
            continue
        viewer = viewer_at(laws, first_step + row)
        for number in by_fresh_rate:
            item = items[number]
            if item["fresh"] <= rates[last]:
                break
            if item["ceiling"] <= rates[last] or item["arrives"] > first_step:
                continue
            rate = worn_rate(law, curves, item, first_step + row)
            if not (law["recovery"] or law["rotting"] == STORIES):  # those may rise
                item["ceiling"] = rate
            if law["viewers"]:
                rate *= interest(law, meetings[cell_of(pairs, viewer * len(items) + number)])
            column = last
            while column >= 0 and rates[column] < rate:
                if column < last:
                    best[column + 1], rates[column + 1] = best[column], rates[column]
                best[column], rates[column] = number, rate
                column -= 1


@compiled
def show_likeliest(
    laws: Records,
    curves: Floats,
    items: Records,
    by_fresh_rate: Items,
    weights: Floats,
    pairs: NDArray[np.int64],
    meetings: NDArray[np.int32],
    steps: tuple[int, int],
    rows: Items,
    reactions: Records,
) -> float:
    """`likeliest` and `react` in turn, a batch of `rows` at a time. `weights` must fall."""
    total, no_factors = 0.0, np.empty((0, 0))
    for step in range(steps[0], steps[1], len(rows)):
        batch = rows[: steps[1] - step]
        likeliest(laws, curves, items, by_fresh_rate, pairs, meetings, step, batch)
        total += react(laws, curves, items, weights, pairs, meetings, step, batch, no_factors, reactions)
    return total
