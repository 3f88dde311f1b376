"""`python -m loadtest.edge`: how many times fewer clicks `auto` misses than the better of ε-greedy and Thompson."""

import json
from collections import deque
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Annotated, Any

import numpy as np
import typer
from rich.console import Console
from rich.table import Table

from ennui.errors import NotFoundError
from ennui.policies.random import RandomSettings
from ennui.simulation.audience import ClickAudience, audience_of
from ennui.simulation.chances import Floats
from ennui.simulation.contenders import compete, contender
from ennui.simulation.report import plus_minus, progress_bar
from ennui.simulation.run import BATCH, Oracle, play
from ennui.simulation.study import Advance, standard_error
from ennui.simulation.world import World, load_world
from loadtest.command import run
from loadtest.random_worlds import describe, random_world

PEERS = ("epsilon-greedy", "thompson")
BASELINE_BATCHES = {"oracle": 100, "random": 400}  # they learn nothing, so long worlds can go faster
LEAST_REGRET = 0.001  # of the oracle's clicks: it is greedy, so luck can match it
FIRST_UNSEEN_WORLD = 1000  # the rule's constants were chosen on worlds below this number

# Clicks per 100 requests of random rotation, the better peer and the oracle: means of 8 seeds in a separate
# implementation, whose peers are told the click delay and the position weights.
REFERENCE = {
    "abrupt": (1.427, 5.195, 7.514),
    "banners": (1.315, 2.121, 2.235),
    "front-page": (4.452, 12.018, 14.34),
    "headlines": (1.423, 5.099, 6.201),
    "late-clicks": (1.423, 3.774, 6.201),
    "news": (1.178, 5.936, 6.981),
    "notifications": (17.625, 38.177, 43.588),
    "regulars": (3.429, 6.993, 8.057),
    "short-lived": (1.586, 4.168, 5.853),
    "steady": (1.397, 4.578, 4.763),
}


def clicks(world: World, policy: str, seeds: range, advance: Advance) -> Floats:
    """Per 100 requests, for each seed."""
    entrant, earned = contender(policy, world), []
    for seed in seeds:
        audience = audience_of(world, seed)
        if policy in BASELINE_BATCHES and isinstance(audience, ClickAudience):
            baseline = Oracle(audience) if policy == "oracle" else RandomSettings().build(world.reward_range, seed)
            batch = min(BASELINE_BATCHES[policy], max(BATCH, world.requests // 5000))
            deque(play(audience, baseline, seed, batch=batch), 0)
        else:
            deque(compete(audience, entrant, seed), 0)
        earned.append(100 * audience.earned / world.requests)
        advance(1)
    return np.array(earned)


def measure(name: str, world: World, seeds: range, advance: Advance) -> dict[str, Any]:
    """A reference peer misses the same share of the gap between random and oracle here as it did there."""
    auto, random, oracle = (clicks(world, policy, seeds, advance) for policy in ("auto", "random", "oracle"))
    if name in REFERENCE:
        floor, peer, ceiling = REFERENCE[name]
        peer_regret = (oracle - random).mean() * (ceiling - peer) / (ceiling - floor)
    else:
        peer_regret = oracle.mean() - max(clicks(world, policy, seeds, advance).mean() for policy in PEERS)
    least = LEAST_REGRET * oracle.mean()
    regret, error = max((oracle - auto).mean(), least), standard_error(oracle - auto)
    return {
        "world": name,
        "random": random.mean(),
        "peer": oracle.mean() - peer_regret,
        "auto": auto.mean(),
        "oracle": oracle.mean(),
        "edge": max(peer_regret, least) / regret,
        "edge_stderr": error and peer_regret * error / regret**2,
    }


def _cases(names: list[str], random: int, seeds: int, first_seed: int) -> Iterator[tuple[str, World, range]]:
    for name in names or ([] if random else REFERENCE):
        if name not in REFERENCE:
            raise NotFoundError(f"no reference for {name!r}; the worlds are {', '.join(REFERENCE)}")
        yield name, load_world(name), range(first_seed, first_seed + seeds)
    for number in range(FIRST_UNSEEN_WORLD, FIRST_UNSEEN_WORLD + random):
        world, first = random_world(number), first_seed + number * seeds
        yield f"{number}: {describe(world)}", world, range(first, first + seeds)


def edge(
    world: Annotated[list[str] | None, typer.Option(help="Only these of the shipped ten. Repeats.")] = None,
    random: Annotated[int, typer.Option(min=0, max=10_000, help="Worlds to draw, in place of the shipped ten.")] = 0,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 8,
    first_seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a world.")] = False,
) -> None:
    """Print clicks per 100 requests and the edge: the better peer's regret divided by auto's."""
    cases, rows = list(_cases(world or [], random, seeds, first_seed)), []
    with progress_bar("Simulating", seeds * (3 * len(cases) + len(PEERS) * random)) as advance:
        for case in cases:
            rows.append(measure(*case, advance))
            if as_json:
                print(json.dumps(rows[-1]), flush=True)
    if as_json:
        return
    edges = [row["edge"] for row in rows]
    caption = f"Geometric mean {geometric_mean(edges):.2f}, lowest {min(edges):.2f}"
    table = Table("World", "Random", "Better peer", "auto", "Oracle", "Edge", caption=caption)
    for row in rows:
        figures = (f"{row[column]:.2f}" for column in ("random", "peer", "auto", "oracle"))
        table.add_row(row["world"], *figures, plus_minus(row["edge"], row["edge_stderr"], ".2f"))
    Console().print(table)


if __name__ == "__main__":
    run(edge)
