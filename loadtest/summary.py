"""What a load test found, as JSON and as a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from ennui.experiments.results import Results
from ennui.simulation.world import World
from loadtest.player import Traffic
from loadtest.stage import CHALLENGER, CONTROL

Summary = dict[str, Any]
PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}


def summarise(world: World, traffic: Traffic, random: float, oracle: float) -> Summary:
    """`random` and `oracle` are their simulated rewards a request, on the same catalogue."""
    reward = sum(traffic.chances.values()) / world.requests
    return {
        "requests": world.requests,
        "impressions": traffic.impressions,
        "reward_per_request": reward,
        "recorded_reward": traffic.reward,
        "random": random,
        "oracle": oracle,
        "times_random": reward / random if random else None,
        "regret": (oracle - reward) * world.requests,
        "requests_per_second": world.requests / traffic.seconds,
        "calls_per_second": sum(map(len, traffic.latencies.values())) / traffic.seconds,
        "latency_ms": {
            path: {name: 1000 * float(np.percentile(seconds, share)) for name, share in PERCENTILES.items()}
            for path, seconds in traffic.latencies.items()
        },
        "errors": dict(traffic.errors),
    }


def against_simulator(reward: float, simulated: Summary) -> Summary:
    low, high = simulated["reward_min"], simulated["reward_max"]
    return {"seeds": simulated["seeds"], "min": low, "max": high, "within_noise": low <= reward <= high}


def against_truth(results: Results, traffic: Traffic) -> Summary:
    """The service's result, and the lift in the true chances of what each variant showed."""
    control, challenger = (traffic.chances[name] / (traffic.requests[name] or 1) for name in (CONTROL, CHALLENGER))
    return results.model_dump() | {"true_lift": (challenger - control) / abs(control) if control else None}


def summary_table(summary: Summary, world: World) -> Table:
    table = Table(show_header=False, title=Text(f"{summary['world']}: {summary['policy']} over HTTP"))
    for row in _rows(summary, world):
        table.add_row(*map(Text, row))
    return table


def _rows(summary: Summary, world: World) -> Iterator[tuple[str, str]]:
    rate = ".4f" if world.is_paper else ".2%"
    yield "Requests", f"{summary['requests']:,}, at {summary['requests_per_second']:,.0f} a second"
    yield "Reward a request" if world.is_paper else "Click rate", f"{summary['reward_per_request']:{rate}}"
    yield "  as recorded", f"{summary['recorded_reward'] / summary['requests']:{rate}}"
    yield "Random rotation", f"{summary['random']:{rate}}"
    if summary["times_random"] is not None:
        yield "  times random", f"{summary['times_random']:.2f}"
    yield "Oracle", f"{summary['oracle']:{rate}}"
    yield "  regret", f"{summary['regret']:,.0f}"
    if simulator := summary.get("simulator"):
        verdict = "within noise" if simulator["within_noise"] else "outside that range"
        yield (
            f"Simulator, {simulator['seeds']} seeds",
            f"{simulator['min']:{rate}} to {simulator['max']:{rate}}: {verdict}",
        )
    if experiment := summary.get("experiment"):
        yield "Experiment", experiment["verdict"]
        yield "  true lift", "none" if experiment["true_lift"] is None else f"{experiment['true_lift']:+.1%}"
    for path, latency in summary["latency_ms"].items():
        yield f"{path} ms", ", ".join(f"{name} {value:.1f}" for name, value in latency.items())
    yield "Errors", ", ".join(f"{count:,} of {cause}" for cause, count in summary["errors"].items()) or "none"
