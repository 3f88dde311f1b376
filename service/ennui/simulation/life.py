"""One item's life, as its policy saw it."""

from collections import deque
from typing import NamedTuple

from ennui.policies.base import Explanation, PolicySettings
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import build
from ennui.simulation.run import play
from ennui.simulation.world import World

MOMENTS = 200


class Moment(NamedTuple):
    impressions: int
    true_rate: float
    explanation: Explanation


def follow_an_item(world: World, settings: PolicySettings, seed: int) -> list[Moment]:
    """Run once to find the most shown of the items that end up retired, or else of all, and again to watch it."""
    audience, policy = audience_of(world, seed), build(settings, world, seed)
    deque(play(audience, policy, seed), 0)
    shown = [item for item in range(audience.available(world.requests)) if audience.times_shown(item)]
    if not shown:
        return []
    end = world.epoch + world.requests / world.requests_per_second
    item = max(shown, key=lambda item: (policy.explain(item, end).state == "retired", audience.times_shown(item)))
    lifetime = audience.times_shown(item)

    audience, policy = audience_of(world, seed), build(settings, world, seed)
    moments, due = [], 1
    for step in play(audience, policy, seed):
        if (impressions := audience.times_shown(item)) >= due:
            explanation = policy.explain(item, world.epoch + step / world.requests_per_second)
            moments.append(Moment(impressions, audience.true_rate(item, step), explanation))
            if impressions == lifetime:
                break
            due = min(impressions + max(lifetime // MOMENTS, 1), lifetime)
    return moments
