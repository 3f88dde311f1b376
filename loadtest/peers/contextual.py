"""`python -m loadtest.peers.contextual`: the clicks that `auto` and Vowpal Wabbit miss, when both have the signals."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, Final

import numpy as np
import typer
from pydantic import TypeAdapter, ValidationError

from ennui.compiled import Floats
from ennui.errors import InvalidError
from ennui.simulation.audience import audience_of
from ennui.simulation.report import progress_bar
from ennui.simulation.study import standard_error
from ennui.simulation.world import Slot, World, load_world
from loadtest.edge.comparison import Case, clicks, regret
from loadtest.harness.command import run
from loadtest.peers.comparison import needing_peers, shortened
from loadtest.peers.vowpal import GRID, ContextualBandit

WORLDS: Final = ("contexts", "tastes", "related")
HEAT_SEEDS, FINALISTS = 2, 3
_FIGURES: Final = TypeAdapter(dict[str, float])


def cut_down(name: str, requests: int, items: int) -> World:
    """To one position, which is what a contextual bandit fills. Each viewer comes as often as before."""
    world = shortened(name, requests, items)
    if not world.has_signals:
        raise InvalidError(f"{name} has no signals: use `python -m loadtest.peers`")
    viewers = world.audience.viewers and max(1, world.audience.viewers * requests // load_world(name).requests)
    audience = world.audience.model_copy(update={"positions": (1,), "viewers": viewers})
    return world.model_copy(update={"audience": audience, "slot": Slot()})


class VowpalRuns:
    """Clicks per 100 requests. They do not depend on `auto`, so a file may keep them for the next comparison."""

    def __init__(self, kept_in: Path | None) -> None:
        self._file = kept_in
        try:
            self._figures = _FIGURES.validate_json(kept_in.read_bytes()) if kept_in and kept_in.exists() else {}
        except (OSError, ValidationError) as error:
            raise InvalidError(f"--keep {kept_in} is not a file that this command wrote") from error

    def clicks(self, world: World, options: str, seed: int) -> float:
        key = f"{hashlib.sha256(world.model_dump_json().encode()).hexdigest()[:12]} seed {seed} {options}"
        if key not in self._figures:
            audience = audience_of(world, seed)
            with needing_peers("Vowpal Wabbit"):
                ContextualBandit(audience, options, seed).play()
            self._figures[key] = 100 * audience.earned / world.requests
            self._save()
        return self._figures[key]

    def _save(self) -> None:
        try:
            if self._file:
                self._file.write_text(json.dumps(self._figures, indent=0))
        except OSError as error:
            raise InvalidError(f"--keep {self._file}: {error.strerror}") from error


def best_of(grid: Sequence[str], seeds: range, play: Callable[[str, int], float]) -> tuple[str, Floats]:
    """All run on the first seeds, and the leaders on the rest. The winner keeps the luck that it was chosen for."""
    heats = {options: [play(options, seed) for seed in seeds[:HEAT_SEEDS]] for options in grid}
    finals = {
        options: np.array(heats[options] + [play(options, seed) for seed in seeds[HEAT_SEEDS:]])
        for options in sorted(heats, key=lambda options: -sum(heats[options]))[:FINALISTS]
    }
    return max(finals.items(), key=lambda final: final[1].sum())


def measure(case: Case, grid: Sequence[str], runs: VowpalRuns) -> dict[str, Any]:
    options, vowpal = best_of(grid, case.seeds, partial(runs.clicks, case.world))
    random, auto, oracle = (clicks(case, policy) for policy in ("random", "auto", "oracle"))
    row = {"world": case.name, "options": options, "random": random.mean(), "oracle": oracle.mean()}
    for name, earned in ("vowpal_wabbit", vowpal), ("auto", auto):
        row |= {f"{name}_misses": regret(oracle, earned), f"{name}_stderr": standard_error(oracle - earned)}
    return row | {"ratio": regret(oracle, vowpal) / regret(oracle, auto)}


def contextual(
    world: Annotated[list[str] | None, typer.Option(help="Repeats.", show_default=", ".join(WORLDS))] = None,
    options: Annotated[list[str] | None, typer.Option(help="Vowpal Wabbit's, in place of the grid. Repeats.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 6,
    requests: Annotated[int, typer.Option(help="Length of a run.")] = 25_000,
    items: Annotated[int, typer.Option(min=2, max=10_000, help="Larger catalogues are cut to this.")] = 60,
    keep: Annotated[Path | None, typer.Option(help="A file of Vowpal Wabbit's runs, which are not made again.")] = None,
) -> None:
    """Print a line of JSON a world, in clicks per 100 requests, and then the geometric mean of the ratios."""
    cases = [Case(name, cut_down(name, requests, items), range(seeds)) for name in world or WORLDS]
    runs, ratios = VowpalRuns(keep), []
    with progress_bar("Comparing", len(cases)) as advance:
        for case in cases:
            row = measure(case, options or GRID, runs)
            print(json.dumps(row), flush=True)
            ratios.append(row["ratio"])
            advance(1)
    print(json.dumps({"geometric_mean": geometric_mean(ratios)}))


if __name__ == "__main__":
    run(contextual)
