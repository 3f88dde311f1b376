"""Numba compiles a function again for an array that is read-only or not contiguous, and a request would wait."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from numba.core.dispatcher import Dispatcher

from ennui.policies.auto.shortlist import WHOLE_POOL
from ennui.serving.warm_up import warm_up
from ennui.store.keys import SlotKeys
from loadtest.harness.processes import RedisServer, wait_until
from tests.calls import click_all, history, ok, put_items, put_slot, recommend_many, send, some_ids
from tests.store.threaded import Threaded

POLICIES = [
    *({"name": name} for name in ("auto", "random", "thompson", "epsilon-greedy")),
    {"name": "fixed", "items": ["item-1"]},
    {"name": "ucb-threshold", "horizon": 1000, "delta": 0.5},
    {"name": "ucb-threshold-exp3", "horizon": 1000},
]


def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("ennui.")]
    functions = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {f"{each.__name__}{signature}" for each in functions for signature in each.signatures}


def use(service):
    personal = {"viewer": "v", "count": 3, "about": "item-3", "context": {"device": "phone"}}
    for ask in ({}, {"viewer": "v", "count": 3}, {"candidates": ["item-1"]}, {"exclude": ["item-1"]}, personal):
        served = recommend_many(service, 30, **ask)
        click_all(service, served[1::2])
        if served:
            send(service, served[0], event="view")
    ok(service.http.post("/slots/default/revive", json={"id": "item-1"}))
    history(service, "item-1")
    for report in ("slots/default/overview", "slots/default/histories", "slots/default/retirements", "metrics"):
        service.http.get(f"/{report}").raise_for_status()


def compiled_after_warm_up(folder):
    warm_up()
    before = signatures()
    with RedisServer(folder) as redis:
        with Threaded(redis.url, folder) as service:
            ids = some_ids(WHOLE_POOL + 1000)
            put_items(service, *({"id": item_id, "tags": [item_id[-1]]} for item_id in ids))
            for policy in POLICIES:
                put_slot(service, policy=policy)
                use(service)
            variants = [{"name": each["name"], "policy": each} for each in POLICIES]
            put_slot(service, variants=variants, frequency_cap=5, pinned={2: "item-2"}, confirm_views=True)
            use(service)
            recommend_many(service, 100, count=50)
            ok(service.http.post("/items/remove", json=ids[500:]))
            wait_until(lambda: redis.client.exists(SlotKeys(1).snapshot))
            use(service)
        with Threaded(redis.url, folder) as service:
            use(service)
    return len(before), signatures() - before


def test_nothing_is_compiled_after_the_warm_up(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:  # other tests compile things too
        known, added = fresh.submit(compiled_after_warm_up, tmp_path).result()
    assert (known > 20, added) == (True, set())
