"""A worker that starts on a slot with a long log, or with a damaged snapshot."""

import io
import zipfile

import numpy as np
import pytest

from ennui.evidence.events import EVENT
from ennui.store.keys import SlotKeys
from ennui.store.scripts import EVENTS_PER_READ
from loadtest.harness.processes import wait_until
from tests.calls import (
    history,
    ok,
    put_items,
    put_slot,
    recommend,
    recommend_many,
    send,
    shown,
    some_ids,
    teach,
    totals,
)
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
    assert (sum(sizes), max(sizes) <= EVENTS_PER_READ) == (150_000 + 50, True)  # with descriptions


def save_and_damage(redis_server, folder, damage, kind, name):
    """Returns an item that was served, and a history."""
    redis, key = redis_server.client, SlotKeys(2).snapshot
    with Threaded(redis_server.url, folder) as service:
        put_items(service, *some_ids(50))
        put_slot(service, "hero", fallback=["item-1"])
        teach(service, "item-7", rounds=15, slot="hero", count=50)
        item = recommend(service, slot="hero")[0]
        wait_until(lambda: redis.exists(key))
        before = history(service, "item-7", "hero")
    with np.load(io.BytesIO(redis.lindex(key, 0))) as archive:
        (path,) = (path for path in archive if path.startswith(kind) and path.endswith(name))
    redis.lset(key, 0, damage(redis.lindex(key, 0), path))
    return item, before


def shortened(packed, path):
    with np.load(io.BytesIO(packed)) as archive:
        np.savez(damaged := io.BytesIO(), **dict(archive) | {path: archive[path][:-1]})
    return damaged.getvalue()


def left_out(packed, path):
    with np.load(io.BytesIO(packed)) as archive:
        np.savez(damaged := io.BytesIO(), **{name: archive[name] for name in archive if name != path})
    return damaged.getvalue()


def garbled(packed, path):
    place = zipfile.ZipFile(io.BytesIO(packed)).getinfo(f"{path}.npy").header_offset + 500
    return packed[:place] + b"garbled" + packed[place + 7 :]


@pytest.mark.parametrize("damage", [shortened, left_out, garbled])
def test_damage_to_autos_cache_costs_only_a_refit(redis_server, tmp_path, damage):
    _, before = save_and_damage(redis_server, tmp_path, damage, "policy", "beliefs")
    with Threaded(redis_server.url, tmp_path) as service:
        assert history(service, "item-7", "hero")["buckets"] == before["buckets"]
        assert "item-7" in shown(service, slot="hero", count=5)


@pytest.mark.parametrize("damage", [shortened, garbled])
def test_a_slot_whose_evidence_is_damaged_is_named_and_the_others_serve(redis_server, tmp_path, caplog, damage):
    item, _ = save_and_damage(redis_server, tmp_path, damage, "evidence", "buckets")
    with Threaded(redis_server.url, tmp_path) as service:
        assert recommend(service)
        assert ok(service.http.post("/recommend", json={"slot": "hero"}))["degraded"]
        assert send(service, item) == "recorded"
        assert "'hero' has a damaged snapshot" in service.http.get("/slots/hero").json()["detail"]
        assert 'slot="default"' in service.http.get("/metrics").text
        ok(service.http.delete("/slots/hero"))
        assert totals(service)["impressions"] == 1
    assert caplog.text.count("Slot 'hero' cannot load") == 1
