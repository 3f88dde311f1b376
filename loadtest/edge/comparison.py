"""How many times fewer clicks `auto` misses than the better of ε-greedy and Thompson."""

import json
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from rich.console import Console
from rich.table import Table

from ennui.compiled import Floats
from ennui.errors import InvalidError
from ennui.policies.random import RandomSettings
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import compete, contender
from ennui.simulation.report import plus_minus, progress_bar
from ennui.simulation.run import BATCH, play
from ennui.simulation.study import standard_error
from ennui.simulation.world import PLAIN_WORLDS, World, load_world
from loadtest.edge.random_worlds import FIRST_UNSEEN_WORLD, describe, random_world

PEERS = ("epsilon-greedy", "thompson")
LARGEST_RANDOM_BATCH = 400  # it learns nothing, so long worlds can go faster
LEAST_REGRET = 0.001  # of the oracle's clicks: it is greedy, so luck can match it


class Case(NamedTuple):
    name: str
    world: World
    seeds: range


def clicks(case: Case, policy: str) -> Floats:
    """Per 100 requests, for each seed."""
    world, earned = case.world, []
    for seed in case.seeds:
        audience = audience_of(world, seed)
        if policy == "random":
            batch = min(LARGEST_RANDOM_BATCH, max(BATCH, world.requests // 5000))
            deque(play(audience, RandomSettings().build(world.reward_range, seed), seed, batch=batch), 0)
        else:
            deque(compete(audience, contender(policy, world), seed), 0)
        earned.append(100 * audience.earned / world.requests)
    return np.array(earned)


def regret(oracle: Floats, earned: Floats) -> float:
    return float(max((oracle - earned).mean(), LEAST_REGRET * oracle.mean()))


def measure(case: Case) -> dict[str, Any]:
    auto, random, oracle = (clicks(case, policy) for policy in ("auto", "random", "oracle"))
    peer = max((clicks(case, policy) for policy in PEERS), key=np.mean)
    ratio, error = regret(oracle, peer) / regret(oracle, auto), standard_error(oracle - auto)
    return {
        "world": case.name,
        "random": random.mean(),
        "peer": peer.mean(),
        "auto": auto.mean(),
        "oracle": oracle.mean(),
        "edge": ratio,
        "edge_stderr": error and ratio * error / regret(oracle, auto),
    }


def _cases(names: list[str], random: int, seeds: int, first_seed: int) -> Iterator[Case]:
    for name in names or (() if random else PLAIN_WORLDS):
        if (world := load_world(name)).is_paper:
            raise InvalidError(f"{name} has no clicks; use `ennui simulate`")
        yield Case(name, world, range(first_seed, first_seed + seeds))
    for number in range(FIRST_UNSEEN_WORLD, FIRST_UNSEEN_WORLD + random):
        world, first = random_world(number), first_seed + number * seeds
        yield Case(f"{number}: {describe(world)}", world, range(first, first + seeds))


def edge(
    world: Annotated[
        list[str] | None, typer.Option(help="In place of the shipped ten: a name or a file. Repeats.")
    ] = None,
    random: Annotated[int, typer.Option(min=0, max=10_000, help="Worlds to draw, in place of the shipped ten.")] = 0,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 8,
    first_seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run worlds in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a world.")] = False,
) -> None:
    """Print clicks per 100 requests and the edge: the better peer's regret divided by auto's."""
    cases, rows = list(_cases(world or [], random, seeds, first_seed)), []
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool, progress_bar("Simulating", len(cases)) as advance:
        for row in pool.map(measure, cases):
            rows.append(row)
            advance(1)
            if as_json:
                print(json.dumps(row), flush=True)
    if as_json:
        return
    edges = [row["edge"] for row in rows]
    caption = f"Geometric mean {geometric_mean(edges):.2f}, lowest {min(edges):.2f}"
    table = Table("World", "Random", "Better peer", "auto", "Oracle", "Edge", caption=caption)
    for row in rows:
        figures = (f"{row[column]:.2f}" for column in ("random", "peer", "auto", "oracle"))
        table.add_row(row["world"], *figures, plus_minus(row["edge"], row["edge_stderr"], ".2f"))
    Console().print(table)
