"""`python -m loadtest.tuning`: what each part of `auto` earns, and which way each constant should move.

Only worlds below `FIRST_UNSEEN_WORLD` are used, so that `loadtest.edge --random` stays a fair test.
"""

import json
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Annotated, Literal

import numpy as np
import typer

from ennui.compiled import Floats
from ennui.errors import InvalidError
from ennui.policies.auto.constants import Constants
from ennui.policies.auto.policy import DEFAULTS, Auto
from ennui.simulation.audience import audience_of
from ennui.simulation.report import progress_bar
from ennui.simulation.run import play
from loadtest.edge.comparison import Case, clicks, regret
from loadtest.edge.random_worlds import FIRST_UNSEEN_WORLD, LONGEST, SHORTEST, random_world
from loadtest.harness.command import run

NEVER = 1e12

# The values that switch each part off.
ABLATIONS: dict[str, Mapping[str, float]] = {
    "wear": {"steady_odds": 1e200},
    "changes": {"fall_life": NEVER, "renewals": 1 / NEVER, "change_items": NEVER},
    "retests": {"retests": 0},
    "silences": {"silence_weight": 1, "silence_clicks": NEVER},
    "shape": {"shape_items": NEVER},
    "long-shots": {"quick_verdict": 0},
    "ceiling": {"ceiling": NEVER},
    "overdispersion": {"overdispersion": 0},
    "short-horizons": {"wear_horizon": NEVER, "age_horizon": NEVER, "fall_horizon": NEVER},
    "caution": {"caution": 0, "largest_stake": NEVER},
    "windows": {"confidence_nats": NEVER},
    "guests": {"newcomer_share": 0, "revisit_share": 0},
}


def log_regrets(case: Case, candidates: Sequence[Constants]) -> list[float]:
    oracle, seed, found = clicks(case, "oracle"), case.seeds[0], []
    for constants in candidates:
        audience = audience_of(case.world, seed)
        deque(play(audience, Auto(constants), seed), 0)
        found.append(math.log(regret(oracle, np.array([100 * audience.earned / case.world.requests]))))
    return found


def slopes(steps: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Least squares of the scores on the steps, a row a trial. Returns each column's slope and its error."""
    design = np.column_stack([steps, np.ones(len(steps))])
    fitted, *_ = np.linalg.lstsq(design, scores)
    variance = np.square(scores - design @ fitted).sum() / (len(scores) - design.shape[1])
    return fitted[:-1], np.sqrt(variance * np.linalg.pinv(design.T @ design).diagonal()[:-1])


def _switched(names: list[str], signs: Floats) -> Constants:
    off = [ABLATIONS[name] for name, sign in zip(names, signs, strict=True) if sign > 0]
    return DEFAULTS._replace(**{constant: value for values in off for constant, value in values.items()})


def _scaled(factor: float, names: list[str], signs: Floats) -> Constants:
    moved = zip(names, (factor**signs).tolist(), strict=True)
    return DEFAULTS._replace(**{name: getattr(DEFAULTS, name) * by for name, by in moved})


def _effects(
    cases: Sequence[Case], count: int, vary: Callable[[Floats], Constants], jobs: int
) -> tuple[Floats, Floats]:
    """Each world is played with a random half of the changes, and then with the other half.

    So every world tells about every change, at the cost of two runs.
    """
    if len(cases) < count + 2:
        raise InvalidError(f"--worlds: {count} changes need at least {count + 2}")
    signs, rises = np.random.default_rng(0).choice([-1.0, 1.0], (len(cases), count)), []
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool, progress_bar("Simulating", len(cases)) as advance:
        for first, second in pool.map(log_regrets, cases, [(vary(row), vary(-row)) for row in signs]):
            rises.append(first - second)
            advance(1)
    return slopes(signs, np.array(rises))


def main(
    method: Annotated[Literal["ablate", "search"], typer.Argument()],
    only: Annotated[list[str] | None, typer.Option(help="A part to switch off, or a constant. Repeats.")] = None,
    worlds: Annotated[int, typer.Option(min=2, max=FIRST_UNSEEN_WORLD)] = 600,
    longest: Annotated[int, typer.Option(min=SHORTEST, max=LONGEST, help="Requests in a world.")] = 300_000,
    factor: Annotated[float, typer.Option(min=1.01, max=3, help="How far a search moves each constant.")] = 1.3,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run worlds in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON each.")] = False,
) -> None:
    """Print the change in regret with each part off (ablate), or with each constant times the factor (search)."""
    known = list(ABLATIONS if method == "ablate" else Constants._fields)
    names = list(dict.fromkeys(only or known))
    if unknown := [name for name in names if name not in known]:
        raise InvalidError(f"--only {unknown[0]}: choose among {', '.join(known)}")
    cases = [Case(str(number), random_world(number, longest), range(number, number + 1)) for number in range(worlds)]
    vary, moves = (partial(_switched, names), 1) if method == "ablate" else (partial(_scaled, factor, names), 2)
    for name, change, error in zip(names, *np.divide(_effects(cases, len(names), vary, jobs), moves), strict=True):
        if as_json:
            print(json.dumps({"name": name, "regret_change": math.expm1(change), "stderr": error}), flush=True)
        else:
            print(f"{name:<18}{math.expm1(change):+7.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    run(main)
