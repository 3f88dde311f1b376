"""Runs that skip the request loop. Each earns what `play` would, and yields its progress likewise."""

import math
from collections.abc import Iterator

import numpy as np

from ennui.compiled import Floats, compiled
from ennui.policies.base import Items
from ennui.policies.history import RUN, first_failure
from ennui.policies.published import Block, Schedule
from ennui.policies.ssucb import optimism
from ennui.simulation.audience import Audience, ClickAudience, PaperAudience
from ennui.simulation.run import BATCH

STRETCH = 40 * BATCH


def play_oracle(audience: Audience) -> Iterator[int]:
    for start in range(0, audience.world.requests, STRETCH):
        stop = min(start + STRETCH, audience.world.requests)
        if isinstance(audience, ClickAudience):
            audience.show_best(start, stop, BATCH)
        else:
            audience.earned = stop  # the paper's regret is against a mean of 1
        yield stop


def play_published(audience: PaperAudience, schedule: Schedule) -> Iterator[int]:
    """Scan each item's coming rewards for its retirement, with the test that the service uses."""
    horizon = audience.world.requests
    run, sums = np.zeros(1, RUN), np.zeros(horizon + 1)
    step, block_reward = 0, 0.0
    while step < horizon:
        block = schedule.begin(block_reward)
        run[list(Block._fields)] = tuple(block)
        end, block_reward = min(step + block.steps_left, horizon), 0.0
        while step < end:
            mean, count, failure = audience.draw_mean(), 0, 0
            while step < end and not failure:
                ahead = min(end - step, STRETCH + count // 8)
                means = audience.decline(mean, step, ahead + 1)
                sums[count + 1 : count + 1 + ahead] = means[:-1] + audience.noise[step : step + ahead]
                sums[count : count + 1 + ahead] = sums[count : count + 1 + ahead].cumsum()
                failure = first_failure(run, sums, count, count + ahead)
                shown = failure - count if failure else ahead
                audience.earned += float(means[:shown].sum())
                mean, count, step = means[shown], count + shown, step + shown
                yield step
            block_reward += sums[count]


def play_ssucb(audience: PaperAudience, sample: int) -> Iterator[int]:
    means = np.array([audience.draw_mean() for _ in range(sample)])
    shown, earned = np.zeros(sample), np.zeros(sample)
    for start in range(0, audience.world.requests, STRETCH):
        stop = min(start + STRETCH, audience.world.requests)
        audience.earned += _show_highest(means, shown, earned, audience.noise, audience.losses, start, stop)
        yield stop


@compiled
def _index(shown: float, earned: float, bonus: float) -> float:
    return earned / shown + bonus / math.sqrt(shown) if shown else math.inf


@compiled
def _highest(caps: Floats, shown: Floats, earned: Floats, bonus: float, nodes: Items) -> int:
    """Each node of the binary tree `caps` bounds the indexes under it, so few of the items need a look."""
    items, best, highest = len(shown), 0, -math.inf
    nodes[0], depth = 1, 1
    while depth:
        depth -= 1
        node = nodes[depth]
        if caps[node] > highest and node < items:
            higher = 2 * node + int(caps[2 * node + 1] > caps[2 * node])
            nodes[depth], nodes[depth + 1] = higher ^ 1, higher
            depth += 2
        elif caps[node] > highest:
            index = _index(shown[node - items], earned[node - items], bonus)
            if index > highest:
                best, highest = node - items, index
    return best


@compiled
def _set_cap(caps: Floats, item: int, cap: float) -> None:
    node = len(caps) // 2 + item
    caps[node] = cap
    while node > 1:
        node //= 2
        caps[node] = max(caps[2 * node], caps[2 * node + 1])


@compiled
def _show_highest(
    means: Floats, shown: Floats, earned: Floats, noise: Floats, losses: Floats, start: int, stop: int
) -> float:
    caps, last_bonus, total = np.zeros(2 * len(means)), optimism(stop), 0.0
    for item in range(len(means)):
        _set_cap(caps, item, _index(shown[item], earned[item], last_bonus))
    stack = np.empty(64, np.int32)
    for step in range(start, stop):
        best = step if step < len(means) else _highest(caps, shown, earned, optimism(step + 1), stack)
        total += means[best]
        shown[best] += 1
        earned[best] += means[best] + noise[step]
        means[best] -= losses[step]
        _set_cap(caps, best, _index(shown[best], earned[best], last_bonus))
    return total
