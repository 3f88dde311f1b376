"""`ennui simulate`."""

import json
from pathlib import Path
from typing import Annotated

import rich
import typer

DEFAULT_POLICIES = ("auto", "thompson", "epsilon-greedy", "random")


def simulate(
    world: Annotated[str, typer.Argument(help="A world file, or a shipped world such as headlines, news or paper.")],
    policy: Annotated[
        list[str] | None,
        typer.Option(
            help="A name, or settings as JSON. Repeat it to compare.", show_default=", ".join(DEFAULT_POLICIES)
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, max=10_000, help="Runs of each policy.")] = 3,
    first_seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seeds count up from this one.")] = 0,
    requests: Annotated[int | None, typer.Option(help="Length of a run, in place of the world's.")] = None,
    rates: Annotated[
        Path | None, typer.Option(help="Your own CSV of impressions and clicks, in place of the world's items.")
    ] = None,
    beta: Annotated[float | None, typer.Option(help="How rare good items are, in the paper's world.")] = None,
    plain: Annotated[
        bool, typer.Option("--plain", help="Withhold the world's tags, past counts, dates, context and about.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, max=1024, help="Simulated workers, deciding on stale views.")] = 1,
    jobs: Annotated[int, typer.Option(min=1, max=256, help="Processes to run seeds in.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a policy.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw regret over time and one item's life, to a .png, .svg or .html file.")
    ] = None,
) -> None:
    """Run policies against a simulated audience, on the service's own policy code."""
    from ennui.policies.base import PolicySettings
    from ennui.simulation import charts
    from ennui.simulation.contenders import contender
    from ennui.simulation.life import follow_an_item
    from ennui.simulation.report import progress_bar, results_table
    from ennui.simulation.study import study
    from ennui.simulation.world import load_world

    loaded, name = load_world(world, requests=requests, rates=rates, beta=beta, plain=plain), Path(world).stem
    contenders = [contender(text, loaded) for text in dict.fromkeys(policy or DEFAULT_POLICIES)]
    if plot:
        charts.check_destination(plot)
    with progress_bar("Simulating", loaded.requests * seeds * (len(contenders) + 1)) as advance:
        all_seeds = range(first_seed, first_seed + seeds)
        results = study(loaded, contenders, all_seeds, workers=workers, jobs=jobs, advance=advance)
    if as_json:
        for result in results:
            print(json.dumps(result.summary()))
    else:
        rich.print(results_table(results, name, loaded))
    if plot:
        drawn = [charts.regret_over_time(results, name)]
        for label, settings in contenders:
            if isinstance(settings, PolicySettings):
                drawn.append(charts.life_chart(follow_an_item(loaded, settings, first_seed), label))
                break
        charts.save(plot, *drawn)
