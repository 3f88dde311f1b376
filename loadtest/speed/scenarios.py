"""What is timed, and what each figure is held against."""

import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import orjson

from loadtest.harness import shop
from loadtest.harness.processes import Service, wait_until

ITEMS, MANY_ITEMS, MANY_SLOTS = 5000, 1_000_000, 1000
CATALOGUES = {  # each server's items and topics
    **dict.fromkeys(("small", "slots", "edited"), (ITEMS, 0)),
    "large": (MANY_ITEMS, 0),
    "topics": (ITEMS, 50),
    "large-topics": (MANY_ITEMS, 5000),
}
_CONTEXT_VALUES = {"device": 3, "referrer": 8, "country": 40}
_TOKENS_PER_SECOND = 45_000
_DASHBOARD_POLL_SECONDS = 0.2  # as ten people with the dashboard open
_ENNUI = (sys.executable, "-m", "ennui")
_import_rounds = count()

Bodies = Callable[[Service, int], list[Any]]


def asking(**ask: object) -> Bodies:
    return lambda *_: [ask]


def clicks(service: Service, seconds: int) -> list[Any]:
    batches = (shop.serve(service, [{"slot": "clicks"}] * 1000) for _ in range(seconds * _TOKENS_PER_SECOND // 1000))
    return [{"impression": item["impression"]} for batch in batches for item in batch]


def purchases(service: Service, seconds: int) -> list[Any]:
    return [click | _order() for click in clicks(service, seconds)]


def purchases_by_viewer(service: Service, seconds: int) -> list[Any]:
    """Each click is followed by several, as an order's lines are."""
    viewers = [f"viewer-{number}" for number in range(20_000)]
    bought = []
    for start in range(0, len(viewers), 1000):
        served = shop.serve(service, [{"slot": "clicks", "viewer": each} for each in viewers[start : start + 1000]])
        service.http.post("/feedback", json=[{"impression": item["impression"]} for item in served]).raise_for_status()
        bought += [
            {"viewer": viewer, "item": item["id"]} for viewer, item in zip(viewers[start:], served, strict=False)
        ]
    return [random.choice(bought) | _order() for _ in range(seconds * _TOKENS_PER_SECOND)]


def _order() -> dict[str, object]:
    return {"event": "purchase", "value": random.randrange(100, 20_000) / 100, "id": f"order-{random.getrandbits(64)}"}


def pages(*_: object) -> list[Any]:
    return [
        {
            "slot": "page",
            "viewer": f"viewer-{random.randrange(50_000)}",
            "count": 5,
            "tags": [f"section-{random.randrange(5)}"],
            "exclude": [shop.item_id(random.randrange(ITEMS)) for _ in range(3)],
        }
        for _ in range(30_000)
    ]


def readers(items: int) -> Bodies:
    return lambda *_: [
        {
            "viewer": f"viewer-{random.randrange(50_000)}",
            "count": 5,
            "about": shop.item_id(random.randrange(items)),
            "context": {key: f"{key}-{random.randrange(values)}" for key, values in _CONTEXT_VALUES.items()},
        }
        for _ in range(30_000)
    ]


def any_slot(*_: object) -> list[Any]:
    return [{"slot": f"slot-{random.randrange(MANY_SLOTS)}"} for _ in range(30_000)]


@contextmanager
def dashboard(service: Service) -> Iterator[None]:
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(_DASHBOARD_POLL_SECONDS):
            leader = service.http.get("/slots/default/overview").json()["showing"][0]["id"]
            for path in ("", "/retirements", "/experiments", f"/items/{leader}"):
                service.http.get(f"/slots/default{path}").raise_for_status()

    thread = threading.Thread(target=poll)
    thread.start()
    yield
    stop.set()
    thread.join()


@contextmanager
def _repeating(work: Callable[[], object], progress: Callable[[], object]) -> Iterator[None]:
    """Does the work over and over, from when `progress` first changes until the block ends."""
    before, stop = progress(), threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        wait_until(lambda: progress() != before, 120, "the work being under way")
        yield
    finally:
        stop.set()
        thread.join()


def _command(service: Service, route: str, *command: str) -> AbstractContextManager[None]:
    return _repeating(
        lambda: subprocess.run(command, env=service.env, check=True, capture_output=True),
        lambda: [line for line in service.http.get("/metrics").text.splitlines() if f'total{{route="{route}"' in line],
    )


def _catalogue() -> bytes:
    edition = next(_import_rounds)  # so that every row changes
    items = shop.items(range(ITEMS, ITEMS + 100_000))
    return b"\n".join(orjson.dumps({"id": item["id"], **item["data"], "edition": edition}) for item in items)


@contextmanager
def importing(service: Service) -> Iterator[None]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.write(_catalogue())
        file.flush()
        with _command(service, "/items/merge", *_ENNUI, "import", file.name):
            yield


def uploading(service: Service) -> AbstractContextManager[None]:
    catalogue, watched = _catalogue(), [shop.item_id(ITEMS + number) for number in range(20)]
    return _repeating(
        lambda: service.http.post("/items/import?filename=shop.jsonl", content=catalogue).raise_for_status(),
        lambda: [service.http.get(f"/items/{item_id}").headers.get("ETag") for item_id in watched],
    )


def exporting(service: Service) -> AbstractContextManager[None]:
    return _command(service, "/slots/{name}/events", "nice", *_ENNUI, "export", "events", "--slot", "default")


@dataclass(frozen=True)
class Scenario:
    name: str
    against: str = "baseline"
    target: float = 1
    measure: Literal["rate", "median_ms", "p99_ms"] = "rate"
    bodies: Bodies = lambda *_: [{}]
    path: str = "/recommend"
    expected: str = '"degraded":false,"items":[{'
    connections: int = 64
    server: Literal["baseline", "small", "large", "slots", "edited", "topics", "large-topics"] = "small"
    slots: dict[str, dict[str, Any]] = field(default_factory=dict)
    meanwhile: Callable[[Service], AbstractContextManager[None]] = lambda _: nullcontext()


def _policy(name: str, **parameters: object) -> Scenario:
    return Scenario(name, bodies=asking(slot=name), slots={name: {"policy": {"name": name, **parameters}}})


_BASELINE: dict[str, Any] = {"server": "baseline", "path": "/scripted", "expected": '"items"'}
_REPORTING: dict[str, Any] = {"path": "/feedback", "expected": '"recorded"', "slots": {"clicks": {"goal": "purchase"}}}
SCENARIOS = [
    Scenario("baseline", **_BASELINE),
    Scenario("recommend", target=2),
    Scenario("feedback", target=2, bodies=clicks, **_REPORTING),
    Scenario("purchase", target=2, bodies=purchases, **_REPORTING),
    Scenario("purchase-by-viewer", target=2, bodies=purchases_by_viewer, **_REPORTING),
    Scenario("goal", bodies=asking(slot="shop"), slots={"shop": {"goal": "purchase"}}),
    Scenario("page", bodies=pages, slots={"page": {}}),
    Scenario("reader", target=1.5, server="topics", bodies=readers(ITEMS)),
    Scenario("reader-million", against="reader", target=0.5, server="large-topics", bodies=readers(MANY_ITEMS)),
    Scenario("baseline-alone", against="baseline-alone", measure="median_ms", connections=1, **_BASELINE),
    Scenario("alone", against="baseline-alone", target=1.5, measure="median_ms", connections=1),
    Scenario("million-items", against="recommend", target=0.8, server="large"),
    Scenario("rare-tag", against="recommend", target=0.5, server="large", bodies=asking(tags=[shop.RARE_TAG])),
    Scenario(
        "thousand-slots",
        against="recommend",
        target=0.5,
        server="slots",
        bodies=any_slot,
        slots={f"slot-{number}": {} for number in range(MANY_SLOTS)},
    ),
    _policy("random"),
    _policy("fixed", items=[shop.item_id(number) for number in range(10)]),
    Scenario(
        "own-list",
        bodies=asking(slot="own-list", count=3, baseline=[shop.item_id(number) for number in range(3)]),
        slots={"own-list": {"policy": {"name": "baseline"}}},
    ),
    Scenario(
        "steered",
        bodies=asking(slot="steered", count=5),
        slots={"steered": {"max_per_tag": {"*": 2}, "boosts": [{"item": shop.item_id(0), "factor": 2}]}},
    ),
    _policy("newest"),
    _policy("thompson"),
    _policy("epsilon-greedy"),
    _policy("ucb-threshold", horizon=1_000_000, delta=0.1),
    _policy("ucb-threshold-exp3", horizon=1_000_000),
    Scenario("dashboard", against="recommend", target=2, measure="p99_ms", meanwhile=dashboard),
    Scenario("import", against="recommend", target=2, measure="p99_ms", server="edited", meanwhile=importing),
    Scenario("upload", against="recommend", target=2, measure="p99_ms", server="edited", meanwhile=uploading),
    Scenario("export", against="recommend", target=2, measure="p99_ms", meanwhile=exporting),
]
