"""Measures what items, histories, viewers and traffic take in Redis, and what a large catalogue costs a worker."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import orjson
import psutil
import typer
from rich.console import Console
from rich.progress import track

from ennui.store import keys
from loadtest.harness import shop
from loadtest.harness.processes import RedisServer, Service

_MB = 1e6
_SETTLE_SECONDS = 3


def _used(redis: RedisServer) -> int:
    """Bytes of data, leaving out buffers, which come and go."""
    time.sleep(_SETTLE_SECONDS)
    info = redis.client.info("memory")
    return int(info["used_memory"] - info["mem_clients_normal"] - info["mem_aof_buffer"])


def _slot_keys(redis: RedisServer) -> keys.SlotKeys:
    return keys.SlotKeys(int(redis.client.hget(keys.META, "last_slot") or 0))


def _catalogue(redis: RedisServer, service: Service) -> Iterator[str]:
    numbers, empty = range(100_000), _used(redis)
    shop.stock(service, numbers)
    full = _used(redis)
    data = sum(len(orjson.dumps(item["data"])) for item in shop.items(numbers))
    yield f"An item, beyond its data: {(full - empty - data) / len(numbers):.0f} bytes"
    service.http.post("/items/remove", json=[shop.item_id(number) for number in numbers]).raise_for_status()
    yield f"100,000 items: {(full - empty) / _MB:.1f} MB; after deleting them, {(_used(redis) - empty) / _MB:.1f} MB"


def _viewers(redis: RedisServer, service: Service) -> Iterator[str]:
    viewers = 20_000
    for start in range(0, viewers, 1000):
        shop.serve(service, [{"viewer": f"viewer-{start + number}", "count": 20} for number in range(1000)])
    size = sum(redis.client.memory_usage(key, samples=0) or 0 for key in keys.viewers(0))
    yield f"A viewer after 20 impressions: {size / viewers:.0f} bytes"


def _traffic(redis: RedisServer, service: Service, impressions: int) -> Iterator[str]:
    service.http.put("/slots/busy", json={"wait": 60, "fields": ["title"]}).raise_for_status()
    levels, calls = [], impressions // 5000
    for call in track(range(1, calls + 1), "Serving", console=Console(stderr=True), transient=True):
        shop.click_some(service, shop.serve(service, [{"slot": "busy", "count": 50}] * 100))
        if call % (calls // 10) == 0:
            levels.append(f"{_used(redis) / _MB:.1f}")
    yield f"Redis at each tenth of {impressions:,} impressions, with wait at 60: {', '.join(levels)} MB"
    overview = service.http.get("/slots/busy/overview").json()
    tried, snapshot = overview["eligible"] - overview["fresh"], _slot_keys(redis).snapshot
    yield f"An item's history under auto: {(redis.client.memory_usage(snapshot, samples=0) or 0) / tried:.0f} bytes"


def _worker(service: Service, items: int) -> Iterator[str]:
    shop.stock(service, range(items))
    service.stop()
    started = time.monotonic()
    service.start().http.get("/readyz").raise_for_status()
    ready = time.monotonic() - started
    for _ in range(100):
        shop.click_some(service, shop.serve(service, [{"count": 5}] * 200))
    resident = psutil.Process(service.pid).memory_info().rss
    yield f"A worker with {items:,} items: ready in {ready:.1f} s; {resident / _MB:.0f} MB after 100,000 impressions"


def main(
    impressions: Annotated[int, typer.Option(min=50_000, max=10**8)] = 10_000_000,
    items: Annotated[int, typer.Option(min=5000, max=10**7)] = 1_000_000,
) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="ennui-memory-") as folder,
        RedisServer(Path(folder)) as redis,
        Service(Path(folder), ENNUI_REDIS_URL=redis.url, ENNUI_REDIS_PATIENCE_SECONDS="10") as service,
    ):
        print(*_catalogue(redis, service), sep="\n")
        shop.stock(service, range(5000))
        print(*_traffic(redis, service, impressions), *_viewers(redis, service), *_worker(service, items), sep="\n")


if __name__ == "__main__":
    typer.run(main)
