"""What the admin routes say of a slot's effects and an item's prior."""

import itertools
import time

import pytest

from ennui.client import Client
from ennui.errors import NotFoundError
from ennui.evidence.descriptions import tag_number
from tests.calls import put_items, put_slot
from tests.traffic import add_topics, play, read_by_device, topic_of

FAVOURITES = {"phone": "sport", "desk": "town", "tv": "nature"}


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        yield client


def effects(client, cause, **learner):
    return [effect for effect in client.learned("default", **learner)["effects"] if effect["cause"] == cause]


def prior(client, item_id, slot="default"):
    return {effect["cause"]: effect for effect in client.history(slot, item_id)["prior"]}


def favour(service, topics):
    play(service, 40, lambda _: {"count": 10}, lambda _, item: 0.3 if topic_of(item) in topics else 0.04)


def test_a_context_is_told_in_fields_and_words_for_the_segment_that_met_it(service, client):
    add_topics(service, FAVOURITES.values(), 5)
    put_slot(service, segments=["fr"])
    read_by_device(service, FAVOURITES, segment="fr")
    suited = {each["value"]: each for each in effects(client, "context", segment="fr") if each["factor"] > 1}
    assert {value: each["tag"] for value, each in suited.items()} == FAVOURITES
    assert suited["phone"]["key"] == "device"
    factor = suited["phone"]["factor"]
    amounts = f"{factor:.2g} times", f"{factor - 1:.0%}"
    assert suited["phone"]["sentence"] in [f"Sport does {each} better where device is phone" for each in amounts]
    assert client.learned("default")["effects"] == []
    with pytest.raises(NotFoundError, match="'de'"):
        client.learned("default", segment="de")


def test_an_item_with_no_tags_is_named_by_its_title_and_a_personal_value_not_at_all(service, client):
    put_items(service, *({"id": f"{topic}/0", "data": {"title": f"All {topic}"}} for topic in FAVOURITES.values()))
    read_by_device(service, {"phone": "sport", "ann@example.com": "town", "tv": "nature"}, named=2)
    found = effects(client, "context")
    assert {each["value"] for each in found} == {"phone", "tv"}
    (suited,) = [each for each in found if each["value"] == "phone" and each["factor"] > 1]
    assert (suited["id"], suited["tag"]) == ("sport/0", None)
    assert suited["sentence"].startswith("“All sport” does")


def test_of_two_tags_with_one_number_the_commoner_is_named_and_a_tag_that_is_gone_is_not(service, client):
    rare = next(tag for n in itertools.count() if tag_number(tag := f"a{n}") == tag_number("sport"))
    add_topics(service, ["sport", "town", "nature", "travel", "food"], 12)
    add_topics(service, [rare], 3)
    favour(service, ["sport", rare])
    assert [each["tag"] for each in effects(client, "tag") if each["factor"] > 1] == ["sport"]

    put_items(service, *(f"{topic}/{number}" for topic in ("sport", rare) for number in range(12)))
    assert [each for each in effects(client, "tag") if each["factor"] > 1] == []


def test_an_untried_items_prior_names_its_tag(service, client):
    add_topics(service, ["sport", "town", "nature", "travel"], 12)
    favour(service, ["sport"])
    put_items(service, "new", tags=["sport"])
    assert client.history("default", "new")["state"] == "fresh"
    tag = prior(client, "new")["tag"]
    assert (tag["tag"], tag["factor"] > 1.5) == ("sport", True)
    assert tag["sentence"] == f"Its tag sport makes the starting estimate {tag['factor']:.2g} times higher"


def test_a_new_slot_credits_an_items_prior_to_its_record_in_another(service, client):
    add_topics(service, ["sport", "town"], 5)
    play(service, 20, lambda _: {"count": 10}, lambda _, item: 0.6 if item == "town/1" else 0.02)
    put_slot(service, "other")
    deadline = time.monotonic() + 30  # records are shared in the background, and the first may be an early one
    while prior(client, "town/1", "other").get("elsewhere", {"factor": 1})["factor"] < 1.5:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert "elsewhere" not in prior(client, "town/1")


def test_past_counts_set_a_prior_before_and_after_a_try_but_are_not_yet_a_lesson(service, client):
    counts = {"good": 90, "usual": 30, "poor": 5}
    put_items(
        service, *({"id": name, "past": {"impressions": 1000, "clicks": n}} for name, n in counts.items()), "none"
    )
    for _ in range(2):
        assert prior(client, "good")["past"]["factor"] > 1 > prior(client, "poor")["past"]["factor"]
        assert "past" not in prior(client, "none")
        assert client.learned("default")["effects"] == []
        client.recommend(count=4)
    put_slot(service, policy={"name": "random"})
    assert prior(client, "good") == {}
