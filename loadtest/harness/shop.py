"""A synthetic catalogue and audience for the speed and memory benchmarks."""

import random
from collections.abc import Iterator
from typing import Any

from loadtest.harness.processes import Service

RARE_TAG = "rare"
_ITEMS_PER_CALL = 5000
_TOPICS_AN_ITEM = 3


def item_id(number: int) -> str:
    return f"story-{number:07}"


def items(numbers: range, topics: int = 0) -> Iterator[dict[str, Any]]:
    """A title states the item's click rate for the audience. No policy reads it. One in 1,000 has the rare tag.

    With `topics`, each item has three more tags from among so many.
    """
    rng = random.Random(numbers.start)
    for number in numbers:
        rate = min(0.0125 * rng.lognormvariate(0, 0.7), 0.9)
        on = [f"topic-{topic}" for topic in rng.sample(range(topics), _TOPICS_AN_ITEM)] if topics else []
        yield {
            "id": item_id(number),
            "tags": [f"section-{number % 5}", *([RARE_TAG] if number % 1000 == 0 else []), *on],
            "data": {
                "title": f"rate {rate:.5f} and enough words after it to make up a headline of the usual length",
                "url": f"https://news.example/2027/stories/{number}",
                "image": f"https://news.example/images/{number}.jpg",
            },
        }


def stock(service: Service, numbers: range, topics: int = 0) -> None:
    for start in range(0, len(numbers), _ITEMS_PER_CALL):
        batch = list(items(numbers[start : start + _ITEMS_PER_CALL], topics))
        service.http.put("/items", json=batch).raise_for_status()


def serve(service: Service, asks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    answers = service.http.post("/recommend", json=asks).raise_for_status().json()
    return [item for answer in answers for item in answer["items"]]


def rate_of(item: dict[str, Any]) -> float:
    return float(item["data"]["title"].split()[1])


def click_some(service: Service, served: list[dict[str, Any]]) -> None:
    clicked = [item for item in served if random.random() < rate_of(item)]
    service.http.post("/feedback", json=[{"impression": item["impression"]} for item in clicked]).raise_for_status()
