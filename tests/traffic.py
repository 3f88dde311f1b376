"""Items and readers for the tests of what reports on them."""

import random
import time

from tests.calls import click_all, ok, put_items, totals


def add_stories(service, count):
    put_items(service, *({"id": f"s{number}", "data": {"title": f"Story {number}"}} for number in range(count)))


def add_topics(service, topics, each):
    """An item's id is its topic, a slash and a number."""
    for number in range(each):
        put_items(service, *({"id": f"{topic}/{number}", "tags": [topic]} for topic in topics))


def topic_of(item_id):
    return item_id.rpartition("/")[0]


def play(service, rounds, make_ask, chance):
    """Each round, 100 requests from `make_ask(draw)`, whose items are clicked by `chance(ask, id)`."""
    draw = random.Random(0)
    for _ in range(rounds):
        asks = [make_ask(draw) for _ in range(100)]
        answers = ok(service.http.post("/recommend", json=asks))
        served = [(ask, item) for ask, answer in zip(asks, answers, strict=True) for item in answer["items"]]
        click_all(service, [item for ask, item in served if draw.random() < chance(ask, item["id"])])


def read_by_device(service, favourites, named=3, **fields):
    """Each device clicks its favourite topic five times as often as the rest, until so many are reported to."""
    deadline = time.monotonic() + 60  # values are named in the background
    while len({value for _, value in suited(service)}) < named:
        assert time.monotonic() < deadline
        play(
            service,
            20,
            lambda draw: {"context": {"device": draw.choice(list(favourites))}, "count": 3, **fields},
            lambda ask, item: 0.4 if topic_of(item) == favourites[ask["context"]["device"]] else 0.08,
        )


def suited(service):
    """The tags and context values that the default slot reports as going well together."""
    learners = ok(service.http.get("/slots/default/overview"))["learners"]
    effects = [effect for learner in learners for effect in learner["learned"]["effects"]]
    return {(each["tag"], each["value"]) for each in effects if each["cause"] == "context" and each["factor"] > 1}


def read(service, rounds=1, chance=lambda item: 0.2, slot="default", count=1, viewers=200):
    """Each round, 100 requests whose items are clicked by `chance(id)`."""
    play(
        service,
        rounds,
        lambda draw: {"slot": slot, "count": count, "viewer": f"v{draw.randrange(viewers)}"},
        lambda _, item: chance(item),
    )


def settings_of(service, slot="default"):
    return totals(service, slot)["settings"]
