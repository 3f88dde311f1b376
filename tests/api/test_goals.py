"""What policies and experiments make of a slot's goal."""

import random
from collections import Counter

import pytest

from tests.calls import ok, put_items, put_slot, recommend, recommend_many, send, totals

# The chance of a click, and then of a purchase.
SHOP = {"bait": (0.5, 0.0), "seller": (0.2, 0.5), "dull": (0.1, 0.05)}


def trade(service, rounds):
    draw = random.Random(0)
    for _ in range(rounds):
        clicked = [item for item in recommend_many(service, 100) if draw.random() < SHOP[item["id"]][0]]
        clicks = [{"impression": item["impression"]} for item in clicked]
        sold = [click for click, item in zip(clicks, clicked, strict=True) if draw.random() < SHOP[item["id"]][1]]
        ok(service.http.post("/feedback", json=clicks + [each | {"event": "purchase", "value": 30} for each in sold]))


def leader(service):
    return Counter(item["id"] for item in recommend_many(service, 100)).most_common(1)[0][0]


@pytest.mark.parametrize("policy", ["auto", "epsilon-greedy", "thompson"])
def test_a_new_goal_is_pursued_at_once_from_the_events_that_the_slot_already_has(service, policy):
    put_items(service, *SHOP)
    put_slot(service, policy={"name": "random"})
    trade(service, 20)
    put_slot(service, policy={"name": policy}, goal="purchase")
    assert leader(service) == "seller"
    put_slot(service, policy={"name": policy})
    assert leader(service) == "bait"


@pytest.mark.parametrize("policy", [{"name": "auto"}, {"name": "epsilon-greedy", "epsilon": 0.3}])
def test_a_policy_learns_the_goal_and_not_the_clicks(service, policy):
    put_items(service, *SHOP)
    put_slot(service, policy=policy, goal="purchase")
    trade(service, 40)
    assert leader(service) == "seller"


def test_with_no_events_yet_the_dearest_item_is_tried_first(service):
    put_items(service, *({"id": str(price), "price": price} for price in (20, 200, 10, 30)))
    put_slot(service, goal="purchase")
    assert recommend(service)[0]["id"] == "200"


def test_a_published_rule_reads_the_first_reward_or_the_goals_first_event(service):
    put_items(service, "a")
    rule = {"name": "ucb-threshold", "horizon": 1000, "delta": 0.1}
    for slot, goal, read in (("plain", None, 1), ("shop", "purchase", 7)):
        put_slot(service, slot, policy=rule, goal=goal)
        (item,) = recommend(service, slot=slot)
        for fields in ({}, {"reward": 0.5}, *({"event": "purchase", "id": slot, "value": value} for value in (7, 9))):
            assert send(service, item, **fields) == "recorded"
        assert [window["reward"] for window in ok(service.http.get(f"/slots/{slot}/items/a"))["windows"]] == [read]


def test_an_experiment_is_judged_by_the_goal_and_shows_the_rest_beside_it(service):
    put_items(service, *SHOP)
    variants = [{"name": name, "policy": {"name": "fixed", "items": [name]}} for name in ("bait", "seller")]
    put_slot(service, variants=variants, goal="purchase")
    trade(service, 30)
    found = ok(service.http.get("/slots/default/experiment"))
    bait, seller = found["variants"]
    assert (found["goal"], found["winner"]) == ("purchase", "seller")
    assert bait["clicks"] > seller["clicks"]
    assert bait["clicks"] + seller["clicks"] == totals(service)["reward"]
    assert seller["events"] == totals(service)["events"]
    assert (bait["reward"], seller["reward"]) == (0, seller["events"]["purchase"]["value"])

    put_slot(service, variants=variants)
    assert [each["goal"] for each in ok(service.http.get("/slots/default/experiments"))["experiments"]] == [
        None,
        "purchase",
    ]


def test_a_goal_that_is_never_reported_is_warned_of(service):
    put_items(service, *SHOP)
    put_slot(service, policy={"name": "fixed", "items": ["bait", "seller"]}, goal="Purchase")
    trade(service, 12)
    send(service, recommend(service)[0], event="purchase")
    assert "It has had these: purchase." in totals(service)["warnings"][0]
