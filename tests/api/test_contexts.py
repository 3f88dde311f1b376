"""A request's `context` and `about`, from the wire to the log and back through feedback."""

from collections import Counter

import numpy as np
import pytest

from ennui import limits
from ennui.evidence.contexts import KEY_SHIFT
from ennui.evidence.events import CONTEXT, DESCRIBE, EVENT, IMPRESSION, IN_CONTEXT, REWARD, VIEW
from ennui.store.keys import SlotKeys
from ennui.store.scripts import EVENTS_PER_READ
from tests.calls import click_all, ok, put_items, put_slot, recommend, recommend_many, send, shown, some_ids, totals


def log_of(redis, slot=1):
    entries = redis.client.xrange(SlotKeys(slot).log)
    return np.frombuffer(b"".join(fields[b""] for _, fields in entries), EVENT)


def hashes_of(events):
    rows = events[events["kind"] == CONTEXT][["step", "viewer", "reward"]].tolist()
    packed = [(step & 0xFFFFFFFF, step >> 32 & 0xFFFFFFFF, viewer, int(reward)) for step, viewer, reward in rows]
    return [tuple(filter(None, values)) for values in packed]


def stock_topics(service, each=10):
    for topic in ("sport", "arts", "money"):
        put_items(service, *(f"{topic}-{number}" for number in range(each)), tags=[topic])


def test_a_context_means_the_same_in_every_form(instances, shared_redis):
    first, second = instances
    put_items(first, "a")
    recommend(first, context={"device": "phone", "member": "true", "age": "3"})
    recommend(second, context={"age": 3, "member": True, "device": "phone", "gone": "", "unset": None})
    ok(first.http.get("/recommend?context.device=phone&context.member=true&context.age=3&context.gone=&context=x"))
    recommend_many(first, 1, context={"device": "phone", "member": "true", "age": "3"})
    recommend(first, context={"device": "desktop", "member": "true", "age": "3"})
    recommend(first, context={"gone": ""})
    *phones, desktop = hashes_of(log_of(shared_redis))
    assert (len(phones), len(set(phones)), len(desktop), len(set(desktop) - set(phones[0]))) == (4, 1, 3, 1)
    assert [value >> KEY_SHIFT for value in desktop] == [value >> KEY_SHIFT for value in phones[0]]


@pytest.mark.parametrize(
    ("context", "cause"),
    [
        ({f"key-{number}": "private" for number in range(17)}, "at most 16"),
        ({"k" * (limits.CONTEXT_KEY_LENGTH + 1): "private"}, "at most 64"),
        ({"page": "private" * limits.CONTEXT_VALUE_LENGTH}, "context.page: String should have at most 2048"),
        ({"page": ["private"]}, "context.page: Input should be a valid string"),
        ("private", "context: Input should be"),
    ],
)
def test_a_bad_context_is_refused_without_being_quoted(service, context, cause):
    reply = service.http.post("/recommend", json={"context": context})
    assert (reply.status_code, cause in reply.text, "private" in reply.text) == (422, True, False), reply.text


def test_the_pages_own_item_is_never_offered(service):
    put_items(service, "a", "b", "c")
    assert sorted(shown(service, count=3, about="b")) == ["a", "c"]
    assert len(shown(service, count=3, about="unknown")) == len(shown(service, count=3, about="")) == 3
    for policy in ({"name": "auto"}, {"name": "fixed", "items": ["b", "a", "c"]}, {"name": "thompson"}):
        put_slot(service, pinned={1: "b"}, policy=policy)
        assert sorted(shown(service, count=3, about="b")) == ["a", "c"]
        assert "b" not in [item["id"] for item in ok(service.http.get("/recommend?count=3&about=b"))["items"]]
        assert shown(service, count=3, about="a")[0] == "b"


def test_nor_is_it_in_a_degraded_answer(redis_server, start_service):
    service = start_service(ENNUI_REDIS_URL=redis_server.url, ENNUI_REDIS_PATIENCE_SECONDS="0.5")
    put_items(service, "a", "b", "c")
    put_slot(service, pinned={1: "a"}, fallback=["b"])
    while len(ok(service.http.post("/recommend", json={"count": 3}))["items"]) < 3:
        pass
    redis_server.kill()
    answers = ok(service.http.post("/recommend", json=[{"count": 3, "about": about} for about in "abc"]))
    assert all(answer["degraded"] for answer in answers)
    assert [[item["id"] for item in answer["items"]] for answer in answers] == [["b", "c"], ["a", "c"], ["a", "b"]]


def test_feedback_is_logged_once_with_its_impressions_signals_and_context(instances, shared_redis):
    first, second = instances
    stock_topics(first)
    put_slot(first, confirm_views=True)
    context = {f"key-{number}": "value" for number in range(6)}
    items = recommend(first, count=12, about="sport-0", context=context)
    (plain,) = recommend(first)
    served = log_of(shared_redis)
    impressions = served[served["kind"] == IMPRESSION][:-1]
    assert impressions["signals"].any()
    assert impressions["handicap"][1:].all()
    assert click_all(second, [plain, *items, items[0]]) == {"recorded": 13, "duplicate": 1}
    assert send(first, items[1], event="view") == "duplicate"
    feedback = log_of(shared_redis)[len(served) :]
    assert feedback["kind"].tolist() == [VIEW, REWARD] + [CONTEXT, CONTEXT, VIEW, CONTEXT, CONTEXT, REWARD] * 12
    assert hashes_of(feedback) == hashes_of(served) * 24
    rewards, kept = feedback[feedback["kind"] == REWARD][1:], ["item", "step", "signals", "handicap", "learner"]
    assert rewards[kept].tolist() == impressions[kept].tolist()
    assert (rewards["flags"] & IN_CONTEXT).all()
    counted = totals(first)
    assert (counted["impressions"], counted["views"], counted["feedback"], counted["reward"]) == (13, 13, 13, 13)


def test_reports_and_exports_pass_over_contexts_and_descriptions(service, shared_redis):
    stock_topics(service)
    put_slot(service, variants=[{"name": name, "policy": {"name": name}} for name in ("auto", "random")])
    for number in range(40):
        click_all(
            service, recommend(service, count=2, viewer=f"v{number}", context={"a": 1, "b": 2, "c": 3, "d": 4})[:1]
        )
    assert {CONTEXT, DESCRIBE} <= set(log_of(shared_redis)["kind"].tolist())
    page = ok(service.http.get("/slots/default/events"))
    assert (Counter(each["event"] for each in page["events"]), page["missed"]) == ({"impression": 80, "reward": 40}, 0)
    histories = ok(service.http.get("/slots/default/histories"))["histories"]
    variants = ok(service.http.get("/slots/default/experiment"))["variants"]
    traffic = ok(service.http.get("/slots/default/overview"))["traffic"]["hour"]
    for rows in (histories, variants, traffic):
        assert [sum(row[field] for row in rows) for field in ("impressions", "reward")] == [80, 40]


def test_a_batch_longer_than_one_read_of_the_log_reaches_other_workers(instances, shared_redis):
    first, second = instances
    put_items(first, *some_ids(14_000))
    put_slot(first, policy={"name": "random"})
    for _ in range(3):
        recommend_many(first, 256, count=50, context={f"key-{number}": "value" for number in range(16)})
        put_items(
            first, *({"id": item_id, "tags": [f"{np.random.default_rng().random()}"]} for item_id in some_ids(14_000))
        )
    assert max(len(fields[b""]) for _, fields in shared_redis.client.xrange(SlotKeys(1).log)) > (
        EVENTS_PER_READ * EVENT.itemsize
    )
    assert recommend(second)
    traffic = ok(second.http.get("/slots/default/overview"))["traffic"]["hour"]
    assert sum(point["impressions"] for point in traffic) == 3 * 256 * 50 + 1


def test_each_context_gets_what_it_clicks(service):
    stock_topics(service)
    rng, liked = np.random.default_rng(0), {"phone": "sport", "desktop": "arts"}
    suited = []
    for _ in range(60):
        for device, topic in liked.items():
            items = recommend_many(service, 40, context={"device": device})
            suits = np.array([item["id"].startswith(topic) for item in items])
            click_all(
                service, [item for item, luck in zip(items, rng.random(40) < 0.02 + 0.2 * suits, strict=True) if luck]
            )
            suited.append(suits.mean())
    # One topic for everyone would give a half. A retest may take a whole batch, so one round says little.
    assert np.mean(suited[-40:]) > 0.85
