"""Boosts, pins that end, limits for tags, and filters by tag."""

import time
from collections import Counter

import pytest

from loadtest.harness.processes import wait_until
from tests.calls import history, ok, put_items, put_slot, recommend_many, shown, some_ids, teach
from tests.traffic import add_topics, settings_of, topic_of

POLICIES = ["auto", "random", "thompson", "epsilon-greedy", "newest"]


def test_a_request_names_tags_of_which_one_is_needed_and_none_allowed(service):
    put_items(service, *({"id": tags, "tags": list(tags)} for tags in ("a", "b", "ac", "d")))
    assert set(shown(service, count=4, any_tags=["a", "b"], exclude_tags=["c"])) == {"a", "b"}
    assert shown(service, any_tags=["unknown"]) == []
    assert [each["id"] for each in ok(service.http.get("/recommend?count=4&any_tags=c&any_tags=x"))["items"]] == ["ac"]


@pytest.mark.parametrize("policy", POLICIES)
def test_no_answer_passes_a_tags_limit_and_each_is_still_full(service, policy):
    add_topics(service, ["town", "arts"], 3)
    add_topics(service, ["sport"], 200)
    put_slot(service, policy={"name": policy}, max_per_tag={"sport": 2, "*": 1}, pinned={"2": "sport/0"})
    for answer in ok(service.http.post("/recommend", json=[{"count": 5}] * 30)):
        assert Counter(topic_of(item["id"]) for item in answer["items"]) == {"sport": 2, "town": 1, "arts": 1}
        assert answer["items"][1]["id"] == "sport/0"


@pytest.mark.parametrize("policy", ["auto", "thompson"])
def test_a_boost_changes_what_is_shown_and_not_what_is_learned(service, policy):
    put_items(service, *some_ids(5))
    put_slot(service, policy={"name": policy})
    assert teach(service, "item-0").most_common(1)[0][0] == "item-0"
    before = history(service, "item-0")
    ok(service.http.patch("/slots/default", json={"boosts": [{"item": "item-0", "factor": 0.001}]}))
    assert [history(service, "item-0")[name] for name in ("index", "state")] == [before["index"], before["state"]]
    assert Counter(item["id"] for item in recommend_many(service, 20))["item-0"] == 0
    ok(service.http.patch("/slots/default", json={"boosts": []}))
    assert Counter(item["id"] for item in recommend_many(service, 20))["item-0"] > 15


def test_a_boosted_tag_is_found_in_a_large_catalogue(service):
    put_items(service, "old", tags=["appeal"])
    put_items(service, *some_ids(5000))
    teach(service, "item-4999", rounds=5)
    put_slot(service, boosts=[{"tag": "appeal", "factor": 1000}])
    assert shown(service) == ["old"]


def test_pins_and_boosts_end_by_themselves_on_every_instance(instances):
    first, second = instances
    put_items(first, "a", "b")
    until = time.time() + 2
    put_slot(
        first,
        policy={"name": "fixed", "items": ["b"]},
        pinned={"1": {"id": "a", "until": until}},
        boosts=[{"item": "a", "factor": 2, "until": until}],
    )
    assert shown(first) == ["a"]
    wait_until(lambda: shown(second) == shown(first) == ["b"])
    assert time.time() >= until - 0.1
    assert [settings_of(second)[name] for name in ("pinned", "boosts")] == [{}, []]
