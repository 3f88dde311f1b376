"""Click worlds drawn at random, so that a rule can be tuned and judged away from the shipped ones."""

import math

import numpy as np

from ennui.simulation.world import SHIPPED, World


def random_world(number: int) -> World:
    """Median rates run from 0.2% to 30%, and lengths from 50,000 to 2,000,000 requests."""
    rng = np.random.default_rng([number, 7])

    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    requests, pace, count = round(between(5e4, 2e6)), between(1, 300), round(between(30, 20_000))
    items = {"count": count, "median_rate": between(0.002, 0.3), "spread": rng.uniform(0.3, 0.9)}
    kind = rng.choice(["none", "slow", "abrupt", "age"], p=[0.2, 0.4, 0.2, 0.2])
    life = requests * (between(0.03, 0.5) if kind == "age" else between(0.002, 0.2))
    if rng.random() < (0.8 if kind == "age" else 0.1):
        items["count"] = count = round(between(50, 1500))
        items["at_start"] = max(10, round(count * between(0.03, 0.3)))
    catalogue = {"rates_from": SHIPPED / "upworthy.csv"} if rng.random() < 0.1 and kind != "age" else items

    audience: dict[str, object] = {"click_delay": min(between(2, 300), 0.03 * requests / pace)}
    if rng.random() < 0.3:
        audience["daily_swing"] = rng.uniform(0.1, 0.6)
    if rng.random() < 0.25:
        audience |= {"viewers": round(requests / between(3, 60)), "repeat": rng.uniform(0.2, 0.8)}
    if rng.random() < 0.2:
        audience["positions"] = list(np.arange(1.0, rng.integers(3, 7)) ** -rng.uniform(0.3, 1.2))
    return World.model_validate(
        {
            "requests": requests,
            "requests_per_second": pace,
            "items": catalogue,
            "rotting": {"kind": str(kind), "life": life, "floor": rng.uniform(0, 0.3)},
            "audience": audience,
        }
    )


def describe(world: World) -> str:
    items, readers = world.items, world.audience
    traits = [
        f"{world.requests:,} requests",
        "headlines" if items.rates_from else f"{items.count:,} items at {items.median_rate:.1%}",
        f"{world.rotting.kind} rotting" if world.rotting.kind != "none" else "",
        "arrivals" if items.at_start else "",
        "nights" if readers.daily_swing else "",
        "viewers" if readers.viewers else "",
        f"{len(readers.positions)} positions" if len(readers.positions) > 1 else "",
    ]
    return ", ".join(filter(None, traits))
