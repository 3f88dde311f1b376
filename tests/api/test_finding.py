"""Filtering, sorting and searching the catalogue."""

import pytest

from tests.calls import click_all, ok, put_items, recommend_many


def found(service, **query):
    """Through every page."""
    ids, page = [], {"next": "0"}
    while page["next"]:
        page = ok(service.http.get("/items", params={"limit": 2, "cursor": page["next"], **query}))
        ids += [item["id"] for item in page["items"]]
    return ids


@pytest.mark.parametrize(
    "words", ["miserables", "LES ", "hugo's", "Mise\u0301rables", "return hugo", "\u201cles\u201d"]
)
def test_search_forgives_accents_quotes_spaces_and_word_order(service, words):
    put_items(service, "other", {"id": "1", "data": {"title": "Hugo\u2019s Les Mis\u00e9rables to return"}})
    assert found(service, q=words) == ["1"]


def test_items_are_listed_by_state_tag_and_date(service):
    put_items(
        service,
        {"id": "live", "tags": ["t"], "published_at": "2020-01-02T00:00:00Z"},
        {"id": "taken-down", "hidden": True, "published_at": "2020-01-01T00:00:00Z"},
        {"id": "withheld", "withheld": "draft"},
        {"id": "scheduled", "starts_at": "2999-01-01T00:00:00Z"},
        {"id": "ended", "ends_at": "2001-01-01T00:00:00Z", "tags": ["t"]},
    )
    for state in ("live", "taken-down", "withheld", "scheduled", "ended"):
        assert found(service, state=state) == [state]
    assert found(service, sort="oldest", published_to="2021-01-01T00:00:00Z") == ["taken-down", "live"]
    assert ok(service.http.get("/items?tag=t&count=true&limit=1"))["matching"] == 2


def test_items_are_sorted_by_how_they_do_and_a_rate_over_few_views_comes_last(service):
    put_items(service, *"abcd")
    for item_id, views, clicks in [("a", 300, 30), ("b", 100, 20), ("c", 2, 2)]:
        click_all(service, recommend_many(service, views, candidates=[item_id])[:clicks])
    assert found(service, slot="default", sort="rate") == list("bacd")
    assert found(service, slot="default", sort="views", least_views=100) == list("ab")
