import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from loadtest.harness.processes import wait_until
from tests.calls import (
    click_all,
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
)

AWKWARD_IDS = ["https://a.example/b?c=d#e", "{a}:b", "007", "🥱", "a\n,true\n,b", "%2F", " ", "remove", 'q"\\']


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


@pytest.mark.parametrize("item_id", AWKWARD_IDS)
def test_any_id_survives_every_route(service, item_id):
    path = f"/items/{quote(item_id, safe='')}"
    put_items(service, item_id, "other", tags=[item_id])
    (item,) = ok(service.http.get("/recommend", params={"candidates": item_id, "tags": item_id}))["items"]
    assert (item["id"], send(service, item)) == (item_id, "recorded")
    assert (history(service, item_id)["id"], history(service, item_id)["reward"]) == (item_id, 1)
    assert shown(service, count=2, exclude=[item_id]) == ["other"]
    assert ok(service.http.get("/slots/default/events"))["events"][0]["id"] == item_id
    assert ok(service.http.patch(path, json={"hidden": True}))["tags"] == [item_id]
    assert ok(service.http.get(path))["id"] == item_id
    ok(service.http.delete(path))
    assert service.http.get(path).status_code == service.http.delete(path).status_code == 404


def test_an_upsert_keeps_the_history_and_the_takedown(service):
    assert put_items(service, "a", "b") == {"added": 2, "changed": 0, "unchanged": 0}
    send(service, recommend(service, candidates=["a"])[0])
    ok(service.http.patch("/items/a", json={"hidden": True}))
    assert put_items(service, {"id": "a", "data": {"title": "New"}}, "b") == {"added": 0, "changed": 1, "unchanged": 1}
    assert shown(service, count=2) == ["b"]
    put_items(service, {"id": "a", "data": {"title": "Newer"}, "hidden": False})
    assert recommend(service, candidates=["a"])[0]["data"] == {"title": "Newer"}
    assert history(service, "a")["reward"] == 1


def test_an_item_reads_back_as_it_was_written(service):
    item = {
        "id": "a",
        "data": {"big": 2**63 - 1, "nested": {"list": [], "none": None, "float": 0.1}},
        "tags": ["y", "x"],
        "starts_at": "1969-01-02T03:04:05.678901Z",
        "ends_at": "9999-12-31T23:59:59Z",
        "hidden": False,
        "source": "feed",
    }
    put_items(service, item)
    assert ok(service.http.get("/items/a")) == item
    assert shown(service) == ["a"]


def test_one_bad_item_stops_the_whole_list(service):
    response = service.http.put("/items", json=[{"id": "a"}, {"id": "b", "starts_at": "2030-01-01T00:00:00"}])
    assert (response.status_code, response.json()["detail"][:12]) == (422, "1.starts_at:")
    assert ok(service.http.get("/items"))["total"] == 0


def test_pages_give_each_item_once_and_can_be_searched(service):
    put_items(service, *some_ids(600), {"id": "x", "data": {"title": 'Große "Straße"'}, "tags": ["de"], "source": "s"})
    ids, cursor = [], "0"
    while cursor:
        page = ok(service.http.get("/items", params={"cursor": cursor, "limit": 280}))
        ids, cursor = ids + [item["id"] for item in page["items"]], page["next"]
    assert sorted(ids) == sorted([*some_ids(600), "x"])
    for query in ({"q": 'GROSSE "str'}, {"tag": "de"}, {"source": "s"}):
        assert [item["id"] for item in ok(service.http.get("/items", params=query))["items"]] == ["x"]


@pytest.mark.parametrize(
    "change",
    [
        lambda http: http.patch("/items/a", json={"hidden": True}),
        lambda http: http.delete("/items/a"),
        lambda http: http.put("/items", json=[{"id": "a", "tags": ["other"]}]),
        lambda http: http.put("/items", json=[{"id": "a", "tags": ["t"], "ends_at": in_seconds(-1)}]),
        lambda http: http.put("/items", json=[{"id": "a", "tags": ["t"], "starts_at": in_seconds(99)}]),
    ],
    ids=["hiding", "removal", "tags", "ends_at", "starts_at"],
)
def test_a_change_holds_on_an_idle_worker_within_a_second_even_against_a_pin(instances, change):
    editor, other = instances
    put_items(editor, "a", "b", tags=["t"])
    put_slot(editor, pinned={"1": "a"})
    assert shown(other, count=2, tags=["t"]) == ["a", "b"]
    ok(change(editor.http))
    assert shown(editor, count=2, tags=["t"]) == ["b"]
    time.sleep(1)
    assert shown(other, count=2, tags=["t"]) == ["b"]


def test_a_schedule_starts_and_ends_an_item(service):
    put_items(service, "always")
    put_items(service, "timed", starts_at=in_seconds(1), ends_at=in_seconds(2.5))
    assert shown(service, count=2) == ["always"]
    wait_until(lambda: "timed" in shown(service, count=2))
    wait_until(lambda: shown(service, count=2) == ["always"])


@pytest.mark.parametrize("policy", [{"name": "auto"}, {"name": "ucb-threshold", "horizon": 100, "delta": 0.1}])
def test_a_new_item_is_first_in_line_among_the_untried(service, policy):
    put_items(service, *some_ids(50))
    put_slot(service, policy=policy)
    (current,) = shown(service)
    put_items(service, "breaking")
    ok(service.http.delete(f"/items/{current}"))
    assert shown(service) == ["breaking"]


def test_pins_hold_their_positions_and_yield_to_the_requests_filters(service):
    put_items(service, *some_ids(6))
    put_slot(service, pinned={"1": "item-4", "3": "item-5"})
    items = recommend(service, count=6)
    assert [(place, item["id"]) for place, item in enumerate(items) if item["decision"] == "pinned"] == [
        (0, "item-4"),
        (2, "item-5"),
    ]
    assert len({item["id"] for item in items}) == 6
    assert "item-4" not in shown(service, count=6, exclude=["item-4"])
    assert shown(service, count=3, candidates=["item-5"]) == ["item-5"]


def test_an_item_retired_by_hand_stays_out_until_revived(instances):
    editor, other = instances
    put_items(editor, *some_ids(3))
    teach(other, "item-1")
    ok(editor.http.post("/slots/default/retire", json={"id": "item-1"}))
    put_slot(editor, wait=99)
    assert "item-1" not in [item["id"] for item in recommend_many(other, 50, count=3)]
    found = history(other, "item-1")
    assert (found["state"], found["retirements"][0]["reason"]) == ("retired", "Retired by an editor.")
    ok(editor.http.post("/slots/default/revive", json={"id": "item-1"}))
    assert "item-1" in shown(other, count=3)


def test_reviving_brings_back_what_the_policy_retired(service):
    put_items(service, *some_ids(3))
    teach(service, "item-1")
    ok(service.http.post("/slots/default/revive", json={"id": "item-0"}))
    assert "item-0" in [item["id"] for item in recommend_many(service, 500)]


def test_a_change_of_policy_keeps_the_items_histories(service):
    put_items(service, "a")
    send(service, recommend(service)[0])
    put_slot(service, policy={"name": "random"})
    send(service, recommend(service)[0])
    assert history(service, "a")["reward"] == 2
    put_slot(service)
    assert history(service, "a")["reward"] == 2


def test_retiring_beats_a_pin_and_an_unshown_item_is_still_fresh_when_revived(service):
    put_items(service, "a")
    put_slot(service, pinned={"1": "a"})
    ok(service.http.post("/slots/default/retire", json={"id": "a"}))
    assert shown(service) == []
    put_slot(service, pinned={})
    ok(service.http.post("/slots/default/revive", json={"id": "a"}))
    assert recommend(service)[0]["decision"] == "fresh"


def test_takedowns_and_private_tags_hold_while_redis_is_full(service, shared_redis):
    put_items(service, "hidden", "private", "plain")
    put_slot(service, "spare")
    recommend(service, count=3)
    put_items(service, "private", tags=["only:staff"])
    ok(service.http.get("/slots/default/overview"))
    shared_redis.client.config_set("maxmemory", 1)
    try:
        ok(service.http.patch("/items/hidden", json={"hidden": True}))
        ok(service.http.delete("/slots/spare"))
        time.sleep(0.3)  # for the worker to fetch the changed items again
        answer = ok(service.http.post("/recommend", json={"count": 3}))
    finally:
        shared_redis.client.config_set("maxmemory", 0)
    assert (answer["degraded"], [item["id"] for item in answer["items"]]) == (True, ["plain"])


@pytest.mark.parametrize("confirm_views", [False, True])
@pytest.mark.parametrize("policy", ["auto", "epsilon-greedy"])
def test_clicks_in_flight_do_not_count_towards_a_revived_items_new_try(service, policy, confirm_views):
    put_items(service, *some_ids(4))
    put_slot(service, policy={"name": policy}, confirm_views=confirm_views)
    teach(service, "item-1")
    in_flight = recommend_many(service, 1000, candidates=["item-1"])
    ok(service.http.post("/slots/default/revive", json={"id": "item-1"}))
    new_try = recommend_many(service, 20, candidates=["item-1"])
    ok(service.http.post("/feedback", json=[{"impression": each["impression"], "event": "view"} for each in new_try]))
    before = history(service, "item-1")
    click_all(service, in_flight[:300])
    found = history(service, "item-1")
    assert found["reward"] == before["reward"] + 300
    assert found["index"] <= 2 * before["index"]
    assert not any(window["reward"] for window in found["windows"])
