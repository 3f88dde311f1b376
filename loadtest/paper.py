"""`python -m loadtest.paper`: redraw the experiment of Kim, Vojnovic and Yun (NeurIPS 2024), and add `auto`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from ennui.errors import InvalidError
from ennui.simulation import charts
from ennui.simulation.contenders import contender
from ennui.simulation.report import progress_bar
from ennui.simulation.study import study
from ennui.simulation.world import load_world
from loadtest.harness.command import run

POLICIES = ("ucb-threshold", "ucb-threshold-exp3", "ucb-tp", "ssucb", "auto")
BETAS = (0.5, 1, 2)
POINTS = 5
Point = tuple[str, float, int]


def _point(row: dict[str, Any]) -> Point:
    return row["policy"], row["beta"], row["requests"]


def _kept(path: Path) -> dict[Point, dict[str, Any]]:
    try:
        return {_point(row): row for row in map(json.loads, path.read_text().splitlines())} if path.exists() else {}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InvalidError(f"{path} does not hold this command's results: choose another --plot") from error


def redraw(
    plot: Annotated[Path, typer.Option(help="The chart. Its figures are kept beside it, as .jsonl.")] = Path(
        "paper.svg"
    ),
    policy: Annotated[
        list[str] | None, typer.Option(help="Run only these, and keep the others' figures.", show_default="all five")
    ] = None,
    longest: Annotated[int, typer.Option(min=2 * POINTS, help="The largest T, of five evenly spaced.")] = 5_000_000,
    seeds: Annotated[int, typer.Option(min=1, max=10_000)] = 10,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run seeds in.")] = 1,
) -> None:
    """Chart regret against T for each beta, and print a line of JSON a point."""
    charts.check_destination(plot)
    figures = plot.with_suffix(".jsonl")
    rows, names = _kept(figures), policy or POLICIES
    horizons = [longest * point // POINTS for point in range(1, POINTS + 1)]
    with progress_bar("Simulating", sum(horizons) * len(BETAS) * seeds * (len(names) + 1)) as advance:
        for horizon in horizons:
            for beta in BETAS:
                world = load_world("paper", requests=horizon, beta=beta)
                contenders = [contender(name, world) for name in names]
                for result in study(world, contenders, range(seeds), jobs=jobs, advance=advance):
                    summary = result.summary() | {"beta": beta}
                    row = {
                        key: summary[key] for key in ("policy", "beta", "requests", "seeds", "regret", "regret_stderr")
                    }
                    rows[_point(row)] = row
                    print(json.dumps(row), flush=True)
                figures.write_text("".join(f"{json.dumps(row)}\n" for row in rows.values()))
    panels = {beta: [row for row in rows.values() if row["beta"] == beta] for beta in BETAS}
    charts.save(plot, *(charts.regret_chart(panel, f"β = {beta}", "T") for beta, panel in panels.items()))


if __name__ == "__main__":
    run(redraw)
