"""Headline tests."""

import random
from collections import Counter

import pytest

from ennui.client import Client
from tests.calls import click_all, history, ok, put_items, put_slot, recommend, recommend_many, shown

VERSIONS = [{"name": name, "data": {"title": name.upper()}} for name in "bc"]
STORY = {"id": "story", "data": {"title": "A", "url": "/story"}, "versions": VERSIONS}


@pytest.fixture
def story(service):
    put_items(service, STORY)


def play(service, rounds, rates, draw):
    """The versions that were shown."""
    seen = Counter()
    for _ in range(rounds):
        items = recommend_many(service, 250)
        click_all(service, [item for item in items if draw.random() < rates[item["version"]]])
        seen.update(item["version"] for item in items)
    return seen


def test_a_version_is_laid_over_the_data_and_a_page_has_only_one(service, story):
    put_items(service, "plain")
    items = recommend_many(service, 100, count=3)
    tested = [item for item in items if item["id"] == "story"]
    assert len(tested) == 100
    assert {(item["version"], item["data"]["title"], item["data"]["url"]) for item in tested} == {
        (None, "A", "/story"), ("b", "B", "/story"), ("c", "C", "/story"),
    }  # fmt: skip
    assert not any("version" in item for item in items if item["id"] == "plain")
    ok(service.http.patch("/items/story", json={"hidden": True}))
    assert shown(service, count=3) == ["plain"]


def test_a_viewer_keeps_their_version_in_any_slot_on_any_instance_and_under_one_cap(instances, story):
    first, second = instances
    put_slot(first, "box", frequency_cap=1)
    viewers = [f"v{number}" for number in range(20)]
    before = [recommend(first, viewer=viewer)[0]["version"] for viewer in viewers]
    play(first, 8, {None: 0.01, "b": 0.5, "c": 0.01}, random.Random(0))
    assert [recommend(second, viewer=viewer, slot="box")[0]["version"] for viewer in viewers] == before
    assert set(before) == {None, "b", "c"}
    assert recommend(first, viewer="v0", slot="box") == []


def test_the_winner_is_named_with_plain_counts_and_kept_in_one_step(service, story):
    put_slot(service, pinned={"1": "story"})
    seen = play(service, 12, {None: 0.05, "b": 0.05, "c": 0.3}, random.Random(0))
    versions = history(service, "story")["versions"]
    assert {each["name"]: each["views"] for each in versions} == seen
    assert [each["name"] for each in versions if each["is_winner"]] == ["c"]
    with Client(service.url, service.key) as client:
        kept = client.keep_version("story", "c")
    assert (kept.data, kept.versions) == ({"title": "C", "url": "/story"}, None)
    assert "version" not in recommend(service)[0]


def test_with_a_goal_the_version_that_sells_beats_the_one_that_is_clicked(service, story):
    put_slot(service, goal="purchase")
    for _ in range(12):
        items = recommend_many(service, 250)
        click_all(service, [item for item in items if item["version"] == "b"][::2])
        bought = [item for item in items if item["version"] == "c"][::8]
        ok(
            service.http.post(
                "/feedback", json=[{"impression": each["impression"], "event": "purchase"} for each in bought]
            )
        )
    assert [each["name"] for each in history(service, "story")["versions"] if each["is_winner"]] == ["c"]


def test_a_new_picture_leaves_a_test_alone_and_its_events_stay_apart_after_it(service, story):
    seen = Counter(item["version"] for item in recommend_many(service, 90))
    ok(service.http.patch("/items/story", json={"data": {"image": "/new.png"}}))
    versions = history(service, "story")["versions"]
    assert {each["name"]: each["views"] for each in versions} == seen
    ok(service.http.post("/items/story/keep", json={"version": "c"}))
    events = ok(service.http.get("/slots/default/events"))["events"]
    assert Counter(each["version_number"] for each in events) == {each["number"]: each["views"] for each in versions}
