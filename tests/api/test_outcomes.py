"""Named events: counted once, corrected, refunded, and found by token or by viewer."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ennui import limits
from tests.calls import history, ok, put_items, put_slot, recommend, recommend_many, report, send, totals


@pytest.fixture
def item(service):
    put_items(service, "a")
    return recommend(service, viewer="ann")[0]


@pytest.fixture
def public(service):
    with httpx.Client(base_url=service.url) as client:
        yield client


def purchases(service, slot="default"):
    found = totals(service, slot)["events"].get("purchase", {"count": 0, "value": 0})
    return found["count"], found["value"]


def buy(service, value, order="order-1", **target):
    return report(service, event="purchase", value=value, id=order, **target)


def test_an_impression_takes_several_events_and_each_name_once(instances, item):
    first, second = instances
    assert [send(first, item), send(second, item, event="cart"), send(first, item, event="purchase", value=80)] == [
        "recorded"
    ] * 3
    assert [send(first, item, event="cart"), send(second, item, event="purchase", value=90)] == ["duplicate"] * 2
    expected = {"cart": {"count": 1, "value": 1}, "purchase": {"count": 1, "value": 80}}
    assert totals(first)["events"] == history(second, "a")["events"] == expected
    assert (totals(first)["feedback"], totals(first)["reward"]) == (1, 1)


def test_an_event_implies_the_click_and_its_view_and_the_click_is_still_recorded_once(service):
    put_items(service, "a")
    put_slot(service, confirm_views=True)
    (item,) = recommend(service)
    assert send(service, item, event="signup") == "recorded"
    assert [send(service, item), send(service, item)] == ["recorded", "duplicate"]
    for counts in (totals(service), history(service, "a")):
        assert (counts["views"], counts["feedback"], counts["reward"]) == (1, 1, 1)


def test_no_click_is_implied_where_none_could_be_reported(service):
    put_items(service, "a")
    put_slot(service, reward_range=[2, 5])
    assert send(service, recommend(service)[0], event="purchase", value=80) == "recorded"
    assert (purchases(service), totals(service)["feedback"]) == ((1, 80), 0)


def test_an_id_is_corrected_by_a_new_value_and_a_delayed_retry_undoes_nothing(service, item):
    token = {"impression": item["impression"]}
    assert [buy(service, 80, **token), buy(service, 19.99, "order-2", **token), buy(service, 60, **token)] == [
        "recorded"
    ] * 3
    assert [buy(service, 80, **token), buy(service, 60)] == ["duplicate"] * 2
    assert purchases(service) == (2, 79.99)
    assert [buy(service, 0), buy(service, 0), buy(service, 70, **token)] == ["recorded", "duplicate", "duplicate"]
    assert purchases(service) == (1, 19.99)
    assert history(service, "a")["events"] == totals(service)["events"]


def test_a_refund_that_overtakes_its_purchase_is_final(service, item):
    assert [buy(service, value, impression=item["impression"]) for value in (0, 80)] == ["recorded", "duplicate"]
    assert purchases(service) == (0, 0)


def test_an_id_can_be_put_right_after_the_wait_when_a_new_one_is_late(service):
    put_items(service, "a")
    put_slot(service, wait=1)
    (item,) = recommend(service, viewer="ann")
    assert buy(service, 80, impression=item["impression"]) == "recorded"
    time.sleep(1.1)
    assert buy(service, 50, "order-2", impression=item["impression"]) == "late"
    assert buy(service, 50, "order-3", viewer="ann", item="a") == "unmatched"
    assert buy(service, 60, viewer="ann", item="a") == "recorded"
    assert buy(service, 50, "order-2", impression=recommend(service)[0]["impression"]) == "recorded"
    assert purchases(service) == (2, 110)


def test_concurrent_copies_of_an_order_for_different_slots_count_once(instances):
    put_items(instances[0], "a")
    put_slot(instances[0], "box")
    tokens = [recommend(instances[0], slot=slot)[0]["impression"] for slot in ("default", "box", "box")]
    with ThreadPoolExecutor(20) as threads:
        statuses = threads.map(lambda copy: buy(instances[copy % 2], 80, impression=tokens[copy % 3]), range(60))
    assert Counter(statuses) == {"recorded": 1, "duplicate": 59}
    assert sorted(purchases(instances[0], slot) for slot in ("default", "box")) == [(0, 0), (1, 80)]


def test_with_no_token_it_goes_to_the_latest_click_in_any_slot_and_stays_there(instances, item):
    first, second = instances
    put_slot(first, "box")
    (boxed,) = recommend(first, slot="box", viewer="ann")
    assert buy(second, 80, viewer="ann", item="a") == "unmatched"
    send(first, boxed)
    assert buy(second, 80, viewer="ann", item="a") == "recorded"
    send(first, item)
    send(first, boxed)  # a retry is no new click
    assert [buy(first, 80, viewer="ann", item="a"), buy(first, 5, "order-2", viewer="ann", item="a")] == [
        "duplicate",
        "recorded",
    ]
    assert (purchases(first, "box"), purchases(first)) == ((1, 80), (1, 5))
    assert [
        buy(first, 5, "order-3", **who) for who in ({"viewer": "bob", "item": "a"}, {"viewer": "ann", "item": "b"}, {})
    ] == ["unmatched"] * 3


def test_a_list_may_hold_the_click_and_its_purchase(service, item):
    order = {"viewer": "ann", "item": "a", "event": "purchase", "id": 17}
    sent = [{"impression": item["impression"]}, order | {"value": 80}, order | {"value": 60}, order | {"value": -1}]
    assert [each["status"] for each in ok(service.http.post("/feedback", json=sent))] == ["recorded"] * 3 + ["invalid"]
    assert purchases(service) == (1, 60)


def test_an_erased_viewers_clicks_are_not_found_but_their_order_can_be_refunded(service, item, shared_redis):
    send(service, item)
    buy(service, 80, viewer="ann", item="a")
    ok(service.http.post("/viewers/erase", json={"viewer": "ann"}))
    send(service, item)
    assert buy(service, 5, "order-2", viewer="ann", item="a") == "unmatched"
    assert buy(service, 0, viewer="ann", item="a") == "recorded"
    assert shared_redis.client.keys("ennui:{viewers*") == []


def test_an_order_for_a_deleted_item_counts_and_one_of_a_deleted_slot_can_be_sent_anew(service, item):
    put_slot(service, "trial")
    assert buy(service, 80, impression=recommend(service, slot="trial")[0]["impression"]) == "recorded"
    ok(service.http.delete("/slots/trial"))
    assert buy(service, 0) == "late"
    send(service, item)
    ok(service.http.delete("/items/a"))
    assert (buy(service, 80, viewer="ann", item="a"), purchases(service)) == ("recorded", (1, 80))


@pytest.mark.parametrize("fields", [{"value": 5}, {"id": "1"}, {"impression": None, "viewer": "ann", "item": "a"}])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_a_value_an_id_or_a_viewer_needs_a_key_and_the_whole_call_is_refused(service, public, item, fields, headers):
    click = {"impression": item["impression"]}
    assert (
        public.post("/feedback", json=[click, click | {"event": "purchase"} | fields], headers=headers).status_code
        == 401
    )
    assert totals(service)["feedback"] == 0


def test_a_keyed_call_counts_even_if_its_user_agent_reads_like_a_crawlers(service, public, item):
    event, crawler = {"impression": item["impression"], "event": "signup"}, {"User-Agent": "Googlebot/2.1"}
    assert public.post("/feedback", json=event, headers=crawler).json() == {"status": "ignored"}
    assert service.http.post("/feedback", json=event, headers=crawler).json() == {"status": "recorded"}


def test_strangers_names_are_bounded_and_crowd_out_neither_the_sites_nor_the_goal(service, public, item):
    def statuses(client, prefix):
        sent = [{"impression": item["impression"], "event": f"{prefix} {{{number}}}"} for number in range(60)]
        return Counter(receipt["status"] for receipt in client.post("/feedback", json=sent).json())

    assert statuses(public, "junk")["recorded"] == limits.PUBLIC_EVENT_NAMES
    assert statuses(service.http, "own")["recorded"] == limits.KEYED_EVENT_NAMES
    (other,) = recommend(service)
    refused = service.http.post("/feedback", json={"impression": other["impression"], "event": "purchase"})
    assert (refused.status_code, "16 names" in refused.text, totals(service)["feedback"]) == (422, True, 1)
    put_slot(service, goal="purchase")
    assert send(service, other, event="purchase") == "recorded"


def test_an_ids_values_are_bounded_and_it_can_still_be_refunded(service, item):
    order = {"impression": item["impression"], "event": "purchase", "id": "1"}
    receipts = ok(service.http.post("/feedback", json=[order | {"value": value} for value in range(40, -1, -1)]))
    assert Counter(receipt["status"] for receipt in receipts) == {"recorded": limits.VALUES_PER_ID + 1, "invalid": 8}
    assert purchases(service) == (0, 0)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"value": 5}, "needs a named event"),
        ({"event": "purchase", "reward": 5}, "has a `value`"),
        ({"event": "purchase", "value": -5}, "value"),
        ({"event": "purchase", "value": "5"}, "value"),
        ({"event": "impression"}, "Ennui's own"),
        ({"event": "x" * 65}, "at most 64"),
        ({"event": "purchase", "id": "x" * 257}, "at most 256"),
        ({"event": "purchase", "impression": None, "viewer": "ann"}, "both `viewer` and `item`"),
    ],
)
def test_a_bad_event_is_told_why(service, item, fields, cause):
    response = service.http.post("/feedback", json={"impression": item["impression"]} | fields)
    assert (response.status_code, cause in response.json()["detail"]) == (422, True)


def test_the_first_explicit_reward_takes_the_place_of_a_bare_click(service):
    put_items(service, "a")
    put_slot(service, reward_range=[0, 1000])
    clicked, rated = recommend_many(service, 2)
    sent = [{}, {"reward": 0}, {"reward": 80}, {"reward": 90}, {}]
    assert [send(service, clicked, **each) for each in sent] == [
        "recorded",
        "duplicate",
        "recorded",
        "duplicate",
        "duplicate",
    ]
    assert [send(service, rated, reward=value) for value in (1, 50)] == ["recorded", "duplicate"]
    (day,) = ok(service.http.get("/slots/default/days"))["days"]
    assert [(each["feedback"], each["reward"]) for each in (totals(service), history(service, "a"))] == [(2, 81)] * 2
    assert day["reward"] == sum(bucket["reward"] for bucket in history(service, "a")["buckets"]) == 81


def test_exported_events_join_to_each_other_and_to_orders_and_add_up(service):
    put_items(service, "a", "b")
    (first, second), _ = recommend(service, count=2), recommend(service, count=2)
    order = "заказ-17/" + "line " * 40
    for value in (80, 60):
        buy(service, value, order, impression=second["impression"])
    send(service, first)
    send(service, first, reward=0.25)
    events, page = [], {"more": True, "next": 0}
    while page["more"]:
        page = ok(service.http.get("/slots/default/events", params={"limit": 1, "cursor": page["next"]}))
        events += page["events"]
    served = {event["impression_id"]: event for event in events if event["event"] == "impression"}
    assert sorted(Counter(event["request_id"] for event in served.values()).values()) == [2, 2]
    bought = [event for event in events if event["event"] == "purchase"]
    assert [(each["event_id"], each["count"], each["value"]) for each in bought] == [
        (order, 1, 80),
        (order, -1, -80),
        (order, 1, 60),
    ]
    assert {served[event["impression_id"]]["id"] for event in bought} == {second["id"]}
    assert sum(event["reward"] or 0 for event in events) == totals(service)["reward"] == 1.25


def test_a_refund_that_overtakes_its_order_is_final(service, item):
    assert [buy(service, 0), buy(service, 0)] == ["unmatched"] * 2
    assert buy(service, 80, impression=item["impression"]) == "duplicate"
    assert buy(service, 0, impression=item["impression"]) == "recorded"
    assert buy(service, 80, impression=item["impression"]) == "duplicate"
    assert purchases(service) == (0, 0)


def test_a_purchase_finds_the_click_that_an_earlier_event_of_its_list_implies(service, item):
    cart = {"impression": item["impression"], "event": "cart", "id": "c"}
    ok(service.http.post("/feedback", json=[cart, {"viewer": "ann", "item": "a", "event": "purchase", "value": 5}]))
    assert purchases(service) == (1, 5)


def test_a_control_whose_orders_are_all_refunded_has_no_lift_to_state(service):
    put_items(service, "a")
    put_slot(service, goal="purchase", variants=[{"name": "control"}, {"name": "other"}])
    tokens = {
        each["variant"]: each["items"][0]["impression"] for each in ok(service.http.post("/recommend", json=[{}] * 60))
    }
    buy(service, 3.3, impression=tokens["other"])
    for values in ((19.99, 5.1, 0.7), (0, 0, 0)):
        for order, value in enumerate(values):
            buy(service, value, order, impression=tokens["control"])
    control, other = ok(service.http.get("/slots/default/experiment"))["variants"]
    assert (control["reward_per_request"], other["lift"]) == (0, None)
