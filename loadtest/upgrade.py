"""Has an earlier release fill a store, opens that with this one, and compares what the two report and earn."""

import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ennui.store import keys
from loadtest.harness import shop
from loadtest.harness.processes import RedisServer, Service, wait_until

_VIEWERS, _CAP, _COUNT = 40_000, 3, 3
_COMPARED, _BATCH = 5000, 100
_SLOTS = ("plain", "split")
_VARIANTS = [{"name": "auto"}, {"name": "thompson", "policy": {"name": "thompson"}}]


class Readers:
    """They click less in lower places, and less on what they have seen."""

    def __init__(self) -> None:
        self.seen: Counter[tuple[str, str, str]] = Counter()
        self.variants: dict[str, str] = {}
        self.moved = 0  # to another variant
        self.unclicked: list[str] = []
        self._rng = random.Random(0)

    def read(self, service: Service, slot: str, requests: int) -> float:
        """Returns the clicks that a request was worth on average, which is steadier than those that it got."""
        worth = 0.0
        for _ in range(requests // _BATCH):
            viewers = [f"v{number}" for number in self._rng.sample(range(_VIEWERS), _BATCH)]
            clicked: list[str] = []
            asks = [{"slot": slot, "viewer": viewer, "count": _COUNT} for viewer in viewers]
            answers = service.http.post("/recommend", json=asks).raise_for_status().json()
            for viewer, answer in zip(viewers, answers, strict=True):
                if answer["variant"]:
                    self.moved += self.variants.setdefault(viewer, answer["variant"]) != answer["variant"]
                for place, item in enumerate(answer["items"], 1):
                    chance = shop.rate_of(item) * place**-0.8 * 0.7 ** self.seen[slot, viewer, item["id"]]
                    self.seen[slot, viewer, item["id"]] += 1
                    worth += chance
                    (clicked if self._rng.random() < chance else self.unclicked).append(item["impression"])
            _click(service, clicked)
            del self.unclicked[100:]
        return worth / requests


def _click(service: Service, tokens: list[str]) -> Counter[str]:
    receipts = service.http.post("/feedback", json=[{"impression": token} for token in tokens]).raise_for_status()
    return Counter(receipt["status"] for receipt in receipts.json())


def _reports(service: Service) -> Iterator[dict[str, Any]]:
    for slot in _SLOTS:
        totals = service.http.get(f"/slots/{slot}").json()
        yield {name: totals[name] for name in ("impressions", "views", "feedback", "reward", "duplicate", "late")}
        cursor = "0"
        while cursor:
            page = service.http.get(f"/slots/{slot}/histories", params={"cursor": cursor, "limit": 1000}).json()
            cursor = page["next"]
            for history in page["histories"]:
                sums = {
                    f"bucket {name}": sum(each[name] for each in history["buckets"])
                    for name in ("impressions", "reward")
                }
                yield {name: value for name, value in history.items() if name not in ("state", "buckets")} | sums
    experiment = service.http.get("/slots/split/experiment").json()
    yield {"winner": experiment["winner"]}
    yield from experiment["variants"]


def _kill_in_mid_migration(service: Service, redis: RedisServer) -> bool:
    with subprocess.Popen(service.command, env=service.env, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: int(redis.client.hget(keys.META, "format") or 0) == keys.FORMAT_VERSION, 180)
        finally:
            process.kill()
    return bool(redis.client.hexists(keys.META, f"migrating:{keys.FORMAT_VERSION}"))


def main(
    earlier: Annotated[Path, typer.Argument(exists=True, help="The `service` folder of the earlier release.")],
    requests: Annotated[int, typer.Option(min=2 * _COMPARED, max=10**7, help="For each of two slots.")] = 200_000,
    items: Annotated[int, typer.Option(min=10, max=10**6)] = 2000,
    kill: Annotated[bool, typer.Option(help="Kill the first new worker while it migrates.")] = False,
) -> None:
    with tempfile.TemporaryDirectory(prefix="ennui-upgrade-") as folder, RedisServer(Path(folder)) as redis:
        env, readers = {"ENNUI_REDIS_URL": redis.url, "ENNUI_REDIS_PATIENCE_SECONDS": "10"}, Readers()
        with Service(Path(folder, "old"), 1, PYTHONPATH=str(earlier.resolve()), **env) as old:
            shop.stock(old, range(items))
            for start in range(0, 20_000, 5000):  # so that the migration lasts long enough to be interrupted
                hidden = [{"id": f"hidden-{start + number}", "hidden": True} for number in range(5000)]
                old.http.put("/items", json=hidden).raise_for_status()
            earned = {}
            for slot, variants in zip(_SLOTS, ([], _VARIANTS), strict=True):
                old.http.put(f"/slots/{slot}", json={"frequency_cap": _CAP, "variants": variants}).raise_for_status()
                readers.read(old, slot, requests - _COMPARED)
                earned[slot] = readers.read(old, slot, _COMPARED)
            time.sleep(1)  # for a snapshot that is due
            before = list(_reports(old))
        new = Service(Path(folder, "new"), 1, **env)
        if kill:
            print(f"Killed before the migration had finished: {_kill_in_mid_migration(new, redis)}")
        with new:
            pairs = list(zip(before, _reports(new), strict=True))
            print(f"Reports that differ: {sum(not was.items() <= now.items() for was, now in pairs)} of {len(pairs):,}")
            print(f"Tokens that had not been clicked: {dict(_click(new, readers.unclicked))}")
            for slot in _SLOTS:
                now = readers.read(new, slot, _COMPARED)
                print(f"{slot}: {earned[slot]:.4f} clicks a request, then {now:.4f} ({now / earned[slot] - 1:+.1%})")
            print(f"Viewers moved: {readers.moved}. Most showings: {max(readers.seen.values())}, with a cap of {_CAP}")


if __name__ == "__main__":
    typer.run(main)
