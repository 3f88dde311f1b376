"""Windows over the latest stretches of a history, which roughly double in size."""

import math

from ennui.policies.auto.constants import DOUBT, DOUBT_GROWTH, REST_DOUBT, SIGNED_DOUBT
from ennui.policies.auto.kernel import inner
from ennui.policies.auto.layout import WINDOWS, Record


@inner
def mark(history: Record) -> None:
    """Start a new window here. To make room, drop the one that its neighbours stand in for best."""
    if history.marks == WINDOWS:
        dropped, least = 0, math.inf
        for window in range(WINDOWS):
            longer = history.mark_exposure[window - 1] if window else 0.0
            shorter = history.mark_exposure[window + 1] if window + 1 < WINDOWS else history.settled
            gap = (shorter - longer) / (history.settled - longer)
            if gap < least:
                dropped, least = window, gap
        for window in range(dropped, WINDOWS - 1):
            history.mark_exposure[window] = history.mark_exposure[window + 1]
            history.mark_reward[window] = history.mark_reward[window + 1]
        history.marks -= 1
    history.mark_exposure[history.marks] = history.settled
    history.mark_reward[history.marks] = history.reward
    history.marks += 1


@inner
def doubt(slot: Record, history: Record) -> float:
    """The confidence asked of a window, in nats. It grows while an item rests, so that bad luck is not final."""
    rest = REST_DOUBT * math.log1p((slot.clock - history.shown_at) / (history.settled + 1))
    if slot.signed:
        return SIGNED_DOUBT + rest
    return DOUBT + DOUBT_GROWTH * math.log1p(history.reward / slot.noise) + rest


@inner
def bounds(slot: Record, size: float, reward: float, nats: float) -> tuple[float, float]:
    """The least and the greatest mean reward that a window leaves plausible."""
    margin = nats * slot.noise
    if slot.signed:
        width = math.sqrt(2 * margin * size)
        return (reward - width) / size, (reward + width) / size
    width = math.sqrt(2 * margin * max(reward, 0.0))
    return (reward - width) / (size + slot.slack), (reward + width + margin) / max(size - slot.slack, size / 100)


@inner
def overrule(slot: Record, history: Record) -> None:
    """Hold the index to the least of the windows' bounds, after lifting it if the latest ones prove it too low."""
    nats = doubt(slot, history)
    lifted = history.index
    least = lately = math.inf
    for window in range(history.marks - 1, -1, -1):
        size = history.settled - history.mark_exposure[window]
        reward = history.reward - history.mark_reward[window]
        if size > 0:
            low, high = bounds(slot, size, reward, nats)
            if high < least:
                least, history.bound_size, history.bound_reward = high, size, reward
            lately = min(lately, (3 * reward / size + high) / 4)
            if history.fading * size < 0.1:
                lifted = max(lifted, min(low, lately))
    history.estimated_index, history.bound = lifted, least
    index = min(lifted, least)
    history.mean = max(history.mean + index - history.index, min(history.mean, index - history.deviation))
    history.index = index
    if not slot.signed:
        history.mean = max(history.mean, index / 4)
