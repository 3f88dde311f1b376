"""One instance's counters. Each worker writes its own to a shared folder, and whichever is scraped adds them up.

A dead worker's file stays, so counters never fall. The folder is new for each start of the service.
"""

import asyncio
import secrets
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import orjson

from ennui.serving.worker import Worker

LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5)
_WRITE_EVERY_SECONDS = 0.25

Counts = dict[tuple[str, ...], float]


class Meters:
    def __init__(self, worker: Worker, folder: Path) -> None:
        self._worker = worker
        self._file = folder / f"{secrets.token_hex(8)}.json"
        self._writing = asyncio.Lock()
        # By route and status: the requests in each latency bucket, then their total seconds.
        self._requests: defaultdict[tuple[str, int], list[float]] = defaultdict(lambda: [0] * (len(LATENCY_BOUNDS) + 2))

    def count_request(self, route: str, status: int, seconds: float) -> None:
        cells = self._requests[route, status]
        cells[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        cells[-1] += seconds

    async def share(self) -> None:
        while True:
            await asyncio.sleep(_WRITE_EVERY_SECONDS)
            await self._write()

    async def of_all_workers(self) -> Counts:
        await self._write()  # or a later scrape of another worker could see less
        totals: defaultdict[tuple[str, ...], float] = defaultdict(float)
        for file in self._file.parent.glob("*.json"):
            for *key, count in orjson.loads(file.read_bytes()):
                totals[tuple(key)] += count
        return totals

    async def _write(self) -> None:
        async with self._writing:
            await asyncio.to_thread(self._replace, orjson.dumps(self._rows()))

    def _rows(self) -> list[tuple[str | float, ...]]:
        return [
            *(("requests", route, str(status), str(cell), count)
              for (route, status), cells in self._requests.items() for cell, count in enumerate(cells) if count),
            *((name, count) for name, count in self._worker.counts.items()),
            ("round_trips", self._worker.link.round_trips),
        ]  # fmt: skip

    def _replace(self, content: bytes) -> None:
        with suppress(OSError):  # a full disk must not stop the service
            draft = self._file.with_suffix(".draft")
            draft.write_bytes(content)
            draft.replace(self._file)
