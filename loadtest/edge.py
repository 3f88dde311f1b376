"""`python -m loadtest.edge`: how many times fewer clicks `auto` misses than the better of ε-greedy and Thompson."""

import json
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from ennui.simulation.contenders import contender
from ennui.simulation.report import plus_minus, progress_bar
from ennui.simulation.study import Advance, study
from ennui.simulation.world import World, load_world
from loadtest.command import run
from loadtest.random_worlds import describe, random_world

PEERS = ("epsilon-greedy", "thompson")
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


def measure(name: str, world: World, seeds: range, jobs: int, advance: Advance) -> dict[str, Any]:
    """A reference peer misses the same share of the gap between random and oracle here as it did there."""
    entrants = [contender(policy, world) for policy in ("auto", "random", *(() if name in REFERENCE else PEERS))]
    auto, random, *peers = (result.summary() for result in study(world, entrants, seeds, jobs=jobs, advance=advance))
    if peers:
        peer_regret = min(peer["regret"] for peer in peers)
    else:
        floor, peer, ceiling = REFERENCE[name]
        peer_regret = random["regret"] * (ceiling - peer) / (ceiling - floor)
    oracle = auto["reward_per_request"] + auto["regret"] / world.requests
    regret = max(auto["regret"], 1.0)  # the oracle is greedy, so luck can match it
    return {
        "world": name,
        "random": 100 * random["reward_per_request"],
        "peer": 100 * (oracle - peer_regret / world.requests),
        "auto": 100 * auto["reward_per_request"],
        "oracle": 100 * oracle,
        "edge": max(peer_regret, 1.0) / regret,
        "edge_stderr": auto["regret_stderr"] and peer_regret * auto["regret_stderr"] / regret**2,
    }


def _cases(random: int, seeds: int, first_seed: int) -> Iterator[tuple[str, World, range]]:
    if not random:
        yield from ((name, load_world(name), range(first_seed, first_seed + seeds)) for name in REFERENCE)
    for number in range(FIRST_UNSEEN_WORLD, FIRST_UNSEEN_WORLD + random):
        world, first = random_world(number), first_seed + number * seeds
        yield f"{number}: {describe(world)}", world, range(first, first + seeds)


def edge(
    random: Annotated[int, typer.Option(min=0, max=10_000, help="Worlds to draw, in place of the shipped ten.")] = 0,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 8,
    first_seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run seeds in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a world.")] = False,
) -> None:
    """Print clicks per 100 requests and the edge: the better peer's regret divided by auto's."""
    cases, rows = list(_cases(random, seeds, first_seed)), []
    runs = 3 + (len(PEERS) if random else 0)
    with progress_bar("Simulating", runs * seeds * sum(world.requests for _, world, _ in cases)) as advance:
        for case in cases:
            rows.append(measure(*case, jobs, advance))
            if as_json:
                print(json.dumps(rows[-1]), flush=True)
    if as_json:
        return
    edges = [row["edge"] for row in rows]
    caption = f"Geometric mean {geometric_mean(edges):.2f}, lowest {min(edges):.2f}"
    table = Table("World", "Random", "Better peer", "auto", "Oracle", "Edge", caption=caption)
    for row in rows:
        clicks = (f"{row[column]:.2f}" for column in ("random", "peer", "auto", "oracle"))
        table.add_row(row["world"], *clicks, plus_minus(row["edge"], row["edge_stderr"], ".2f"))
    Console().print(table)


if __name__ == "__main__":
    run(edge)
