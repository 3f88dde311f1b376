"""Ennui's policies against river, MABWiser and Vowpal Wabbit, in clicks and in speed."""

import json
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import typer

from ennui.errors import InvalidError
from ennui.evidence.events import EVENT, REWARD
from ennui.policies.base import VIEWER_ITEM, Policy, PolicySettings, Pool, Requests
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import build, compete, contender
from ennui.simulation.report import progress_bar
from ennui.simulation.run import BATCH, play
from ennui.simulation.study import standard_error
from ennui.simulation.world import PLAIN_WORLDS, World, load_world
from loadtest.peers.policies import PEERS, Peer

OURS = ("auto", "thompson", "epsilon-greedy", "random")
DELAYS_WAITED = 3  # by when 95% of clicks are in
LONGEST_WAIT = 0.1  # as a share of the run
CATALOGUES = (50, 5000)
CLICK_RATE = 0.02


@contextmanager
def needing_peers(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InvalidError(f"{name} needs {error.name}: install it with `uv pip install --group peers`") from error


def _peer(name: str, items: int, seed: int) -> Peer:
    with needing_peers(name):
        return PEERS[name](items, seed)


def _catalogue_size(world: World) -> int:
    return audience_of(world, 0).available(world.requests)


def shortened(name: str, requests: int, items: int) -> World:
    """A peer's decision costs in step with the catalogue, so that is cut too."""
    world = load_world(name, requests=requests)
    if world.is_paper:
        raise InvalidError("the peers are compared on click worlds only")
    catalogue = world.items.model_copy(update={"count": min(items, _catalogue_size(world))})
    return world.model_copy(update={"items": catalogue})


def reward_per_request(world: World, name: str, seed: int) -> float:
    audience = audience_of(world, seed)
    if name in PEERS:
        peer = _peer(name, _catalogue_size(world), seed)
        duration = world.requests / world.requests_per_second
        peer.wait = min(DELAYS_WAITED * world.audience.click_delay, LONGEST_WAIT * duration)
        deque(play(audience, peer, seed), 0)
    else:
        deque(compete(audience, contender(name, world), seed), 0)
    return audience.earned / world.requests


def _peer_decisions(peer: Peer, items: int) -> Iterator[int]:
    catalogue, rng = list(range(items)), np.random.default_rng(0)
    while True:
        peer.learn([(peer.pick(catalogue, 1)[0], rng.random() < CLICK_RATE)])
        yield 1


def _our_decisions(policy: Policy, items: int, batch: int) -> Iterator[int]:
    pool, rng = Pool(np.arange(items, dtype=np.int32)), np.random.default_rng(0)
    asked = np.zeros(1, np.uint8), np.zeros(batch + 1, np.int32), np.empty(0, VIEWER_ITEM)
    events, now = np.zeros(batch + 1, EVENT), 0.0
    events["step"], events["kind"][-1], events["reward"][-1] = [*range(batch), batch - 1], REWARD, 1
    shown, flags, steps, at, served_at = (events[name] for name in ("item", "flags", "step", "at", "served_at"))
    while True:
        now += batch / 20
        choices = policy.choose(Requests(now, pool, pool, *asked), rng)
        shown[:-1], flags[:-1], shown[-1] = choices.items[:, 0], choices.flags[:, 0], choices.items[-1, 0]
        at[:] = served_at[:] = now
        steps += batch
        policy.observe(events if rng.random() < batch * CLICK_RATE else events[:-1])
        yield batch


def _per_second(decisions: Iterator[int], seconds: float) -> int:
    next(decisions)  # compiles
    started, count = time.process_time(), 0
    while (spent := time.process_time() - started) < seconds:
        count += sum(next(decisions) for _ in range(10))
    return round(count / spent)


def speeds(name: str, seconds: float) -> Iterator[dict[str, Any]]:
    world = load_world("steady")
    for items in CATALOGUES:
        runs = {}
        if name in PEERS:
            runs[1] = _peer_decisions(_peer(name, items, 0), items)
        elif isinstance(settings := contender(name, world).settings, PolicySettings):
            runs = {batch: _our_decisions(build(settings, world, 0), items, batch) for batch in (1, BATCH)}
        for batch, decisions in runs.items():
            yield {
                "policy": name,
                "items": items,
                "batch": batch,
                "decisions_per_second": _per_second(decisions, seconds),
            }


def clicks(world_name: str, world: World, name: str, seeds: int) -> dict[str, Any]:
    rewards = np.array([reward_per_request(world, name, seed) for seed in range(seeds)])
    row = {"world": world_name, "policy": name, "requests": world.requests, "seeds": seeds}
    return row | {"reward_per_request": rewards.mean(), "reward_stderr": standard_error(rewards)}


def compare(
    world: Annotated[list[str] | None, typer.Option(show_default="the ten click worlds without signals")] = None,
    policy: Annotated[list[str] | None, typer.Option(show_default=", ".join([*PEERS, *OURS]))] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 2,
    requests: Annotated[int, typer.Option(help="Length of a run.")] = 50_000,
    items: Annotated[int, typer.Option(min=2, help="Larger catalogues are cut to this.")] = 100,
    speed: Annotated[bool, typer.Option("--speed", help="Count decisions, with their updates, a CPU second.")] = False,
    seconds: Annotated[float, typer.Option(min=0.01, max=600, help="For each figure of --speed.")] = 1,
) -> None:
    """Print a line of JSON for each policy and world, or with --speed each policy and size of catalogue."""
    names = policy or [*PEERS, *OURS]
    worlds = world or PLAIN_WORLDS
    if speed:
        rows = (row for name in names for row in speeds(name, seconds))
    else:
        rows = (clicks(each, shortened(each, requests, items), name, seeds) for each in worlds for name in names)
    with progress_bar("Comparing", None if speed else len(worlds) * len(names)) as advance:
        for row in rows:
            print(json.dumps(row), flush=True)
            advance(1)
