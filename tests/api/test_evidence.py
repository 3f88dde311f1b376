"""What a slot has seen outlives its policies and variants."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mode

import numpy as np

from ennui.evidence.events import EVENT, FORGET, forgotten
from ennui.store.keys import SlotKeys
from loadtest.harness.processes import wait_until
from tests.calls import (
    click_all,
    history,
    ok,
    put_items,
    put_slot,
    recommend_many,
    send,
    shown,
    some_ids,
    teach,
    totals,
)
from tests.store.threaded import Threaded

RANDOM = {"name": "random"}


def test_a_slot_switched_from_random_to_auto_serves_the_best_item_at_once(instances):
    first, second = instances
    put_items(first, *some_ids(10))
    put_slot(first, policy=RANDOM)
    draw = random.Random(0)
    for _ in range(100):
        served = recommend_many(first, 200)
        click_all(first, [item for item in served if draw.random() < (0.2 if item["id"] == "item-3" else 0.03)])
    put_slot(first)
    assert [shown(second) for _ in range(10)] == [["item-3"]] * 10  # one by one, since a burst is spread on purpose


def test_editing_a_fixed_list_loses_nothing(service):
    put_items(service, *some_ids(6))
    waiting = []
    for number in range(6):
        put_slot(service, policy={"name": "fixed", "items": [f"item-{number}"]})
        clicked, late, _ = recommend_many(service, 3)
        send(service, clicked)
        waiting.append(late)
    click_all(service, waiting)
    histories = ok(service.http.get("/slots/default/histories"))["histories"]
    assert [(each["impressions"], each["reward"]) for each in histories] == [(3, 2)] * 6


def test_a_new_variant_starts_from_the_slots_evidence_and_then_learns_apart(service):
    put_items(service, *some_ids(4))
    put_slot(service, policy=RANDOM)
    teach(service, "item-1", rounds=20)
    before = history(service, "item-1")
    put_slot(service, variants=[{"name": "a"}, {"name": "b"}])
    unseen = history(service, "item-1", variant="a")
    assert (unseen["impressions"], unseen["buckets"], unseen["windows"][-1]["size"] > 100) == (0, [], True)
    assert [shown(service) for _ in range(6)].count(["item-1"]) >= 5  # a few requests retest a retired item
    for _ in range(40):  # a's readers stay true, and b's turn to another item
        answers = ok(service.http.post("/recommend", json=[{}] * 100))
        pairs = [(answer["variant"], answer["items"][0]) for answer in answers]
        click_all(service, [item for name, item in pairs if item["id"] == {"a": "item-1", "b": "item-2"}[name]][::2])
    assert [mode(item["id"] for name, item in pairs if name == own) for own in "ab"] == ["item-1", "item-2"]
    a, b = (history(service, "item-1", variant=name) for name in "ab")
    assert (b["reward"], sum(bucket["impressions"] for bucket in a["buckets"])) == (0, a["impressions"])
    showing = {each["id"]: each for each in ok(service.http.get("/slots/default/overview"))["showing"]}
    assert showing["item-1"]["impressions"] == before["impressions"] + a["impressions"] + b["impressions"]


def test_retirements_outlive_their_policy_on_every_instance_and_after_a_restart(instances, shared_redis, tmp_path):
    first, second = instances

    def report(service):
        found = ok(service.http.get("/slots/default/retirements?limit=1000"))
        assert f'ennui_retirements_total{{slot="default"}} {found["total"]}.0' in service.http.get("/metrics").text
        return found

    variants, seen = [{"name": "a"}, {"name": "b"}], []
    put_slot(first, segments=["uk"])
    for change in (
        lambda: put_slot(second, segments=["uk"], variants=variants),
        lambda: ok(first.http.post("/slots/default/promote", json={"variant": "b"})),
        lambda: put_slot(second, segments=["uk"], policy=RANDOM),
    ):
        favourite = f"good-{len(seen)}"  # so the last one dies
        put_items(first, favourite, *some_ids(5))
        for service in instances:
            teach(service, favourite, segment="uk")
        before = report(first)
        assert before["total"] > len(seen)
        assert before["retirements"][before["total"] - len(seen) :] == seen
        change()
        assert report(first) == report(second) == before
        seen = before["retirements"]
    assert {(each["variant"], each["segment"]) for each in seen} == {(None, "uk"), ("a", "uk"), ("b", "uk")}
    item_id = seen[-1]["id"]
    with Threaded(shared_redis.url, tmp_path) as restarted:
        assert report(restarted) == before
        assert history(restarted, item_id, segment="uk")["retirements"] == [e for e in seen if e["id"] == item_id]
        assert history(restarted, item_id)["retirements"] == []


def test_two_instances_report_the_same_after_deletions_under_traffic(instances, shared_redis):
    put_items(instances[0], *some_ids(300))
    gone, deadline = [f"item-{number}" for number in range(0, 300, 3)], time.monotonic() + 3

    def read(service):
        draw = random.Random(service.port)
        while time.monotonic() < deadline:
            served = recommend_many(service, 50, count=5)
            click_all(service, [item for item in served if draw.random() < 0.3 * item["id"].endswith("7")])

    def forgotten_so_far():
        (key,) = shared_redis.client.keys("ennui:{slot:*}:log")
        events = np.frombuffer(b"".join(fields[b""] for _, fields in shared_redis.client.xrange(key)), EVENT)
        return forgotten(events[events["kind"] == FORGET]).tolist()

    def reports(service):
        return [ok(service.http.get(f"/slots/default/{name}?limit=1000")) for name in ("histories", "retirements")]

    put_slot(instances[0], events_kept=10**7)
    for item_id in gone:
        recommend_many(instances[0], 1, candidates=[item_id])
    with ThreadPoolExecutor() as pool:
        readers = pool.map(read, instances)
        for start in range(0, len(gone), 20):
            time.sleep(0.4)
            ok(instances[start % 40 // 20].http.post("/items/remove", json=gone[start : start + 20]))
        list(readers)
    wait_until(lambda: len(set(forgotten_so_far())) == len(gone))
    ours, theirs = map(reports, instances)
    assert ours == theirs
    assert ours[1]["total"] > 0


def test_a_deletion_is_logged_once_and_not_exported(instances, shared_redis):
    put_items(instances[0], *some_ids(50))
    for service in instances:
        recommend_many(service, 1, count=50)
    ok(instances[0].http.post("/items/remove", json=some_ids(50)))
    wait_until(lambda: shared_redis.client.hget(SlotKeys(1).state, "last_forget") != b"0")
    time.sleep(0.5)  # for the other instance to have its say
    page = ok(instances[1].http.get("/slots/default/events"))
    assert (len(page["events"]), totals(instances[1])["impressions"]) == (100, 100)
    log = np.frombuffer(b"".join(entry[b""] for _, entry in shared_redis.client.xrange(SlotKeys(1).log)), EVENT)
    assert np.count_nonzero(log["kind"] == FORGET) == 1
