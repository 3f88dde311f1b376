"""The `baseline` and `newest` policies."""

import pytest

from loadtest.harness.processes import wait_until
from tests.calls import history, ok, put_items, put_slot, recommend, recommend_many, send, shown, totals

BASELINE = {"name": "baseline"}


@pytest.fixture
def listed(service):
    put_items(service, *"abcd")
    put_slot(service, policy=BASELINE)
    return service


def test_each_request_gets_its_own_list_in_order(listed):
    asks = [{"baseline": list(ids), "count": 3} for ids in ("cab", "bb", "dcba", "")]
    answers = ok(listed.http.post("/recommend", json=asks))
    assert ["".join(item["id"] for item in answer["items"]) for answer in answers] == ["cab", "b", "dcb", ""]
    (item,) = ok(listed.http.get("/recommend?baseline=d&baseline=a"))["items"]
    assert (item["id"], item["decision"], send(listed, item), history(listed, "d")["reward"]) == (
        "d",
        "baseline",
        "recorded",
        1,
    )


def test_takedowns_schedules_and_private_tags_apply_but_not_the_slots_tags(listed):
    put_items(
        listed,
        {"id": "a", "hidden": True},
        {"id": "b", "starts_at": "2999-01-01T00:00:00Z"},
        {"id": "c", "tags": ["only:staff"]},
    )
    put_slot(listed, policy=BASELINE, tags=["sport"])
    put_slot(listed, "staff", policy=BASELINE, tags=["only:staff"])
    answer = ok(listed.http.post("/recommend", json={"baseline": list("abcd"), "count": 4}))
    assert ([item["id"] for item in answer["items"]], "missing" in answer) == (["d"], False)
    assert shown(listed, slot="staff", baseline=list("abcd"), count=4) == ["c", "d"]


def test_boredom_and_caps_do_not_apply_but_pins_and_exclusions_do(listed):
    put_slot(listed, policy=BASELINE, frequency_cap=1)
    for _ in range(3):
        items = recommend(listed, viewer="ann", baseline=["b", "a"], count=2)
        assert [item["id"] for item in items] == ["b", "a"]
        send(listed, items[0])
    put_slot(listed, policy=BASELINE, pinned={"1": "a"})
    assert shown(listed, baseline=list("bacd"), count=4, exclude=["c"]) == ["a", "b", "d"]


def test_ids_that_the_catalogue_lacks_are_named_and_warned_of_until_they_are_added(instances, listed):
    answer = ok(listed.http.post("/recommend", json={"baseline": ["new", "a"], "count": 2}))
    assert ([item["id"] for item in answer["items"]], answer["missing"]) == (["a"], ["new"])
    wait_until(lambda: "cannot count: new." in str(totals(instances[1])["warnings"]))
    put_items(listed, "new")
    assert totals(listed)["warnings"] == []
    recommend(listed)
    assert "no `baseline`" in totals(listed)["warnings"][0]


def test_auto_starts_from_what_the_baseline_gathered(listed):
    for ids in ("ab", "cd", "ba", "dc"):
        items = recommend_many(listed, 100, baseline=list(ids), count=2)
        ok(
            listed.http.post(
                "/feedback", json=[{"impression": each["impression"]} for each in items if each["id"] == "b"][::3]
            )
        )
    put_slot(listed)
    assert shown(listed, baseline=["a"]) == ["b"]


def test_the_baseline_comes_first_in_a_degraded_answer(redis_server, start_service):
    service = start_service(ENNUI_REDIS_URL=redis_server.url)
    put_items(service, "fallback", "seen", {"id": "unseen", "data": {"url": "/u"}}, {"id": "down", "hidden": True})
    put_slot(service, policy={"name": "fixed", "items": ["fallback"]}, fallback=["fallback"])
    recommend(service, baseline=["seen"])
    totals(service)
    redis_server.kill()
    answer = ok(service.http.post("/recommend", json={"baseline": ["down", "seen", "unseen"], "count": 3}))
    assert answer["degraded"]
    expected = [("seen", {"title": "seen"}), ("unseen", {"url": "/u"}), ("fallback", {"title": "fallback"})]
    assert [(item["id"], item["data"]) for item in answer["items"]] == expected


def test_newest_goes_by_publication_and_then_by_arrival(service):
    dated = {"old": 2020, "new": 2022, "tied": 2021}
    put_items(service, *({"id": name, "published_at": f"{year}-01-01T00:00:00Z"} for name, year in dated.items()))
    put_items(service, {"id": "tied-later", "published_at": "2021-01-01T00:00:00Z"})
    put_slot(service, policy={"name": "newest"})
    assert shown(service, count=9) == ["new", "tied-later", "tied", "old"]
    put_items(
        service, "undated", *({"id": str(number), "published_at": "2001-01-01T00:00:00Z"} for number in range(600))
    )
    assert shown(service, count=2, exclude=["new"]) == ["undated", "tied-later"]


def test_what_the_page_already_shows_is_left_out_of_all_but_the_baseline(listed):
    ask = {"baseline": ["a", "b"], "shown": ["a", "c"], "count": 4}
    assert [item["id"] for item in recommend(listed, **ask)] == ["a", "b"]
    put_slot(listed, policy={"name": "auto"})
    assert {item["id"] for item in recommend(listed, **ask)} == {"b", "d"}
