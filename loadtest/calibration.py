"""Measures how often the experiment statistics are wrong: `python -m loadtest.calibration`.

Simulated viewers go through the service's own split, tally and results, with no HTTP in between.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from ennui.evidence.events import EMPTY_ANSWER, EVENT, OUTCOME, REWARD, UNCONFIRMED, VIEW, Events
from ennui.experiments.assignment import Split
from ennui.experiments.results import results
from ennui.experiments.tally import Tally
from loadtest.harness.command import run

NAMES = ("control", "challenger")
LOOK_EVERY = 1000
MAX_FALSE_WINNERS = 0.05
MAX_FALSE_ALARMS = 0.01
MIN_POWER = 0.8
POSITION_EXPONENT = 0.6
PURCHASE = 1


@dataclass(frozen=True)
class Scenario:
    sigma: float  # of the logarithms of viewers' activity and liking
    lift: float  # in clicks a request
    rate: float = 0.02  # the control's clicks a request
    viewers: int = 20_000
    requests: int = 600_000
    weights: tuple[float, float] = (1, 1)
    # Of each variant. Its items are as much better or worse as it takes to keep the stated lift.
    items: tuple[int, int] = (1, 1)  # in an answer
    answered: tuple[float, float] = (1, 1)  # the share of requests that get any
    seen: tuple[float, float] | None = None  # the share of items whose view is confirmed, with `confirm_views`
    value_sigma: float | None = None  # of the logarithms of purchases, which then stand in the place of clicks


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

    tally, outcome = Tally(len(NAMES), 0 if scenario.value_sigma is None else PURCHASE), Outcome()
    for viewers in arrivals.reshape(-1, LOOK_EVERY):
        requests = np.zeros(LOOK_EVERY, EVENT)
        requests["viewer"], requests["variant"] = hashes[viewers].astype(np.uint32), variants[viewers]
        for events in _visits(scenario, requests, chances[viewers], rng):
            tally.observe(events)
        look = results(tally, NAMES, scenario.weights)
        outcome.winner = outcome.winner or look.winner
        outcome.bad_split |= not look.sample_ratio_ok
        if interval := look.variants[1].lift_interval:
            outcome.missed_lift |= not interval[0] <= scenario.lift <= interval[1]
    return outcome


def _visits(
    scenario: Scenario, requests: Events, chances: NDArray[np.float64], rng: np.random.Generator
) -> Iterator[Events]:
    """The empty answers, impressions, views and clicks of these requests, which expect `chances` clicks each."""
    variant, seen = requests["variant"], np.array(scenario.seen or (1, 1))
    weights = np.arange(1.0, max(scenario.items) + 1) ** -POSITION_EXPONENT
    reach = weights.cumsum()[np.array(scenario.items) - 1] * scenario.answered * seen
    lengths = np.take(scenario.items, variant) * (rng.random(len(requests)) < np.take(scenario.answered, variant))
    yield _of_kind(EMPTY_ANSWER, requests, lengths == 0)
    request, position = np.nonzero(np.arange(len(weights)) < lengths[:, None])
    served, variant = requests.take(request), variant[request]
    served["position"], served["flags"] = position, UNCONFIRMED if scenario.seen else 0
    yield served
    is_seen = rng.random(len(served)) < seen[variant]
    if scenario.seen:
        yield _of_kind(VIEW, served, is_seen)
    chance = chances[request] * weights[position] / reach[variant]
    rewards = _of_kind(REWARD, served, is_seen & (rng.random(len(served)) < chance))
    if scenario.value_sigma is not None:
        rewards["kind"], rewards["outcome"] = OUTCOME, PURCHASE
        rewards["reward"] = 40 * rng.lognormal(0, scenario.value_sigma, len(rewards))
    yield rewards


def _of_kind(kind: int, events: Events, which: NDArray[np.bool_]) -> Events:
    picked = events.compress(which)
    picked["kind"], picked["reward"] = kind, kind == REWARD
    return picked


def main(
    runs: Annotated[int, typer.Option(min=1, help="Experiments of each kind.")] = 1000,
    control_share: Annotated[float, typer.Option(min=0.01, max=0.99)] = 0.5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    purchases: Annotated[
        bool, typer.Option("--purchases", help="Judge by rare purchases of very unequal values.")
    ] = False,
) -> None:
    """Run A/A experiments on very unequal viewers, then A/B ones with a true lift of 10%. Fails on a missed target.

    Each is run with answers of one item, and with variants that serve and show different numbers of items.
    With --purchases, 0.2% of requests buy, values are lognormal with a sigma of 1.5, and the true lift is 200%.
    """
    even = Scenario(sigma=1, lift=0, weights=(control_share, 1 - control_share))
    uneven = replace(even, items=(2, 5), answered=(0.8, 1), seen=(0.9, 0.6))

    def repeat(title: str, scenario: Scenario) -> list[Outcome]:
        seeds = track(range(seed, seed + runs), title, console=Console(stderr=True), transient=True)
        return [run_experiment(scenario, each) for each in seeds]

    checks: list[tuple[str, int, float, float]] = []
    kinds = [("one item each", even, 0.1), ("2 items against 5", uneven, 0.1)]
    for name, scenario, lift in [("purchases", replace(even, rate=0.002, value_sigma=1.5), 2)] if purchases else kinds:
        a_a, a_b = f"A/A, {name}", f"A/B, {name}"
        same, lifted = repeat(a_a, scenario), repeat(a_b, replace(scenario, sigma=0, lift=lift))
        checks += [
            (f"{a_a}: ever named a winner", sum(each.winner is not None for each in same), 0, MAX_FALSE_WINNERS),
            (f"{a_a}: ever reported a bad split", sum(each.bad_split for each in same), 0, MAX_FALSE_ALARMS),
            (f"{a_b}: found the lift", sum(each.winner == NAMES[1] for each in lifted), MIN_POWER, 1),
            (f"{a_b}: an interval ever missed it", sum(each.missed_lift for each in lifted), 0, MAX_FALSE_WINNERS),
        ]
    for title, count, low, high in checks:
        print(f"{title}: {count} of {runs} ({count / runs:.1%}; target {low:.0%} to {high:.0%})")
    raise typer.Exit(any(not low <= count / runs <= high for _, count, low, high in checks))


if __name__ == "__main__":
    run(main)
