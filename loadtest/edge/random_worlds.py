"""Click worlds drawn at random, so that a rule can be tuned and judged away from the shipped ones."""

import math

import numpy as np

from ennui.simulation.world import SHIPPED, World

SHORTEST, LONGEST = 50_000, 2_000_000
FIRST_UNSEEN_WORLD = 1000  # design and constants may use only the worlds below this number


def random_world(number: int, longest: int = LONGEST) -> World:
    """Median rates run from 0.2% to 30%, and lengths from 50,000 requests to `longest`.

    Most worlds have something that `auto`'s model does not: see `describe`.
    """
    rng = np.random.default_rng([number, 7])

    def between(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    requests, pace, count = round(between(SHORTEST, longest)), between(1, 300), round(between(30, 20_000))
    items: dict[str, object] = {"count": count, "median_rate": between(0.002, 0.3), "spread": rng.uniform(0.3, 0.9)}
    kind = rng.choice(["none", "slow", "abrupt", "age"], p=[0.2, 0.4, 0.2, 0.2])
    life = requests * (between(0.03, 0.5) if kind == "age" else between(0.002, 0.2))
    if rng.random() < (0.8 if kind == "age" else 0.1):
        items["count"] = count = round(between(50, 1500))
        items["at_start"] = max(10, round(count * between(0.03, 0.3)))
    catalogue: dict[str, object] = (
        {"rates_from": SHIPPED / "upworthy.csv"} if rng.random() < 0.1 and kind != "age" else items
    )

    rotting: dict[str, object] = {"kind": str(kind), "life": life}
    audience: dict[str, object] = {"click_delay": min(between(2, 300), 0.03 * requests / pace)}
    if rng.random() < 0.3:
        audience["daily_swing"] = rng.uniform(0.1, 0.6)
    if rng.random() < 0.25:
        audience |= {"viewers": round(requests / between(3, 60)), "repeat": rng.uniform(0.2, 0.8)}
    if rng.random() < 0.2:
        audience["positions"] = list(np.arange(1.0, rng.integers(3, 7)) ** -rng.uniform(0.3, 1.2))
    rotting["floor"] = rng.uniform(0, 0.3)

    shape = rng.choice(["log-normal", "two humps", "heavy tail"], p=[0.6, 0.2, 0.2])
    if shape == "two humps" and catalogue is items:
        items |= {"spread": rng.uniform(0.1, 0.4), "hits": {"share": between(0.02, 0.3), "factor": between(2, 6)}}
    elif shape == "heavy tail" and catalogue is items:
        items |= {"spread": rng.uniform(0.1, 0.4), "tail": rng.uniform(1.5, 3)}
    if kind == "age" and rng.random() < 0.5:
        rotting |= {"kind": "stories", "life": life / 4, "floor": 0}  # real stories halve in about four hours
    if kind in ("slow", "abrupt") and rng.random() < 0.3:
        rotting["recovery"] = life * between(2, 50)
    if rng.random() < 0.2:
        catalogue["resurgent"] = {"share": between(0.02, 0.3), "factor": between(1, 3)}
    if rng.random() < 0.2:
        audience["weekend"] = between(0.4, 1.8)
        pace = requests / (86_400 * between(8, 60))  # long enough to have some
        audience["click_delay"] = between(2, 300)
    if rng.random() < 0.2:
        audience["shifts"] = {"count": int(rng.integers(1, 6)), "spread": rng.uniform(0.3, 0.8)}
    if rng.random() < 0.2:
        audience["unseen"] = {"share": between(0.02, 0.3), "length": round(requests * between(0.001, 0.02))}
    return World.model_validate(
        {
            "requests": requests,
            "requests_per_second": pace,
            "items": catalogue,
            "rotting": rotting,
            "audience": audience,
        }
    )


def describe(world: World) -> str:
    items, readers = world.items, world.audience
    traits = [
        f"{world.requests:,} requests",
        "headlines" if items.rates_from else f"{items.count:,} items at {items.median_rate:.1%}",
        f"{world.rotting.kind} rotting" if world.rotting.kind != "none" else "",
        "two humps" if items.hits else "",
        "heavy tail" if items.tail else "",
        "recovery" if world.rotting.recovery else "",
        "resurgence" if items.resurgent else "",
        "arrivals" if items.at_start else "",
        "nights" if readers.daily_swing else "",
        "weekends" if readers.weekend != 1 else "",
        "shifts" if readers.shifts else "",
        "unseen bursts" if readers.unseen else "",
        "viewers" if readers.viewers else "",
        f"{len(readers.positions)} positions" if len(readers.positions) > 1 else "",
    ]
    return ", ".join(filter(None, traits))
