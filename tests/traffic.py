"""Items and readers for the tests of what reports on them."""

import random

from tests.calls import click_all, ok, put_items, totals


def add_stories(service, count):
    put_items(service, *({"id": f"s{number}", "data": {"title": f"Story {number}"}} for number in range(count)))


def read(service, rounds=1, chance=lambda item: 0.2, slot="default", count=1, viewers=200):
    """Each round, 100 requests whose items are clicked by `chance(id)`."""
    draw = random.Random(0)
    for _ in range(rounds):
        asks = [{"slot": slot, "count": count, "viewer": f"v{draw.randrange(viewers)}"} for _ in range(100)]
        served = [item for answer in ok(service.http.post("/recommend", json=asks)) for item in answer["items"]]
        click_all(service, [item for item in served if draw.random() < chance(item["id"])])


def settings_of(service, slot="default"):
    return totals(service, slot)["settings"]
