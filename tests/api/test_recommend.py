import pytest

from tests.calls import history, ok, put_items, put_slot, recommend, recommend_many, shown, some_ids, teach, totals

POLICIES = [
    {"name": "auto"},
    {"name": "random"},
    {"name": "thompson"},
    {"name": "epsilon-greedy"},
    {"name": "ucb-threshold", "horizon": 1000, "delta": 0.1},
    {"name": "ucb-threshold-exp3", "horizon": 1000},
    {"name": "fixed", "items": some_ids(60)},
]
SEVERAL_POSITIONS = [policy for policy in POLICIES if not policy["name"].startswith("ucb")]


def by_name(policy):
    return policy["name"]


def test_an_empty_catalogue_gives_no_items(service):
    response = service.http.post("/recommend")
    assert response.json() == {"slot": "default", "variant": None, "segment": None, "degraded": False, "items": []}
    assert response.headers["cache-control"] == "no-store"


def test_one_item_is_fresh_once_and_then_kept(service):
    put_items(service, "only")
    assert [item["decision"] for item in recommend_many(service, 3, count=5)] == ["fresh", "kept", "kept"]


def test_only_the_slots_fields_are_public(service):
    put_items(service, {"id": "a", "data": {"title": "A", "cost": 4, "price": 9}})
    assert recommend(service)[0]["data"] == {"title": "A"}
    put_slot(service, fields=["price"])
    assert recommend(service)[0]["data"] == {"price": 9}


def test_a_query_string_takes_the_same_fields(service):
    put_items(service, "a", "b", "c,d", tags=["x", "y"])
    put_items(service, "untagged")
    answer = ok(service.http.get("/recommend?count=9&tags=x&tags=y&exclude=a&exclude=c%2Cd&_=123"))
    assert [item["id"] for item in answer["items"]] == ["b"]
    assert ok(service.http.get("/recommend?candidates=&viewer="))["items"] == []


def test_a_list_with_an_unknown_slot_counts_nothing(service):
    put_items(service, "a")
    response = service.http.post("/recommend", json=[{}, {"slot": "nowhere"}])
    assert (response.status_code, totals(service)["impressions"]) == (404, 0)
    assert "nowhere" in response.json()["detail"]


def test_a_list_gets_its_answers_in_order(service):
    put_items(service, "a", "b")
    put_slot(service, "box")
    asks = [{"slot": "box", "candidates": ["a"]}, {"candidates": []}, {"exclude": ["a"]}]
    answers = ok(service.http.post("/recommend", json=asks))
    assert [(each["slot"], [item["id"] for item in each["items"]]) for each in answers] == [
        ("box", ["a"]),
        ("default", []),
        ("default", ["b"]),
    ]


@pytest.mark.parametrize("policy", SEVERAL_POSITIONS, ids=by_name)
def test_fifty_positions_hold_distinct_items(service, policy):
    put_items(service, *some_ids(60))
    put_slot(service, policy=policy)
    assert len(set(shown(service, count=50, viewer="ann"))) == 50
    assert len(set(shown(service, count=50, exclude=some_ids(20)))) == 40


@pytest.mark.parametrize("policy", POLICIES, ids=by_name)
def test_every_policy_keeps_to_the_filters(service, policy):
    ids = some_ids(60)
    put_items(service, *ids[:30], tags=["news"])
    put_items(service, *ids[30:], tags=["news", "sport"])
    put_slot(service, policy=policy)
    asks = [{}, {"tags": ["sport", "news"], "exclude": ids[31:]}, {"candidates": [ids[3], "unknown"]}] * 20
    answers = ok(service.http.post("/recommend", json=asks))
    assert {answer["items"][0]["id"] for answer in answers[1::3]} == {ids[30]}
    assert {answer["items"][0]["id"] for answer in answers[2::3]} == {ids[3]}
    assert shown(service, tags=["weather"]) == []
    assert totals(service)["impressions"] == 60


def test_fixed_shows_its_list_in_order(service):
    put_items(service, "a", "b", "c", "d")
    (warning,) = put_slot(service, policy={"name": "fixed", "items": ["c", "gone", "a", "b"]})["warnings"]
    assert warning.endswith("not in the catalogue: gone.")
    assert shown(service, count=9) == ["c", "a", "b"]
    assert shown(service, count=9, candidates=["b", "c", "d"]) == ["c", "b"]


def test_a_slots_tags_narrow_it_and_only_tags_keep_items_to_their_slot(service):
    put_items(service, "public")
    put_items(service, "trial", tags=["only:trial"])
    put_slot(service, "trial", tags=["only:trial"])
    assert shown(service, count=9) == ["public"]
    assert shown(service, tags=["only:trial"]) == shown(service, candidates=["trial"]) == []
    assert shown(service, slot="trial", count=9) == ["trial"]


def test_what_one_instance_learns_the_other_serves(instances):
    first, second = instances
    put_items(first, *some_ids(8))
    teach(first, "item-3")
    history(second, "item-3")
    assert [item["id"] for item in recommend_many(second, 20)].count("item-3") >= 18


def test_being_filtered_out_does_not_count_against_an_item(service):
    put_items(service, *some_ids(4))
    teach(service, "item-1")
    before = history(service, "item-1")
    for _ in range(3):
        recommend_many(service, 1000, exclude=["item-1"])
    assert history(service, "item-1")["impressions"] == before["impressions"]
    assert shown(service) == ["item-1"]


def test_segments_learn_apart_and_an_undeclared_one_joins_the_common_pool(service):
    put_items(service, *some_ids(4))
    put_slot(service, segments=["de", "fr"])
    assert teach(service, "item-0", segment="de").most_common(1)[0][0] == "item-0"
    assert teach(service, "item-2", segment="fr").most_common(1)[0][0] == "item-2"
    assert history(service, "item-0", segment="fr")["feedback"] == 0
    answers = ok(service.http.post("/recommend", json=[{"segment": "de"}, {"segment": "xx"}]))
    assert [answer["segment"] for answer in answers] == ["de", None]
    assert history(service, answers[1]["items"][0]["id"])["impressions"] == 1
    assert len(ok(service.http.get("/slots/default/overview"))["learners"]) == 3
