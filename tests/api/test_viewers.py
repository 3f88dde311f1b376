import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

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
    totals,
)


def test_a_cap_holds_across_workers_and_for_that_viewer_alone(instances):
    put_items(instances[0], "a", "b")
    put_slot(instances[0], frequency_cap=2, pinned={"1": "a"})
    assert [shown(instances[call % 2], viewer="ann") for call in range(5)] == [["a"], ["a"], ["b"], ["b"], []]
    assert shown(instances[0], viewer="bob") == shown(instances[0]) == ["a"]


def test_a_cap_holds_for_simultaneous_requests(instances):
    put_items(instances[0], *some_ids(5))
    put_slot(instances[0], frequency_cap=3)
    assert Counter(item["id"] for item in recommend_many(instances[0], 30, viewer="ann")) == dict.fromkeys(
        some_ids(5), 3
    )
    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(lambda call: shown(instances[call % 2], viewer="bob"), range(40)))
    assert max(Counter(item for answer in answers for item in answer).values()) <= 3


def test_two_slots_of_one_page_both_remember(service):
    put_items(service, "a")
    for name in ("hero", "box"):
        put_slot(service, name, frequency_cap=1)
    page = [{"slot": "hero", "viewer": "ann"}, {"slot": "box", "viewer": "ann"}]
    counts = [[len(answer["items"]) for answer in ok(service.http.post("/recommend", json=page))] for _ in range(2)]
    assert counts == [[1, 1], [0, 0]]


def test_erasing_forgets_and_a_late_click_does_not_undo_it(service, shared_redis):
    put_items(service, "a")
    put_slot(service, frequency_cap=1)
    (item,) = recommend(service, viewer="ann")
    ok(service.http.post("/viewers/erase", json={"viewer": "ann"}))
    assert send(service, item) == "recorded"
    assert shared_redis.client.keys("ennui:{viewers*") == []
    assert shown(service, viewer="ann") == ["a"]


def test_a_viewers_id_is_stored_nowhere_and_their_memory_expires(service, shared_redis):
    viewer, redis = "ann-1234@mail.example", shared_redis.client
    put_items(service, "a")
    send(service, ok(service.http.get("/recommend", params={"viewer": viewer}))["items"][0])
    redis.config_set("rdbcompression", "no")
    assert not any(b"ann-1234" in key + redis.dump(key) for key in redis.scan_iter())
    assert "ann-1234" not in service.log.read_text()
    assert [0 < redis.ttl(key) <= 60 * 86_400 for key in redis.keys("ennui:{viewers*")] == [True, True]


def test_only_so_many_viewers_are_remembered_and_the_latest_stay(start_service, redis_server):
    service = start_service(ENNUI_REDIS_URL=redis_server.url, ENNUI_MAX_VIEWERS="100")
    put_items(service, "a")
    put_slot(service, frequency_cap=1)
    ok(service.http.post("/recommend", json=[{"viewer": f"v{number}"} for number in range(1000)]))
    assert 50 <= sum(map(redis_server.client.hlen, redis_server.client.keys("ennui:{viewers*"))) <= 100
    assert (shown(service, viewer="v999"), shown(service, viewer="v0")) == ([], ["a"])


def test_one_viewer_can_neither_promote_nor_retire_an_item(service):
    put_items(service, "loved", "hated")
    for _ in range(3):
        click_all(service, recommend_many(service, 500, viewer="ann", candidates=["loved"]))
        recommend_many(service, 500, viewer="ann", candidates=["hated"])
    loved, hated = history(service, "loved"), history(service, "hated")
    assert (loved["feedback"], hated["impressions"]) == (1500, 1500)
    # All 1,500 would put their bounds at 1 and near 0.
    assert loved["index"] < 0.99
    assert hated["index"] > 0.1


def test_a_slot_learns_that_viewers_tire_and_moves_each_on(service):
    put_items(service, *some_ids(3))  # each viewer comes four times, so some repeats are certain
    seen = Counter()
    for visit in range(40):
        viewers = [f"v{visit // 4}-{number}" for number in range(200)]
        answers = ok(service.http.post("/recommend", json=[{"viewer": viewer} for viewer in viewers]))
        items = [answer["items"][0] for answer in answers]
        first_sights = [item for viewer, item in zip(viewers, items, strict=True) if not seen[viewer, item["id"]]]
        seen.update((viewer, item["id"]) for viewer, item in zip(viewers, items, strict=True))
        click_all(service, first_sights[::3])
    assert ok(service.http.get("/slots/default/overview"))["learners"][0]["learned"]["repeat_weights"][1] < 0.6
    assert len({shown(service, viewer="newcomer")[0] for _ in range(3)}) == 3


def test_a_gateways_headers_are_ignored_from_an_untrusted_peer(service):
    put_items(service, "a")
    put_slot(service, frequency_cap=1, variants=[{"name": "a"}, {"name": "b"}])
    headers = {"X-Ennui-Viewer": "ann", "X-Ennui-Variant": "b"}
    answers = ok(service.http.post("/recommend", json=[{}] * 60, headers=headers))
    assert all(answer["items"] for answer in answers)
    assert {answer["variant"] for answer in answers} == {"a", "b"}


def visit(service, viewers, chance, draw, **ask):
    """One request for each viewer. Returns the pairs of viewer and item that were shown, and those clicked."""
    answers = ok(service.http.post("/recommend", json=[{"viewer": viewer, **ask} for viewer in viewers]))
    served = [(viewer, item) for viewer, answer in zip(viewers, answers, strict=True) for item in answer["items"]]
    clicked = [(viewer, item) for viewer, item in served if draw.random() < chance(viewer, item["id"])]
    click_all(service, [item for _, item in clicked])
    return [[(viewer, item["id"]) for viewer, item in pairs] for pairs in (served, clicked)]


@pytest.mark.parametrize(("viewer", "settings"), [("undefined", {}), ("u42", {}), ("u42", {"frequency_cap": 2})])
def test_an_id_that_stands_for_a_crowd_is_no_viewer_and_the_slot_says_so_while_it_lasts(service, viewer, settings):
    put_items(service, *some_ids(5))
    put_slot(service, **settings)
    draw = random.Random(0)
    for best in ("item-1", "item-3"):
        for _ in range(40):
            served, _ = visit(service, [viewer] * 100, lambda _, item: 0.3 if item == best else 0.03, draw)  # noqa: B023
        assert served.count((viewer, best)) > 70
    assert "share one viewer id" in totals(service)["warnings"][0]
    visit(service, [f"v{number}" for number in range(1000)], lambda *_: 0, draw)
    assert totals(service)["warnings"] == []


def test_a_crowd_is_split_between_variants_and_a_keen_reader_beside_it_is_still_a_viewer(service):
    put_items(service, "a")
    put_slot(service, frequency_cap=3, variants=[{"name": "a"}, {"name": "b"}])
    asks = [{"viewer": "keen" if number % 10 == 0 else " NULL"} for number in range(1000)]
    answers = [answer for _ in range(2) for answer in ok(service.http.post("/recommend", json=asks))]
    assert sum(len(answer["items"]) for answer in answers) == 1800 + 3
    assert 800 < sum(answer["variant"] == "a" and bool(answer["items"]) for answer in answers) < 1000
    assert ok(service.http.get("/slots/default/experiment"))["sample_ratio_ok"]


def test_a_reader_is_moved_on_from_what_they_just_clicked_however_good_it_is(instances):
    first, second = instances
    put_items(first, *some_ids(12))
    draw, readers = random.Random(0), [f"reader-{number}" for number in range(50)]
    for turn in range(30):
        strangers = [f"{turn}-{number}" for number in range(100)]
        visit(first, strangers, lambda _, item: 0.6 if item == "item-1" else 0.01, draw)
    _, clicked = visit(first, readers, lambda _, item: item == "item-1", draw, count=3)
    assert len(clicked) > 40
    for turn in range(10):
        served, _ = visit((first, second)[turn % 2], readers, lambda *_: 0, draw, count=3)
        assert (len(served), set(served) & set(clicked)) == (150, set())


@pytest.mark.parametrize(("second_click", "least", "most"), [(0.5, 0.7, 1), (0, 0, 0.05)])
def test_a_clicked_item_comes_back_only_where_readers_prove_to_click_twice(service, second_click, least, most):
    put_items(service, *some_ids(12))
    draw, readers, read, shares = random.Random(0), [f"reader-{number}" for number in range(400)], set(), []

    def chance(viewer, item):
        return (second_click if (viewer, item) in read else 0.5) * (1 if item == "item-1" else 0.02)

    for _ in range(70):  # the first half leaves time for the slot's trials
        draw.shuffle(readers)
        for start in range(0, 400, 50):
            served, clicked = visit(service, readers[start : start + 50], chance, draw)
            shares.append(len(read.intersection(served)) / 50)
            read.update(clicked)
    assert least <= sum(shares[-240:]) / 240 <= most
