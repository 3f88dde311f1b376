from ennui.store.keys import SlotKeys
from loadtest.harness.processes import wait_until
from tests.calls import click_all, history, ok, put_items, put_slot, recommend_many, send, some_ids, totals


def events(service, **query):
    return ok(service.http.get("/slots/default/events", params=query))


def all_histories(service):
    found, cursor = [], "0"
    while cursor:
        page = ok(service.http.get("/slots/default/histories", params={"cursor": cursor, "limit": 37}))
        found, cursor = found + page["histories"], page["next"]
    return found


def slot_keys(redis):
    (key,) = redis.keys("ennui:{slot:*}:state")
    return SlotKeys(int(key.split(b":")[2][:-1]))


def test_events_are_paged_in_order_from_any_cursor(service):
    put_items(service, "a", "b")
    send(service, recommend_many(service, 5, count=2)[3], reward=0.5)
    first, rest = events(service, limit=3), events(service, cursor=3)
    described = 2  # these records follow the items' first impressions, and are not exported
    assert [event["offset"] for event in first["events"] + rest["events"]] == [*range(10), 10 + described]
    assert (first["next"], first["more"], rest["next"], rest["more"]) == ("3", True, "13", False)
    last = rest["events"][-1]
    assert (last["event"], last["position"], last["reward"]) == ("reward", 2, 0.5)
    assert events(service, cursor=13)["events"] == []


def test_a_worker_left_behind_by_a_trimmed_log_rebuilds_the_same_histories(instances, shared_redis):
    busy, idle = instances
    put_items(busy, *some_ids(100))
    put_slot(busy, events_kept=1000, variants=[{"name": "a"}, {"name": "b", "policy": {"name": "thompson"}}])
    history(idle, "item-0")
    for _ in range(16):
        click_all(busy, recommend_many(busy, 100, count=50)[::40])
    wait_until(
        lambda: shared_redis.client.xinfo_stream(slot_keys(shared_redis.client).log)["first-entry"][0][:2] != b"0-"
    )
    assert len(recommend_many(idle, 1)) == 1
    histories = all_histories(idle)
    assert histories == all_histories(busy)
    assert sum(each["impressions"] for each in histories) == totals(idle)["impressions"] == 80_001
    assert sum(bucket["reward"] for each in histories for bucket in each["buckets"]) == totals(idle)["reward"] == 2000
    assert ok(idle.http.get("/slots/default/experiment")) == ok(busy.http.get("/slots/default/experiment"))
    page = events(idle, cursor=10)
    described = 200  # each item, once for each variant
    assert (len(page["events"]), page["missed"]) == (1000, 82_001 + described - 1000 - 10)


def test_deleting_items_gives_back_their_histories(service, shared_redis):
    redis = shared_redis.client
    put_items(service, *some_ids(5000))
    put_slot(service, policy={"name": "random"})
    recommend_many(service, 600, count=50)
    snapshot = slot_keys(redis).snapshot
    wait_until(lambda: redis.exists(snapshot))
    full = redis.memory_usage(snapshot)
    assert ok(service.http.post("/items/remove", json=some_ids(5000))) == {"removed": 5000}
    wait_until(lambda: redis.memory_usage(snapshot) < full / 3)
    assert {key.split(b":")[2] for key in redis.keys("ennui:{catalogue}:*")} == {
        b"meta",
        b"changes",
        b"settings",
        b"record",
    }


def test_a_deleted_slot_leaves_only_keys_that_expire(service, shared_redis):
    put_items(service, "a")
    before = set(shared_redis.client.keys())
    put_slot(service, "box")
    click_all(service, recommend_many(service, 3, slot="box"))
    ok(service.http.delete("/slots/box"))
    assert all(shared_redis.client.ttl(key) > 0 for key in set(shared_redis.client.keys()) - before)
    assert service.http.delete("/slots/default").status_code == 422


def test_a_write_that_races_with_a_flush_does_not_stop_the_store_being_set_up(service, shared_redis):
    shared_redis.client.pipeline().flushall().hincrby("ennui:{catalogue}:meta", "last_slot").execute()
    put_items(service, "a")
    assert len(recommend_many(service, 1)) == 1
