"""`python -m loadtest WORLD`."""

import json
import signal
from pathlib import Path
from typing import Annotated

import rich
import typer

from ennui.cli.connect import connect
from ennui.client import route
from ennui.errors import InvalidError
from ennui.experiments.results import Results
from ennui.policies.base import PolicySettings
from ennui.simulation.audience import audience_of
from ennui.simulation.contenders import SIMULATOR_ONLY, contender
from ennui.simulation.report import progress_bar
from ennui.simulation.study import study
from ennui.simulation.world import World, load_world
from loadtest.harness.command import run
from loadtest.player import Player
from loadtest.stage import Stage
from loadtest.summary import Summary, against_simulator, against_truth, summarise, summary_table


def servable(text: str, world: World) -> PolicySettings:
    settings = contender(text, world).settings
    if isinstance(settings, SIMULATOR_ONLY):
        raise InvalidError(f"{settings.name} runs only in the simulator")
    return settings


def load_test(
    world: Annotated[str, typer.Argument(help="A world file, or a shipped world such as headlines, news or paper.")],
    policy: Annotated[str, typer.Option(help="A name, or settings as JSON.")] = "auto",
    requests: Annotated[int | None, typer.Option(help="Length of the run, in place of the world's.")] = None,
    rates: Annotated[Path | None, typer.Option(help="A CSV of impressions, clicks and perhaps titles.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Withhold the world's signals.")] = False,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    connections: Annotated[int, typer.Option(min=1, max=256)] = 16,
    batch: Annotated[int, typer.Option(min=1, max=1000, help="Requests in each call.")] = 1,
    against: Annotated[str | None, typer.Option(help="Run an A/B experiment with this policy as the control.")] = None,
    public_url: Annotated[str | None, typer.Option(help="A gateway, for /recommend and /feedback.")] = None,
    compare_seeds: Annotated[
        int, typer.Option(min=0, max=10_000, help="Simulate so many seeds, and say if the result is in their range.")
    ] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Play a world against the service at ENNUI_URL, in a slot of its own, and leave nothing behind."""
    loaded = load_world(world, requests=requests, rates=rates, plain=plain)
    challenger, control = servable(policy, loaded), servable(against, loaded) if against else None
    if against and compare_seeds:
        raise InvalidError("--compare-seeds simulates one policy alone, so it cannot go with --against")
    audience = audience_of(loaded, seed)
    with progress_bar("Simulating random and the oracle", 2 * loaded.requests) as advance:
        (random,) = study(loaded, [contender("random", loaded)], [seed], advance=advance)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with connect() as admin:
        admin.slots()  # with no service or a wrong key, stop before there is anything to take away
        stage = Stage(admin, audience)
        try:
            stage.open(challenger, control)
            with progress_bar("Playing", loaded.requests) as advance:
                traffic = Player(audience, stage, public_url or admin.url, batch).play(connections, advance)
            experiment = admin.get(route("slots", stage.slot, "experiment"), Results) if control else None
        finally:
            stage.close()

    random_reward, random_regret = random.earned[0, -1] / loaded.requests, random.regret[0, -1] / loaded.requests
    summary: Summary = {"world": Path(world).stem, "policy": policy}
    summary |= summarise(loaded, traffic, random_reward, random_reward + random_regret)
    if experiment:
        summary["experiment"] = against_truth(experiment, traffic)
    if compare_seeds:
        with progress_bar("Simulating", 2 * compare_seeds * loaded.requests) as advance:
            (simulated,) = study(loaded, [contender(policy, loaded)], range(compare_seeds), advance=advance)
        summary["simulator"] = against_simulator(summary["reward_per_request"], simulated.summary())
    if as_json:
        print(json.dumps(summary))
    else:
        rich.print(summary_table(summary, loaded))
    if traffic.errors:
        raise typer.Exit(1)


if __name__ == "__main__":
    run(load_test)
