"""The fault run is only as good as its power to notice."""

import time

import pytest

from loadtest.faults.audit import Audit, Click
from loadtest.faults.shelf import Shelf
from tests.calls import put_items, recommend_many, send


@pytest.mark.parametrize(
    ("stored", "acknowledged", "impressions", "complaint"),
    [
        ([0, 1], [0, 1], 3, None),
        ([0], [0, 1], 3, "clicks and their sum"),
        ([0, 1], [0], 3, "clicks and their sum"),
        ([0, 1], [0, 2], 3, "sent again"),
        ([0, 1], [0, 1], 2, "impressions"),
        ([0, 1], [0, 1], 4, "impressions"),
    ],
)
def test_the_audit_notices_any_difference(service, stored, acknowledged, impressions, complaint):
    put_items(service, "only")
    items, audit = recommend_many(service, 3), Audit()
    for place in stored:
        send(service, items[place], reward=1)
    audit.acknowledged = [Click(items[place]["impression"], "only", 1) for place in acknowledged]
    audit.count("impressions", impressions)
    audit.check_counts(service.http, "default")
    assert complaint in audit.wrong[0] if complaint else not audit.wrong


@pytest.mark.parametrize(("cents", "is_noticed"), [(1999, False), (1998, True), (0, True)])
def test_the_audit_notices_a_purchase_that_is_a_cent_out(service, cents, is_noticed):
    put_items(service, "only")
    (item,), audit = recommend_many(service, 1), Audit()
    send(service, item, **(order := {"event": "purchase", "id": "1", "value": 19.99}))
    audit.acknowledged = [Click(item["impression"], "only", 1, [order], cents)]
    audit.count("impressions")
    audit.check_counts(service.http, "default")
    assert any("purchases" in complaint for complaint in audit.wrong) == is_noticed


def test_a_takedown_a_schedule_or_a_filter_that_is_not_honoured_is_noticed(service):
    shelf = Shelf(service.http, slack_seconds=0)
    shelf.edit(service.http, turn_in_seconds=0)

    def breaches(name, **ask):
        return list(shelf.breaches({"count": 1, **ask}, [shelf.id(name)], time.time(), time.time()))

    assert not breaches("0") + breaches("starting")
    assert all(breaches(name) for name in ("taken-down", "embargoed", "ending"))
    assert all(breaches("0", **ask) for ask in ({"tags": ["blue"]}, {"exclude": [shelf.id("0")]}, {"candidates": []}))
