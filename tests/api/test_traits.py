"""What the catalogue and the other slots tell a slot about an item."""

import time

import numpy as np
import orjson

from ennui.evidence.descriptions import tag_number
from ennui.store import keys
from loadtest.harness.processes import wait_until
from tests.calls import click_all, history, ok, put_items, put_slot, recommend_many, some_ids, teach
from tests.store.threaded import Threaded


def traits(service, item_id):
    service.run(service.worker.cache.refresh())
    index = service.worker.cache.index
    return index.traits[[index.numbers[item_id]]][0]


def test_traits_follow_the_listing(redis_server, tmp_path):
    tags, past = [f"tag-{number}" for number in range(10)], {"impressions": 1200, "clicks": 31}
    with Threaded(redis_server.url, tmp_path) as service:
        before = time.time()
        put_items(service, "full", tags=["only:staff", *tags], past=past, published_at="2020-01-01T00:00:00Z")
        put_items(service, "scheduled", starts_at="2021-01-01T00:00:00Z")
        put_items(service, {"id": "bare", "data": {"title": "A", "image": "/a.jpg?signature=1"}})
        full, bare = traits(service, "full"), traits(service, "bare")
        assert full.tags.tolist() == [tag_number(tag) for tag in tags[:8]]
        assert (full.published_at, full.past_impressions, full.past_clicks) == (1_577_836_800, 1200, 31)
        assert traits(service, "scheduled").published_at == 1_609_459_200
        assert before - 0.001 <= bare.published_at <= time.time()
        for data, is_same in (
            ({"title": "A", "image": "/a.jpg?signature=2", "url": "/a"}, True),
            ({"title": "A", "image": "/b.jpg"}, False),
            ({"title": "B", "image": "/a.jpg"}, False),
        ):
            put_items(service, {"id": "bare", "data": data, "price": 3})
            edited = traits(service, "bare")
            assert (edited.published_at, edited.looks == bare.looks) == (bare.published_at, is_same)


def test_an_older_listing_has_no_date_and_is_unchanged_by_the_same_item(redis_server, tmp_path):
    with Threaded(redis_server.url, tmp_path) as service:
        put_items(service, "old", price=3)
    row = redis_server.client.hget(keys.LISTINGS, "1").rpartition(b"\n")[0] + b"]"
    assert orjson.loads(row)[8:] == [[None, None, 3]]
    redis_server.client.hset(keys.LISTINGS, "1", row)
    with Threaded(redis_server.url, tmp_path) as service:
        assert put_items(service, "old", price=3)["unchanged"] == 1
        assert (traits(service, "old").published_at, traits(service, "old").looks) == (0, 0)
        assert put_items(service, "old", price=4)["changed"] == 1
        assert (traits(service, "old").published_at, traits(service, "old").looks > 0) == (0, True)


def test_a_new_title_earns_another_try_unless_an_editor_retired_the_item(service):
    put_items(service, "best", "retitled", "relinked", "banned")
    teach(service, "best")
    ok(service.http.post("/slots/default/retire", json={"id": "banned"}))
    assert {history(service, item_id)["state"] for item_id in ("retitled", "relinked", "banned")} == {"retired"}
    put_items(
        service,
        *({"id": item_id, "data": {"title": "Better"}} for item_id in ("retitled", "banned")),
        {"id": "relinked", "data": {"title": "relinked", "url": "/moved"}},
    )
    recommend_many(service, 2)  # each impression has two tried items looked over
    states = [history(service, item_id)["state"] for item_id in ("retitled", "relinked", "banned")]
    assert (states[0] != "retired", states[1:]) == (True, ["retired", "retired"])
    shown = teach(service, "best", rounds=1)
    assert (shown["retitled"] > 0, shown["banned"]) == (True, 0)


def requests_to_find(service, slot, best, rng, most=100_000):
    """Until it has had most of three rounds in a row. It is clicked five times as often as the rest."""
    streak = 0
    for requests in range(25, most, 25):
        items = recommend_many(service, 25, slot=slot)
        is_best = np.array([item["id"] == best for item in items])
        click_all(service, [items[place] for place in np.flatnonzero(rng.random(25) < 0.02 + 0.08 * is_best)])
        streak = streak + 1 if is_best.mean() > 0.5 else 0
        if streak == 3:
            return requests
    return most


def test_a_new_slot_finds_an_item_proven_in_another_five_times_sooner(service):
    alone, helped, rng = [], [], np.random.default_rng(0)
    for trial in range(7):
        ids, old, new = [f"{trial}-{item_id}" for item_id in some_ids(500)], f"old-{trial}", f"new-{trial}"
        put_items(service, *ids, tags=[old])
        put_slot(service, old, tags=[old])
        alone.append(requests_to_find(service, old, ids[0], rng))
        for _ in range(20):
            requests_to_find(service, old, ids[0], rng)
        time.sleep(1)
        put_slot(service, new, tags=[old])
        helped.append(requests_to_find(service, new, ids[0], rng))
    print(alone, helped)
    assert np.exp(np.log(np.divide(alone, helped)).mean()) >= 5, (alone, helped)


def test_a_record_returns_after_a_restart_and_goes_with_its_slot(redis_server, tmp_path):
    with Threaded(redis_server.url, tmp_path) as service:
        put_items(service, *some_ids(20))
        put_slot(service, "front")
        teach(service, "item-0", slot="front")
    with Threaded(redis_server.url, tmp_path) as service:
        wait_until(lambda: traits(service, "item-0").source, 3)
        best = traits(service, "item-0")
        assert best.rewards_elsewhere == history(service, "item-0", "front")["feedback"]
        assert best.rewards_elsewhere > 3 * best.expected_elsewhere > 0  # against the slot's average, it would be 1
        ok(service.http.delete("/slots/front"))
        wait_until(lambda: not traits(service, "item-0").expected_elsewhere, 3)
