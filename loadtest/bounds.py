"""Measures what the largest slots, and the most slots, cost a worker in pauses, start-up time and memory."""

import tempfile
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import typer

from ennui.contract.slots import SlotSettings
from ennui.evidence.events import EVENT, REWARD, forgetting
from ennui.replica.state import Replica
from ennui.serving.slot_config import SlotConfig
from ennui.serving.slot_record import SlotRecord
from ennui.serving.warm_up import warm_up
from ennui.store.keys import SlotKeys
from ennui.store.log import offset
from ennui.store.snapshots import pack, unpack
from loadtest.harness import shop
from loadtest.harness.processes import RedisServer, Service

_MB = 1e6
_TRIED = 100_000

app = typer.Typer(help=__doc__, add_completion=False)


@contextmanager
def _cpu(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"{what}: {1000 * (time.process_time() - started):.0f} ms of CPU")


@app.command()
def pauses(showings: int = typer.Option(40, min=1, max=1000, help="Of each item.")) -> None:
    """The work that grows with a slot's items, at 100,000 tried under `auto`."""
    warm_up()
    record = SlotRecord(number=1)

    def configured(**settings: Any) -> SlotConfig:
        record.change_settings(SlotSettings(**settings), 0)
        return SlotConfig("slot", record.model_dump_json().encode())

    config, rng = configured(), np.random.default_rng(0)
    replica, learner = Replica(b"", 0, config.plan), config.routes[0].learner
    with _cpu(f"Folding {showings * _TRIED:,} impressions"):
        for items in np.tile(np.arange(1, _TRIED + 1), showings).reshape(-1, 1000):
            events = np.zeros(len(items), EVENT)
            events["item"], events["learner"], events["step"] = items, learner, replica.offset + np.arange(len(items))
            events["at"] = events["served_at"] = 1 + replica.offset / 1000
            events = np.concatenate([events, events[rng.random(len(items)) < 0.01]], dtype=EVENT)
            events["kind"][len(items) :], events["reward"][len(items) :] = REWARD, 1
            replica.apply(b"", replica.offset + len(events), events.tobytes())
    tracemalloc.start()
    with ThreadPoolExecutor(1) as thread, _cpu("Copying for a snapshot (on a thread)"):
        turns = [time.perf_counter()]
        with replica.held() as copy:
            copying = thread.submit(copy)
            while not copying.done():
                turns.append(time.perf_counter())
                time.sleep(0.001)
        state = copying.result()
    print(f"The longest pause meanwhile: {1000 * np.diff([*turns, time.perf_counter()]).max():.0f} ms")
    size = sum(array.nbytes for array in state.values())
    with _cpu("Compressing it (on a thread)"):
        packed = pack(state)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"The snapshot: {size / _MB:.0f} MB, stored as {len(packed) / _MB:.1f} MB, with a peak of {peak / _MB:.0f} MB"
    )
    with _cpu("Loading it (on a thread)"):
        Replica(b"", 0, config.plan).restore(unpack(packed, {}, 0))
    with _cpu("Forgetting 1,000 items (a pause)"):
        events = forgetting(np.arange(1, _TRIED, 100, dtype=np.int32), 1.0)
        replica.apply(b"", replica.offset + len(events), events.tobytes())
    for what, settings in (
        ("Copying the evidence for a variant", {"variants": [{"name": "a", "policy": {"name": "random"}}]}),
        ("Starting thompson from it", {"policy": {"name": "thompson"}}),
        ("Fitting auto to it", {}),
    ):
        config = configured(**settings)
        replica.configure(config.plan)
        with _cpu(f"{what} (a pause)"):
            replica.policy(config.routes[0].learner)


@contextmanager
def _served() -> Iterator[tuple[RedisServer, Service]]:
    with (
        tempfile.TemporaryDirectory(prefix="ennui-bounds-") as folder,
        RedisServer(Path(folder)) as redis,
        Service(Path(folder), ENNUI_REDIS_URL=redis.url) as service,
    ):
        yield redis, service


@contextmanager
def _watching(service: Service, during: str, look: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Asks another slot for an item fifty times a second."""
    answers, done = list[tuple[float, bool]](), threading.Event()

    def ask() -> None:
        while not done.wait(0.02):
            started = time.monotonic()
            degraded = service.http.get("/recommend", params={"slot": "other"}).json()["degraded"]
            answers.append((time.monotonic() - started, degraded))
            look()

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    degraded, slowest = sum(degraded for _, degraded in answers), max(answers, default=(0.0, False))[0]
    print(f"Another slot, {during}: {degraded} of {len(answers):,} answers degraded; the slowest took {slowest:.2f} s")


@app.command()
def long_log() -> None:
    """Show 100,000 items once each, serve 4.2 million impressions more, kill the worker and start it again."""
    with _served() as (redis, service):
        shop.stock(service, range(_TRIED))
        service.http.put("/slots/other", json={"tags": [shop.RARE_TAG]}).raise_for_status()
        tails = []

        def note_tail() -> None:
            head, base = redis.client.hmget(SlotKeys(1).state, ["head", "base"])
            tails.append(offset(head) - offset(base) if isinstance(head, bytes) and isinstance(base, bytes) else 0)

        for start in range(0, _TRIED, 1000):
            firsts = range(start, start + 1000, 50)
            shop.serve(service, [{"count": 50, "candidates": [*map(shop.item_id, range(n, n + 50))]} for n in firsts])
        with _watching(service, "under that load", note_tail):
            for _ in range(84):
                served = shop.serve(service, [{"count": 50}] * 1000)
                for start in range(0, len(served), 10_000):
                    shop.click_some(service, served[start : start + 10_000])
        note_tail()
        print(f"Events past the last snapshot: at most {max(tails):,}, and {tails[-1]:,} at the end")
        service.kill()
        started = time.monotonic()
        service.start().http.get("/readyz").raise_for_status()
        ready = time.monotonic() - started
        with _watching(service, "after the restart"):
            while service.http.get("/recommend").json()["degraded"] and time.monotonic() < started + 60:
                time.sleep(0.05)
            serving, cpu = time.monotonic() - started, sum(psutil.Process(service.pid).cpu_times()[:2])
            time.sleep(3)
        print(f"Ready in {ready:.1f} s; the large slot serves in {serving:.1f} s, after {cpu:.1f} s of CPU")


@app.command()
def many_slots(slots: int = typer.Option(10_000, min=2, max=10_000)) -> None:
    """One request to each slot, on 20,000 items."""
    with _served() as (_, service):
        shop.stock(service, range(20_000))
        shop.serve(service, [{}])
        worker = psutil.Process(service.pid)
        before = worker.memory_info().rss
        for number in range(1, slots):
            service.http.put(f"/slots/slot-{number}", json={}).raise_for_status()
            shop.serve(service, [{"slot": f"slot-{number}"}])
        for number in range(1, slots):  # a report makes a slot count its backlog, as idleness soon would
            service.http.get(f"/slots/slot-{number}").raise_for_status()
        print(f"{slots:,} slots add {(worker.memory_info().rss - before) / _MB:.0f} MB to a worker")


if __name__ == "__main__":
    app()
