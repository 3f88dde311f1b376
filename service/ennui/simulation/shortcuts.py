"""Runs that skip the request loop. Each earns what `play` would, and yields its progress likewise."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ennui.policies.compiled import compiled
from ennui.policies.history import RUN, first_failure
from ennui.policies.published import Block, Schedule
from ennui.policies.ssucb import optimism
from ennui.simulation.audience import Audience, ClickAudience, PaperAudience
from ennui.simulation.chances import Floats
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
def _show_highest(
    means: Floats, shown: Floats, earned: Floats, noise: Floats, losses: Floats, start: int, stop: int
) -> float:
    """Each node of a binary tree caps the indexes under it until `stop`, so a step looks at few of the items."""
    items, last_bonus, total = len(means), optimism(stop), 0.0
    caps = np.empty(2 * items)
    for node in range(2 * items - 1, 0, -1):
        item = node - items
        caps[node] = (
            _index(shown[item], earned[item], last_bonus) if item >= 0 else max(caps[2 * node], caps[2 * node + 1])
        )
    stack: NDArray[np.int64] = np.empty(64, np.int64)
    for step in range(start, stop):
        bonus, best, highest = optimism(step + 1), 0, -math.inf
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if caps[node] <= highest:
                continue
            if node < items:
                higher = 2 * node + (caps[2 * node + 1] > caps[2 * node])
                stack[depth], stack[depth + 1] = higher ^ 1, higher
                depth += 2
            elif (index := _index(shown[node - items], earned[node - items], bonus)) > highest:
                best, highest = node - items, index
        if step < items:
            best = step  # the first tries go in order
        total += means[best]
        shown[best] += 1
        earned[best] += means[best] + noise[step]
        means[best] -= losses[step]
        node = items + best
        caps[node] = _index(shown[best], earned[best], last_bonus)
        while node > 1:
            node //= 2
            caps[node] = max(caps[2 * node], caps[2 * node + 1])
    return total
