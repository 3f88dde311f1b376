"""What the rule can tell people about an item and about its slot."""

import math

import numpy as np

from ennui.policies.auto.delay import median_delay
from ennui.policies.auto.index import assess
from ennui.policies.auto.kernel import as_bool
from ennui.policies.auto.layout import RETIRED, WINDOWS, Floats, Record, Records
from ennui.policies.auto.windows import bounds, doubt
from ennui.policies.base import Explanation, Learned, Window


def reassess(slots: Records, histories: Records, window_bounds: Floats) -> None:
    """Bring a copy of one history up to date, and work out the bound of each of its windows."""
    slot, history = slots[0], histories[0]
    assess(slot, history, as_bool(False))
    nats = doubt(slot, history)
    for window in range(history.marks):
        size, reward = history.settled - history.mark_exposure[window], history.reward - history.mark_reward[window]
        window_bounds[window] = bounds(slot, size, reward, nats)[1]
    window_bounds[WINDOWS] = history.estimated_index


def threshold_of(slot: Record) -> float | None:
    return float(slot["threshold"]) if slot["rewards"] and math.isfinite(slot["threshold"]) else None


def explanation(slot: Record, history: Record, window_bounds: Floats) -> Explanation:
    """Windows come shortest first. The last is the whole history, whose bound allows for the prior and for wear."""
    starts = [(history["mark_exposure"][at], history["mark_reward"][at], at) for at in range(history["marks"])]
    windows = [
        Window(float(history["settled"] - exposure), float(history["reward"] - reward), float(window_bounds[at]))
        for exposure, reward, at in [*reversed(starts), (0.0, 0.0, WINDOWS)]
        if history["settled"] > exposure
    ]
    index = float(history["index"]) if slot["rewards"] else None
    return Explanation("retired" if history["state"] == RETIRED else "kept", index, threshold_of(slot), windows)


def _measured(weights: Record) -> list[float]:
    seen = np.flatnonzero(weights["expected"])
    return list(weights["weight"][: seen[-1] + 1].tolist()) if len(seen) and seen[-1] else []


def learned(slot: Record) -> Learned:
    clicked = _measured(slot["clicked"])
    return Learned(
        threshold=threshold_of(slot),
        click_delay_seconds=median_delay(slot["delay"]) if slot["rewards"] else None,
        position_weights=_measured(slot["positions"]),
        repeat_weights=_measured(slot["repeats"]),
        clicked_weight=clicked[1] if clicked else None,
    )
