import random
from collections import Counter

import pytest

from tests.calls import click_all, history, ok, put_items, put_slot, recommend_many, send, some_ids, teach

CONTROL = {"name": "control", "policy": {"name": "random"}}
LEARNER = {"name": "ennui", "policy": {"name": "auto"}}


def variants_of(service, viewers, slot="default"):
    asks = [{"slot": slot, "viewer": f"v{number}"} for number in range(viewers)]
    return [answer["variant"] for answer in ok(service.http.post("/recommend", json=asks))]


def experiment(service, **query):
    return ok(service.http.get("/slots/default/experiment", params=query))


def test_a_viewer_keeps_their_variant_on_every_worker_and_when_its_share_grows(instances):
    first, second = instances
    put_items(first, "a")
    for name in ("default", "box"):
        put_slot(first, name, variants=[CONTROL, LEARNER])
    before = variants_of(first, 400)
    assert variants_of(second, 400) == before
    assert 140 < sum(ours == theirs for ours, theirs in zip(before, variants_of(first, 400, "box"), strict=True)) < 260
    put_slot(first, variants=[CONTROL, LEARNER | {"weight": 3}])
    moves = {move for move in zip(before, variants_of(second, 400), strict=True) if move[0] != move[1]}
    assert moves == {("control", "ennui")}


def test_feedback_goes_to_the_variant_that_served_it_even_after_the_experiment(instances):
    first, second = instances
    put_items(first, "a")
    put_slot(first, variants=[CONTROL, LEARNER])
    answers = ok(first.http.post("/recommend", json=[{}] * 100))
    item, *others = [answer["items"][0] for answer in answers if answer["variant"] == "ennui"]
    click_all(second, others)
    assert [history(first, "a", variant=name)["reward"] for name in ("control", "ennui")] == [0, len(others)]
    put_slot(first, variants=[CONTROL, LEARNER | {"weight": 2}])
    send(second, item)
    old, new = experiment(first, number=1), experiment(first)
    assert [variant["reward"] for variant in old["variants"]] == [0, len(others) + 1]
    assert (sum(variant["impressions"] for variant in old["variants"]), bool(old["ended_at"])) == (100, True)
    assert (new["number"], [variant["impressions"] for variant in new["variants"]]) == (2, [0, 0])


def test_other_settings_do_not_restart_an_experiment(service):
    assert service.http.get("/slots/default/experiment").status_code == 404
    put_slot(service, variants=[CONTROL, LEARNER])
    put_slot(service, variants=[CONTROL, LEARNER], fields=["title"])
    assert len(ok(service.http.get("/slots/default/experiments"))["experiments"]) == 1


def test_the_winner_is_named_and_once_promoted_knows_what_every_variant_saw(service):
    put_items(service, *some_ids(8))
    put_slot(service, variants=[CONTROL, LEARNER])
    teach(service, "item-5", rounds=100)
    assert experiment(service)["winner"] == "ennui"
    learned = sum(history(service, "item-5", variant=name)["reward"] for name in ("control", "ennui"))
    settings = ok(service.http.post("/slots/default/promote", json={"variant": "ennui"}))["settings"]
    assert (settings["policy"], settings["variants"]) == ({"name": "auto"}, [])
    assert history(service, "item-5")["reward"] == learned
    assert [item["id"] for item in recommend_many(service, 20)].count("item-5") >= 18
    assert experiment(service)["winner"] == "ennui"


def test_of_two_variants_with_one_policy_the_promoted_one_is_kept(service):
    put_items(service, "a")
    put_slot(service, variants=[{"name": "idle", "weight": 0}, {"name": "busy"}])
    recommend_many(service, 7)
    ok(service.http.post("/slots/default/promote", json={"variant": "busy"}))
    assert history(service, "a")["impressions"] == 7


@pytest.mark.parametrize(
    ("short", "settings"),
    [
        ({"name": "fixed", "items": ["item-0", "item-1"]}, {}),
        ({"name": "fixed", "items": ["item-0", "item-1"]}, {"confirm_views": True}),
        ({"name": "ucb-threshold", "horizon": 10_000, "delta": 0.1}, {}),
    ],
    ids=["a short list", "with confirmed views", "a rule that fills one position"],
)
def test_the_variant_with_more_clicks_wins_though_a_short_answer_fills_only_the_best_places(service, short, settings):
    put_items(service, *some_ids(20))
    put_slot(service, variants=[{"name": "short", "policy": short}, LEARNER], **settings)
    draw, requests, clicks = random.Random(0), Counter(), Counter()
    for _ in range(8):
        clicked = []
        for answer in ok(service.http.post("/recommend", json=[{"count": 5}] * 1000)):
            own = [item for place, item in enumerate(answer["items"], 1) if draw.random() < 0.3 / place]
            requests[answer["variant"]] += 1
            clicks[answer["variant"]] += len(own)
            clicked += own
        click_all(service, clicked)
    report = experiment(service)
    assert (report["winner"], "ennui 5.0" in report["verdict"]) == ("ennui", True)
    rates = [clicks[name] / requests[name] for name in ("short", "ennui")]
    assert [(each["requests"], each["reward_per_request"]) for each in report["variants"]] == [
        (requests["short"], rates[0]),
        (requests["ennui"], rates[1]),
    ]
    assert report["variants"][1]["lift"] == pytest.approx(rates[1] / rates[0] - 1)


@pytest.mark.parametrize("viewers", [False, True])
def test_an_empty_answer_counts_as_a_request_of_the_variant_that_gave_it(service, viewers):
    put_items(service, "a")
    put_slot(service, variants=[{"name": "typo", "policy": {"name": "fixed", "items": ["A"]}}, LEARNER])
    asks = [{"viewer": f"v{number}" if viewers else None} for number in range(500)]
    answers = [ok(service.http.post("/recommend", json=ask)) for ask in asks]
    click_all(service, [item for answer in answers for item in answer["items"]][::3])
    report, empty = experiment(service), sum(not answer["items"] for answer in answers)
    assert [each["requests"] for each in report["variants"]] == [empty, 500 - empty]
    assert (report["winner"], report["sample_ratio_ok"], 200 < empty < 300) == ("ennui", True, True)
    events = ok(service.http.get("/slots/default/events"))["events"]
    assert Counter(event["variant"] for event in events if event["event"] == "empty") == {"typo": empty}


def test_a_request_that_has_to_wait_its_turn_keeps_its_variant(service):
    put_items(service, *some_ids(3))
    put_slot(
        service,
        variants=[{"name": "paper", "policy": {"name": "ucb-threshold", "horizon": 9999, "delta": 0.1}}, LEARNER],
    )
    answers = ok(service.http.post("/recommend", json=[{"count": 1 + number % 10} for number in range(1000)]))
    assert 420 < sum(answer["variant"] == "paper" for answer in answers) < 580


@pytest.mark.parametrize(
    "between",
    [
        lambda service: ok(service.http.post("/slots/box/promote", json={"variant": "ennui"})),
        lambda service: ok(service.http.delete("/slots/box")),
        lambda service: put_slot(service, "box", variants=[CONTROL, LEARNER | {"policy": {"name": "thompson"}}]),
    ],
    ids=["promoted", "deleted", "another policy"],
)
def test_a_new_experiment_draws_its_viewers_afresh(service, between):
    put_items(service, "a")
    put_slot(service, "box", variants=[CONTROL, LEARNER])
    before = variants_of(service, 1000, "box")
    between(service)
    put_slot(service, "box", variants=[CONTROL, LEARNER])
    assert 420 < sum(map(str.__eq__, before, variants_of(service, 1000, "box"))) < 580
