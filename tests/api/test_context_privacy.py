"""What is kept of contexts and tastes, and what the public can learn."""

import base64
import gc
import time
import tracemalloc
from itertools import count

import numpy as np
import pytest

from ennui.evidence.events import IMPRESSION
from ennui.serving.context_names import context_names
from ennui.serving.context_watch import is_word_like
from ennui.store.keys import SlotKeys
from loadtest.harness.processes import wait_until
from tests.api.test_contexts import log_of, stock_topics
from tests.calls import click_all, ok, put_items, put_slot, recommend, recommend_many
from tests.store.threaded import Threaded


@pytest.fixture
def threaded(redis_server, tmp_path):
    with Threaded(redis_server.url, tmp_path) as service:
        stock_topics(service)
        yield service


def ask_all(service, asks):
    answers = ok(service.http.post("/recommend", json=asks))
    click_all(service, [answer["items"][0] for answer in answers[::10]])


def names_of(service, slot="default"):
    return set(service.run(context_names(service.worker.cache.slots[slot])).values())


@pytest.mark.parametrize("text", ["phone", "news.google.com", "pt-BR", "iOS 17", "18-24", "São Paulo", "हिन्दी"])
def test_words_may_be_named(text):
    assert is_word_like(text)


@pytest.mark.parametrize(
    "text", ["ann@example.com", "555 0100", "10.0.0.1", "::1", "example.com/ann", "user-48213", "a" * 33, "a\nb"]
)
def test_what_may_identify_someone_is_not(text):
    assert not is_word_like(text)


def test_only_common_impersonal_values_are_named_and_they_go_with_the_slot(threaded, redis_server):
    put_slot(threaded, "box")

    def ask(number):
        context = {"device": "phone", "mail": "ann@example.com", "rare": "other" if number % 250 else "seldom"}
        if number % 5 == 0:
            return {"slot": "box", "viewer": "ann", "context": context | {"name": "Ann Lee"}}
        return {"slot": "box", "viewer": f"v{number}", "context": context}

    def is_named():
        ask_all(threaded, [ask(number) for number in range(1, 1001)])
        return names_of(threaded, "box")

    wait_until(is_named, 30)
    for _ in range(3):
        time.sleep(0.3)
        is_named()
    assert names_of(threaded, "box") == {("device", "phone"), ("rare", "other")}
    key = SlotKeys(threaded.worker.cache.slots["box"].number).context_names
    assert redis_server.client.hlen(key) == 2
    ok(threaded.http.delete("/slots/box"))
    assert not redis_server.client.exists(key)


def test_personal_values_reach_neither_redis_nor_the_log(redis_server, start_service):
    service = start_service(ENNUI_REDIS_URL=redis_server.url, ENNUI_LOG_LEVEL="debug")
    stock_topics(service)
    context = {"device": "handset", "mail": "secret@example.com", "account": "secret-4821377"}

    def is_named():
        ask_all(service, [{"context": context | {"visit": f"secret-{next(visits)}"}} for _ in range(300)])
        return redis_server.client.exists(SlotKeys(1).context_names)

    visits = count()
    wait_until(is_named, 30)
    ok(service.http.get("/recommend?context.mail=secret@example.com"))
    assert service.http.post("/recommend", json={"context": {"mail": ["secret@example.com"]}}).status_code == 422
    service.stop()
    redis_server.stop()
    written = b"".join(path.read_bytes() for path in redis_server.log.parent.rglob("*") if path.is_file())
    assert (b"handset" in written, b"secret" in written, b"secret" in service.log.read_bytes()) == (True, False, False)


def test_memory_stays_bounded_under_a_flood_of_keys_and_values(threaded, redis_server):
    unique = count()

    def flood(calls):
        for _ in range(calls):
            contexts = [{f"key-{next(unique)}": f"value-{next(unique)}" for _ in range(16)} for _ in range(250)]
            ask_all(threaded, [{"context": context} for context in contexts])
        time.sleep(0.5)  # for a snapshot under way
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = flood(4)
        grown = flood(25) - before
    finally:
        tracemalloc.stop()
    assert grown < 3_000_000  # the text of these 100,000 pairs would take 12 MB
    assert not redis_server.client.exists(SlotKeys(1).context_names)


def test_erasing_a_viewer_erases_their_tastes(service, shared_redis):
    stock_topics(service)
    ids = [f"{topic}-{number}" for topic in ("sport", "arts") for number in range(8)]
    click_all(
        service, [item for item in recommend(service, viewer="fan", count=16, candidates=ids) if "sport" in item["id"]]
    )

    def signals(viewer):
        recommend(service, viewer=viewer, candidates=["sport-9"])
        log = log_of(shared_redis)
        return log["signals"][log["kind"] == IMPRESSION][-1]

    assert signals("fan") != signals("stranger") == 0
    ok(service.http.post("/viewers/erase", json={"viewer": "fan"}))
    assert signals("fan") == 0


def test_answers_and_tokens_tell_nothing_of_tags_or_counts(service, shared_redis):
    past = {"impressions": 987_654, "clicks": 43_210}
    put_items(service, "page", "alike", tags=["confidential"], past=past)
    put_items(service, "unlike", "other", tags=["classified"], past=past)
    for item_id, has_signals in (("alike", True), ("unlike", False)):
        items = recommend_many(service, 200, about="page", candidates=[item_id])
        log = log_of(shared_redis)
        assert bool(log["signals"][log["kind"] == IMPRESSION][-1]) == has_signals
        assert items[-1] | {"impression": ""} == {
            "id": item_id, "data": {"title": item_id}, "decision": "kept", "impression": "",
        }  # fmt: skip
        payloads = np.array(
            [list(base64.urlsafe_b64decode(item["impression"][:-24] + "==")) for item in items], np.uint8
        )
        assert payloads.shape[1] == 66
        share_of_ones = np.unpackbits(payloads[:, 63:], axis=1).mean(0)
        assert (abs(share_of_ones - 0.5) < 0.2).all()
