"""Several policies on several seeds of a world. On one seed, they all meet the same catalogue and the same luck."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

from ennui.compiled import Floats
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import ORACLE, Contender, compete
from ennui.simulation.world import World

CHECKPOINTS = 100
Advance = Callable[[int], object]


class Trial(NamedTuple):
    world: World
    contender: Contender
    seed: int
    workers: int = 1


class Outcome(NamedTuple):
    earned: Floats  # by each checkpoint
    cpu_seconds: float


@dataclass(frozen=True)
class Result:
    """One policy's runs: a row a seed, a column a checkpoint."""

    policy: str
    steps: Floats
    earned: Floats
    regret: Floats
    cpu_seconds: float

    def summary(self) -> dict[str, Any]:
        requests, regrets = int(self.steps[-1]), self.regret[:, -1]
        rewards = self.earned[:, -1] / requests
        return {
            "policy": self.policy,
            "reward_per_request": float(rewards.mean()),
            "reward_stderr": standard_error(rewards),
            "reward_min": float(rewards.min()),
            "reward_max": float(rewards.max()),
            "regret": float(regrets.mean()),
            "regret_stderr": standard_error(regrets),
            "requests": requests,
            "seeds": len(rewards),
            "cpu_seconds": round(self.cpu_seconds, 3),
        }


def standard_error(values: Floats) -> float | None:
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else None


def checkpoints(world: World) -> Floats:
    return np.linspace(0, world.requests, CHECKPOINTS + 1)


def run_trial(trial: Trial, advance: Advance = lambda requests: None) -> Outcome:
    started, requests = time.process_time(), trial.world.requests
    audience = audience_of(trial.world, trial.seed)
    steps, earned, due = [0], [0.0], 0
    for step in compete(audience, trial.contender, trial.seed, trial.workers):
        if step >= due:
            advance(step - steps[-1])
            steps.append(step)
            earned.append(audience.earned)
            due = min(step + requests // (2 * CHECKPOINTS), requests)
    return Outcome(np.interp(checkpoints(trial.world), steps, earned), time.process_time() - started)


def _run_all(trials: list[Trial], jobs: int, advance: Advance) -> Iterator[Outcome]:
    if jobs == 1:
        yield from (run_trial(trial, advance) for trial in trials)
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for trial, outcome in zip(trials, pool.map(run_trial, trials), strict=True):
            advance(trial.world.requests)
            yield outcome


def study(
    world: World,
    contenders: Sequence[Contender],
    seeds: Sequence[int],
    *,
    workers: int = 1,
    jobs: int = 1,
    advance: Advance = lambda requests: None,
) -> list[Result]:
    """`advance` hears of the requests of the contenders and of the oracle, which always runs."""
    entrants = [ORACLE, *contenders]
    trials = [Trial(world, entrant, seed, workers) for entrant in entrants for seed in seeds]
    curves, seconds = zip(*_run_all(trials, jobs, advance), strict=True)
    earned = np.reshape(curves, (len(entrants), len(seeds), -1))
    cpu_seconds = np.reshape(seconds, (len(entrants), -1)).mean(axis=1).tolist()
    return [
        Result(entrant.label, checkpoints(world), earned[row], earned[0] - earned[row], cpu_seconds[row])
        for row, entrant in enumerate(contenders, 1)
    ]
