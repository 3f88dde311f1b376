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


def test_the_winner_is_named_and_promoting_it_keeps_what_it_learned(service):
    put_items(service, *some_ids(8))
    put_slot(service, variants=[CONTROL, LEARNER])
    teach(service, "item-5", rounds=100)
    assert experiment(service)["winner"] == "ennui"
    learned = history(service, "item-5", variant="ennui")["reward"]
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
