"""A worker that starts on a slot with a long log, or with a damaged snapshot."""

import io

import numpy as np

from ennui.evidence.events import EVENT
from ennui.store.keys import SlotKeys
from ennui.store.scripts import EVENTS_PER_READ
from loadtest.harness.processes import wait_until
from tests.calls import ok, put_items, put_slot, recommend, recommend_many, send, some_ids, totals
from tests.store.threaded import Threaded


def test_a_long_log_is_read_whole_in_bounded_steps(service, shared_redis, tmp_path):
    put_items(service, *some_ids(50))
    put_slot(service, policy={"name": "random"}, events_kept=10**6)
    for _ in range(3):
        recommend_many(service, 1000, count=50)
    with Threaded(shared_redis.url, tmp_path) as late:
        log = late.worker.cache.slots["default"].log
        ((log_position, _),) = shared_redis.client.xrange(log.keys.log, count=1)
        sizes = []
        while (unseen := late.run(log.read(log_position))).reached != log_position:
            log_position = unseen.reached
            sizes.append(len(unseen.events) // EVENT.itemsize)
    assert (sum(sizes), max(sizes) <= EVENTS_PER_READ) == (150_000, True)


def test_a_slot_that_cannot_load_is_named_and_the_others_serve(redis_server, tmp_path, caplog):
    redis, key = redis_server.client, SlotKeys(2).snapshot
    with Threaded(redis_server.url, tmp_path) as service:
        put_items(service, *some_ids(50))
        put_slot(service, "hero", fallback=["item-1"])
        item = recommend_many(service, 600, slot="hero", count=50)[0]
        wait_until(lambda: redis.exists(key))
    with np.load(io.BytesIO(redis.lindex(key, 0))) as archive:
        arrays, damaged = dict(archive), io.BytesIO()
    np.savez_compressed(damaged, **arrays | {"policy/1/histories": arrays["policy/1/histories"][:-8]})
    redis.lset(key, 0, damaged.getvalue())

    with Threaded(redis_server.url, tmp_path) as service:
        assert recommend(service)
        assert ok(service.http.post("/recommend", json={"slot": "hero"}))["degraded"]
        assert send(service, item) == "recorded"
        assert "'hero' has a damaged snapshot" in service.http.get("/slots/hero").json()["detail"]
        assert 'slot="default"' in service.http.get("/metrics").text
        ok(service.http.delete("/slots/hero"))
        assert totals(service)["impressions"] == 1
    assert caplog.text.count("Slot 'hero' cannot load") == 1
