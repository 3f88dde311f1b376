import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.calls import click_all, history, ok, put_items, put_slot, recommend, recommend_many, send, totals


@pytest.fixture
def item(service):
    put_items(service, {"id": "a", "data": {"url": "https://news.example/a?x=1"}})
    return recommend(service)[0]


def test_the_first_reward_stands(instances, item):
    assert send(instances[1], item, reward=0.25) == "recorded"
    assert send(instances[0], item) == "duplicate"
    counts = totals(instances[0])
    assert [counts[name] for name in ("impressions", "feedback", "reward", "duplicate")] == [1, 1, 0.25, 1]


def test_a_hundred_concurrent_copies_of_a_click_count_once(instances, item):
    with ThreadPoolExecutor(50) as threads:
        statuses = Counter(threads.map(lambda copy: send(instances[copy % 2], item), range(100)))
    assert statuses == {"recorded": 1, "duplicate": 99}
    assert totals(instances[0])["reward"] == history(instances[1], "a")["reward"] == 1


def test_a_click_after_the_wait_is_late_even_if_the_wait_has_grown(service):
    put_items(service, "a")
    put_slot(service, wait=0.2)
    (item,) = recommend(service)
    put_slot(service, wait=1000)
    time.sleep(0.3)
    assert send(service, item) == "late"
    assert (totals(service)["late"], totals(service)["feedback"]) == (1, 0)


def test_a_click_on_a_deleted_item_is_never_credited_to_its_successor(service, item):
    ok(service.http.delete("/items/a"))
    put_items(service, "a")
    assert recommend(service)[0]["decision"] == "fresh"
    assert send(service, item) == "recorded"
    assert (history(service, "a")["feedback"], totals(service)["feedback"]) == (0, 1)


def test_a_click_for_a_deleted_slot_is_not_credited_to_its_namesake(service):
    put_items(service, "a")
    put_slot(service, "box")
    (item,) = recommend(service, slot="box")
    ok(service.http.delete("/slots/box"))
    put_slot(service, "box")
    assert send(service, item) == "late"
    assert totals(service, "box")["feedback"] == 0


def test_every_altered_token_is_refused(service, item):
    token = item["impression"]
    altered = [token[:at] + ("B" if token[at] == "A" else "A") + token[at + 1 :] for at in range(len(token))]
    altered += ["", token[:-1], token + "=", token.upper(), "é" * len(token)]
    assert click_all(service, [{"impression": each} for each in altered]) == {"invalid": len(altered)}
    assert service.http.post("/feedback", json={"impression": altered[9]}).status_code == 422
    assert totals(service)["feedback"] == 0


def test_a_reward_out_of_range_changes_nothing(instances, item):
    first, second = instances
    response = first.http.post("/feedback", json={"impression": item["impression"], "reward": 5})
    assert (response.status_code, response.json()["detail"]) == (422, "reward: 5 is outside the slot's range, 0 to 1")
    put_slot(first, reward_range=None)
    assert send(second, item, reward=-5) == "recorded"


def test_a_list_names_its_bad_elements_and_records_the_rest(service, item):
    good = {"impression": item["impression"]}
    receipts = ok(service.http.post("/feedback", json=[7, good | {"reward": "x"}, good, good]))
    assert [receipt["status"] for receipt in receipts] == ["invalid", "invalid", "recorded", "duplicate"]
    assert receipts[1]["reason"].startswith("reward: ")


def test_a_beacons_plain_text_is_read_as_json(service, item):
    body = json.dumps({"impression": item["impression"]})
    response = service.http.post("/feedback", content=body, headers={"content-type": "text/plain;charset=UTF-8"})
    assert response.json() == {"status": "recorded"}


def test_a_click_implies_its_view_in_either_order_once(service):
    put_items(service, "a")
    put_slot(service, confirm_views=True)
    viewed_first, clicked_first, _ = recommend_many(service, 3)
    assert [send(service, viewed_first, event="view"), send(service, viewed_first)] == ["recorded", "recorded"]
    assert [send(service, clicked_first), send(service, clicked_first, event="view")] == ["recorded", "duplicate"]
    found = history(service, "a")
    assert (found["impressions"], found["views"], found["feedback"]) == (3, 2, 2)
    assert (found["buckets"][0]["impressions"], totals(service)["duplicate"]) == (2, 1)


@pytest.mark.parametrize(
    "policy", [{"name": "auto"}, {"name": "ucb-threshold", "horizon": 10_000, "delta": 0.1, "settle_after": 0.01}]
)
def test_unconfirmed_impressions_retire_nothing(service, policy):
    put_items(service, "a", "b", "c")
    put_slot(service, confirm_views=True, policy=policy)
    click_all(service, recommend_many(service, 30))
    for _ in range(5):
        recommend_many(service, 1000)
    assert ok(service.http.get("/slots/default/retirements"))["total"] == 0


def test_a_pixel_records_a_view(service, item):
    response = service.http.get(f"/view/{item['impression']}")
    assert (response.headers["content-type"], response.content[:6]) == ("image/gif", b"GIF89a")
    assert totals(service)["views"] == 1


def test_a_shared_token_is_flagged_whatever_came_before_and_only_while_it_lasts(service, item):
    def view(items):
        ok(service.http.post("/feedback", json=[{"impression": each["impression"], "event": "view"} for each in items]))

    for _ in range(5):
        view(recommend_many(service, 1000))
    assert totals(service)["warnings"] == []
    view([item] * 200)
    assert "cached" in totals(service)["warnings"][0]
    view(recommend_many(service, 500))
    assert totals(service)["warnings"] == []


def test_tokens_outlive_a_rotation_unless_revoked(instances, item):
    first, second = instances
    ok(first.http.post("/keys/rotate"))
    newer, revoked = recommend_many(first, 2)
    assert [send(second, item), send(second, newer)] == ["recorded", "recorded"]
    ok(first.http.post("/keys/rotate", json={"revoke_older": True}))
    assert click_all(first, [revoked]) == {"invalid": 1}


def test_a_token_is_not_credited_to_an_item_that_got_its_number_after_a_restore(service, shared_redis, item):
    ok(service.http.delete("/items/a"))
    shared_redis.client.hset("ennui:{catalogue}:meta", "last_item", 0)
    put_items(service, {"id": "b", "data": {"url": "https://news.example/b"}})
    assert service.http.get(f"/click/{item['impression']}").status_code == 404
    assert (totals(service)["feedback"], history(service, "b")["feedback"]) == (1, 0)


def test_a_reward_on_a_new_scale_does_not_teach_the_policy_of_the_old(service, item):
    put_slot(service, reward_range=[0, 1000])
    assert send(service, item, reward=900) == "recorded"
    put_slot(service)
    assert (history(service, "a")["impressions"], history(service, "a")["reward"]) == (1, 0)


def test_a_token_is_not_credited_to_a_slot_that_got_its_number_after_a_restore(service, shared_redis):
    put_items(service, "a")
    put_slot(service, "lost")
    (item,) = recommend(service, slot="lost")
    ok(service.http.delete("/slots/lost"))
    shared_redis.client.hincrby("ennui:{catalogue}:meta", "last_slot", -1)
    time.sleep(1.1)
    put_slot(service, "later")
    assert (send(service, item), totals(service, "later")["feedback"]) == ("late", 0)
