"""Measures how often the experiment statistics are wrong: `python -m loadtest.calibration`.

Simulated viewers go through the service's own split, tally and results, with no HTTP in between.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from ennui.experiments.assignment import Split
from ennui.experiments.results import results
from ennui.experiments.tally import Tally
from ennui.policies.events import EVENT, REWARD, Events
from loadtest.command import run

NAMES = ("control", "challenger")
LOOK_EVERY = 1000
MAX_FALSE_WINNERS = 0.05
MAX_FALSE_ALARMS = 0.01
MIN_POWER = 0.8


@dataclass(frozen=True)
class Scenario:
    sigma: float  # of the logarithms of viewers' activity and liking
    lift: float
    rate: float = 0.02
    viewers: int = 20_000
    requests: int = 600_000
    weights: tuple[float, float] = (1, 1)


@dataclass
class Outcome:
    """What any look during one experiment showed."""

    winner: str | None = None  # the first one named
    bad_split: bool = False
    missed_lift: bool = False


def run_experiment(scenario: Scenario, seed: int) -> Outcome:
    rng = np.random.default_rng(seed)
    hashes = rng.integers(2**64, size=scenario.viewers, dtype=np.uint64)
    split = Split("calibration", NAMES, scenario.weights)
    variants = np.array([split.of_viewer(viewer) for viewer in hashes.tolist()])
    activity, liking = rng.lognormal(-(scenario.sigma**2) / 2, scenario.sigma, (2, scenario.viewers))
    chances = scenario.rate * liking * (1 + scenario.lift * variants)
    visits = rng.multinomial(scenario.requests, activity / activity.sum())
    arrivals = rng.permutation(np.repeat(np.arange(scenario.viewers), visits))

    tally, outcome = Tally(len(NAMES)), Outcome()
    for viewers in arrivals.reshape(-1, LOOK_EVERY):
        clickers = viewers[rng.random(LOOK_EVERY) < chances[viewers]]
        clicks = _events(hashes[clickers], variants[clickers])
        clicks["kind"], clicks["reward"] = REWARD, 1
        tally.observe(_events(hashes[viewers], variants[viewers]))
        tally.observe(clicks)
        look = results(tally, NAMES, scenario.weights)
        outcome.winner = outcome.winner or look.winner
        outcome.bad_split |= not look.sample_ratio_ok
        if interval := look.variants[1].lift_interval:
            outcome.missed_lift |= not interval[0] <= scenario.lift <= interval[1]
    return outcome


def _events(hashes: NDArray[np.uint64], variants: NDArray[np.int64]) -> Events:
    events = np.zeros(len(hashes), EVENT)
    events["viewer"], events["variant"] = hashes.astype(np.uint32), variants
    return events


def main(
    runs: Annotated[int, typer.Option(min=1, help="Experiments of each kind.")] = 1000,
    control_share: Annotated[float, typer.Option(min=0.01, max=0.99)] = 0.5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Run A/A experiments on very unequal viewers, then A/B ones with a true lift of 10%. Fails on a missed target."""
    weights = (control_share, 1 - control_share)

    def repeat(title: str, scenario: Scenario) -> list[Outcome]:
        seeds = track(range(seed, seed + runs), title, console=Console(stderr=True), transient=True)
        return [run_experiment(scenario, each) for each in seeds]

    same = repeat("A/A", Scenario(sigma=1, lift=0, weights=weights))
    lifted = repeat("A/B", Scenario(sigma=0, lift=0.1, weights=weights))
    checks = [
        ("A/A: ever named a winner", sum(each.winner is not None for each in same), 0, MAX_FALSE_WINNERS),
        ("A/A: ever reported a bad split", sum(each.bad_split for each in same), 0, MAX_FALSE_ALARMS),
        ("A/B: found the lift", sum(each.winner == NAMES[1] for each in lifted), MIN_POWER, 1),
        ("A/B: an interval ever missed the lift", sum(each.missed_lift for each in lifted), 0, MAX_FALSE_WINNERS),
    ]
    for title, count, low, high in checks:
        print(f"{title}: {count} of {runs} ({count / runs:.1%}; target {low:.0%} to {high:.0%})")
    raise typer.Exit(any(not low <= count / runs <= high for _, count, low, high in checks))


if __name__ == "__main__":
    run(main)
