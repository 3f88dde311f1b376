"""Times one worker beside the usual design. Scenarios take turns, and each figure is the median of the rounds."""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table

from loadtest.harness import shop
from loadtest.harness.processes import Process, RedisServer, Service, free_port
from loadtest.speed.scenarios import CATALOGUES, SCENARIOS, Scenario
from loadtest.speed.wrk import Timing, wrk

_LEARNING_SECONDS = 4
_USUAL = Path(__file__).with_name("usual.py")


class Baseline(Process):
    def __init__(self, folder: Path, source: Path, redis_url: str) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", "uvicorn", f"{source.stem}:app", f"--app-dir={source.resolve().parent}"]
        env = os.environ | {"BASELINE_REDIS_URL": redis_url}
        super().__init__([*command, f"--port={port}", "--no-access-log"], folder / "baseline.log", env)

    def ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.post(f"{self.url}/scripted", json={}).is_success
        return False


class Bench:
    """One Redis, with a database for each service. Servers have the first core; Redis and the load have the rest."""

    def __init__(self, stack: ExitStack, scenarios: list[Scenario], fsync: str, baseline: Path) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ennui-speed-")))
        self._redis = stack.enter_context(RedisServer(folder, appendfsync=fsync))
        self._baseline = stack.enter_context(Baseline(folder, baseline, self._redis.url))
        self._services: dict[str, Service] = {}
        for database, name in enumerate({each.server for each in scenarios} - {"baseline"}, 1):
            service = Service(folder / name, ENNUI_REDIS_URL=f"{self._redis.url}/{database}")
            self._services[name] = stack.enter_context(service)
            items, topics = CATALOGUES[name]
            shop.stock(service, range(items), topics)
        for scenario in scenarios:
            for slot, settings in scenario.slots.items():
                self._services[scenario.server].http.put(f"/slots/{slot}", json=settings).raise_for_status()
        if hasattr(os, "sched_setaffinity") and len(cores := sorted(os.sched_getaffinity(0))) > 1:
            for process in (self._baseline, *self._services.values()):
                os.sched_setaffinity(process.pid, cores[:1])
            for pid in (0, self._redis.pid):
                os.sched_setaffinity(pid, cores[1:])

    def time(self, scenario: Scenario, seconds: int) -> Timing:
        service = self._services.get(scenario.server) or self._services["small"]
        url = (self._baseline if scenario.server == "baseline" else service).url + scenario.path
        bodies = scenario.bodies(service, seconds)
        with scenario.meanwhile(service):
            before = self._redis_cpu_seconds()
            timing = wrk(url, bodies, scenario.expected, scenario.connections, seconds, service.key)
            timing.redis_us = (self._redis_cpu_seconds() - before) * 1e6 / max(timing.answered, 1)
        return timing

    def _redis_cpu_seconds(self) -> float:
        cpu = self._redis.client.info("cpu")
        return float(cpu["used_cpu_sys"] + cpu["used_cpu_user"])


def _table(scenarios: list[Scenario], timings: dict[str, list[Timing]]) -> Table:
    def middle(name: str, measure: str) -> float:
        return float(median(getattr(timing, measure) for timing in timings[name]))

    table = Table("Scenario", "Requests/s", "Median ms", "p99 ms", "Redis µs", "Faults", "Ratio", "Target", box=None)
    for each in scenarios:
        ratio = middle(each.name, each.measure) / middle(each.against, each.measure)
        met = ratio >= each.target if each.measure == "rate" else ratio <= each.target
        target = f"{each.measure} {'≥' if each.measure == 'rate' else '≤'} {each.target:g}x {each.against}"
        table.add_row(
            each.name,
            f"{middle(each.name, 'rate'):,.0f}",
            *(f"{middle(each.name, measure):.2f}" for measure in ("median_ms", "p99_ms", "redis_us")),
            str(sum(timing.faults for timing in timings[each.name])),
            *(() if each.against == each.name else (f"{ratio:.2f}", target + ("" if met else ": missed"))),
        )
    return table


def main(
    only: Annotated[list[str] | None, typer.Option(help="A scenario's name; may repeat.")] = None,
    fsync: Annotated[str, typer.Option(help="Redis's appendfsync: everysec or always.")] = "everysec",
    rounds: Annotated[int, typer.Option(min=1, max=50)] = 5,
    seconds: Annotated[int, typer.Option(min=1, max=60)] = 3,
    baseline: Annotated[Path, typer.Option(help="A module whose `app` has POST /scripted.")] = _USUAL,
) -> None:
    if not shutil.which("wrk"):
        raise typer.BadParameter("this needs wrk on PATH (apt install wrk, or brew install wrk)")
    if unknown := set(only or ()) - {each.name for each in SCENARIOS}:
        raise typer.BadParameter(f"no scenario {unknown.pop()}; choose from {[each.name for each in SCENARIOS]}")
    chosen = [each for each in SCENARIOS if not only or each.name in only]
    needed = {"baseline", "recommend", *(name for each in chosen for name in (each.name, each.against))}
    scenarios = [each for each in SCENARIOS if each.name in needed]
    timings: dict[str, list[Timing]] = {each.name: [] for each in scenarios}
    with ExitStack() as stack:
        bench = Bench(stack, scenarios, fsync, baseline)
        turns = [(turn, each) for turn in range(rounds + 1) for each in scenarios]
        for turn, scenario in track(turns, "Timing", console=Console(stderr=True), transient=True):
            if turn:
                timings[scenario.name].append(bench.time(scenario, seconds))
            else:
                bench.time(scenario, _LEARNING_SECONDS)
    Console(width=130).print(_table(scenarios, timings))


if __name__ == "__main__":
    typer.run(main)
