"""Calls that many tests make, each checked for success."""

from collections import Counter
from urllib.parse import quote


def ok(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def put_items(service, *items, **fields):
    """Items are given by id, or in full."""
    full = [{"id": item, "data": {"title": item}, **fields} if isinstance(item, str) else item for item in items]
    return ok(service.http.put("/items", json=full))


def put_slot(service, name="default", **settings):
    return ok(service.http.put(f"/slots/{name}", json=settings))


def recommend(service, **ask):
    answer = ok(service.http.post("/recommend", json=ask))
    assert not answer["degraded"]
    return answer["items"]


def recommend_many(service, times, **ask):
    """The items of every answer, in one list."""
    return [item for answer in ok(service.http.post("/recommend", json=[ask] * times)) for item in answer["items"]]


def shown(service, **ask):
    return [item["id"] for item in recommend(service, **ask)]


def send(service, item, **fields):
    return ok(service.http.post("/feedback", json={"impression": item["impression"], **fields}))["status"]


def report(service, **feedback):
    return ok(service.http.post("/feedback", json=feedback))["status"]


def click_all(service, items):
    receipts = ok(service.http.post("/feedback", json=[{"impression": item["impression"]} for item in items]))
    return Counter(receipt["status"] for receipt in receipts)


def totals(service, name="default"):
    return ok(service.http.get(f"/slots/{name}"))


def history(service, item_id, name="default", **query):
    return ok(service.http.get(f"/slots/{name}/items/{quote(item_id, safe='')}", params=query))


def teach(service, favourite, rounds=40, **ask):
    """Plays an audience that clicks one item half the time, and no other. Returns the last round's ids."""
    for _ in range(rounds):
        items = recommend_many(service, 40, **ask)
        click_all(service, [item for item in items if item["id"] == favourite][::2])
    return Counter(item["id"] for item in items)


def some_ids(count):
    return [f"item-{number}" for number in range(count)]
