"""An item's `published_at`, `past` and `price`."""

import pytest

from tests.calls import history, ok, put_items, put_slot, recommend

HINTS = {"published_at": "2999-01-31T18:00:00Z", "past": {"impressions": 1200, "clicks": 31}, "price": 0}


def hints(service):
    return {name: value for name, value in ok(service.http.get("/items/a")).items() if name in HINTS}


def test_put_replaces_hints_and_keeps_the_source_and_a_takedown(service):
    put_items(service, "a", source="shop [en]", hidden=True, **HINTS)
    assert hints(service) == HINTS
    assert put_items(service, "a", **HINTS)["unchanged"] == 1
    put_items(service, "a")
    (item,) = ok(service.http.get("/items", params={"source": "shop [en]"}))["items"]
    assert (hints(service), item["hidden"]) == ({}, True)


def test_patch_changes_only_the_hints_that_it_names(service):
    put_items(service, "a", **HINTS)
    ok(service.http.patch("/items/a", json={"past": {"clicks": 40}, "published_at": None}))
    assert hints(service) == {"past": {"impressions": 1200, "clicks": 40}, "price": 0}


def test_hints_hide_nothing_count_for_nothing_and_are_private(service):
    put_items(service, "a", **HINTS)
    put_slot(service, fields=["title", *HINTS])
    assert [item["data"] for item in recommend(service)] == [{"title": "a"}]
    assert (history(service, "a")["impressions"], history(service, "a")["reward"]) == (1, 0)


@pytest.mark.parametrize(
    "wrong",
    [
        {"price": -1},
        {"price": "NaN"},
        {"price": "1,50"},
        {"past": {"impressions": 3, "clicks": 4}},
        {"past": {"clicks": 4}},
        {"past": {"impressions": 2**70, "clicks": 4}},
        {"published_at": "2027-01-31T18:00:00"},
    ],
    ids=str,
)
def test_a_wrong_hint_is_refused_by_name(service, wrong):
    refusal = service.http.put("/items", json=[{"id": "a", **wrong}])
    assert (refusal.status_code, next(iter(wrong)) in refusal.json()["detail"]) == (422, True)
