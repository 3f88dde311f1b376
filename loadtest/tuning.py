"""`python -m loadtest.tuning`: what each of `auto`'s corrections earns, and which way each constant should move.

Only worlds below `FIRST_UNSEEN_WORLD` are used, so that `loadtest.edge --random` stays a fair test.
"""

import json
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import numba
import numpy as np
import typer

from ennui.errors import InvalidError
from ennui.policies import auto
from ennui.policies.auto import constants
from ennui.simulation.chances import Floats
from ennui.simulation.report import progress_bar
from loadtest.edge.comparison import Case, clicks, regret
from loadtest.edge.random_worlds import FIRST_UNSEEN_WORLD, LONGEST, SHORTEST, random_world
from loadtest.harness.command import run

Overrides = Mapping[str, float]
NEVER = 1e12

# The values that switch each correction off.
ABLATIONS: dict[str, Overrides] = {
    "skew": {"SKEW": 1e-6},
    "humility": {"HUMILITY": 0.0},
    "caution": {"CAUTION": 0.0, "LARGEST_STAKE": NEVER},
    "optimism-growth": {"OPTIMISM_GROWTH": 0.0},
    "short-horizons": {"WEAR_HORIZON": NEVER, "AGE_HORIZON": NEVER, "FALL_HORIZON": NEVER},
    "promise-cap": {"PROMISE": NEVER},
    "promise-lift": {"MOST_LIFT": 0.0},
    "windows": {"DOUBT": 1e6},
    "rest": {"REST_DOUBT": 0.0},
    "forgetting": {"FORGETTING": 0.0},
    "age-handicap": {"AGE_HANDICAP": 0.0},
    "daily-cycle": {"TIDE_PROOF": 1e6},
    "newcomers": {"NEWCOMER_SHARE": 0.0},
    "retests": {"BUDGET": 0.0},
}
# The first is used up on import; the others play no part with one worker and clicks.
NOT_SEARCHED = ("LIFE_SPREAD", "STALE_GUESS", "SIGNED_PROMISE", "SIGNED_DOUBT")
SEARCHED = {name: value for name, value in vars(constants).items() if name.isupper() and name not in NOT_SEARCHED}


def _override(overrides: Overrides) -> None:
    """Before anything is compiled, since Numba freezes a constant's value in each module that imported it."""
    modules = [module for name, module in sys.modules.items() if name.startswith(auto.__name__)]
    for name, value in overrides.items():
        if not (holders := [module for module in modules if hasattr(module, name)]):
            raise InvalidError(f"auto has no constant {name}")
        for module in holders:
            setattr(module, name, value)


def _earnings(cases: Sequence[Case], policy: str, overrides: Overrides) -> list[Floats]:
    _override(overrides)
    with TemporaryDirectory() as cache:  # code compiled with other constants must not reach the usual cache
        vars(numba.config)["CACHE_DIR"] = cache
        return [clicks(case, policy) for case in cases]


def log_regrets(cases: Sequence[Case], candidates: Sequence[Overrides], jobs: int) -> Iterator[Floats]:
    """For each candidate, on each case."""
    with (
        ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1) as pool,
        progress_bar("Simulating", len(candidates)) as advance,
    ):
        oracle = pool.submit(_earnings, cases, "oracle", {})
        for earned in pool.map(partial(_earnings, cases, "auto"), candidates):
            yield np.log([regret(*pair) for pair in zip(oracle.result(), earned, strict=True)])
            advance(1)


def slopes(steps: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Least squares of the scores on the steps, a row a candidate. Returns each column's slope and its error."""
    design = np.column_stack([steps, np.ones(len(steps))])
    fitted, *_ = np.linalg.lstsq(design, scores)
    variance = np.square(scores - design @ fitted).sum() / (len(scores) - design.shape[1])
    return fitted[:-1], np.sqrt(variance * np.linalg.pinv(design.T @ design).diagonal()[:-1])


def _ablate(cases: Sequence[Case], names: list[str], jobs: int) -> Iterator[tuple[str, float, float]]:
    scores = log_regrets(cases, [{}, *(ABLATIONS[name] for name in names)], jobs)
    whole = next(scores)
    for name, without in zip(names, scores, strict=True):
        yield name, (without - whole).mean(), (without - whole).std(ddof=1) / math.sqrt(len(cases))


def _search(
    cases: Sequence[Case], names: list[str], jobs: int, factor: float, runs: int
) -> Iterator[tuple[str, float, float]]:
    """Every run moves every constant up or down, so all the runs tell of each one."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (runs, len(names)))
    candidates = [{name: SEARCHED[name] * factor**sign for name, sign in zip(names, row, strict=True)} for row in signs]
    scores = np.array([each.mean() for each in log_regrets(cases, candidates, jobs)])
    return zip(names, *slopes(signs, scores), strict=True)


def main(
    method: Annotated[Literal["ablate", "search"], typer.Argument()],
    only: Annotated[list[str] | None, typer.Option(help="A correction to switch off, or a constant. Repeats.")] = None,
    worlds: Annotated[int, typer.Option(min=2, max=FIRST_UNSEEN_WORLD)] = 200,
    longest: Annotated[int, typer.Option(min=SHORTEST, max=LONGEST, help="Requests in a world.")] = 300_000,
    factor: Annotated[float, typer.Option(min=1.01, max=10, help="How far a search moves each constant.")] = 1.3,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run candidates in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON each.")] = False,
) -> None:
    """Print the change in regret with each correction off (ablate), or with each constant times the factor (search)."""
    known = ABLATIONS if method == "ablate" else SEARCHED
    names = list(dict.fromkeys(only or known))
    if unknown := [name for name in names if name not in known]:
        raise InvalidError(f"--only {unknown[0]}: choose among {', '.join(known)}")
    cases = [Case(str(number), random_world(number, longest), range(number, number + 1)) for number in range(worlds)]
    found = (
        _ablate(cases, names, jobs) if method == "ablate" else _search(cases, names, jobs, factor, 2 * len(names) + 6)
    )
    for name, change, error in found:
        if as_json:
            print(json.dumps({"name": name, "regret_change": math.expm1(change), "stderr": error}), flush=True)
        else:
            print(f"{name:<18}{math.expm1(change):+7.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    run(main)
