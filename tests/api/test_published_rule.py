import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.calls import history, ok, put_items, put_slot, recommend, recommend_many, send, some_ids

TRACE_FILE = Path(__file__).parents[1] / "data/ucb-threshold-traces.jsonl"
TRACES = [json.loads(line) for line in TRACE_FILE.read_text().splitlines()]
QUICK = {"name": "ucb-threshold", "horizon": 8000, "delta": 0.1}
ZEROS_TO_RETIRE = 256  # the first window whose bound, sqrt(12 ln 8000 / w), is below 0.9


class Plain(HTTPConnection):
    """Several times quicker than httpx, for 64,000 calls in a row."""

    def __init__(self, service):
        super().__init__("127.0.0.1", service.port)

    def post(self, path, body):
        self.request("POST", path, json.dumps(body).encode())
        return json.load(self.getresponse())


def retirements(service):
    return ok(service.http.get("/slots/default/retirements"))["retirements"]


def fail_all(service, items):
    ok(service.http.post("/feedback", json=[{"impression": item["impression"], "reward": 0} for item in items]))


@pytest.mark.parametrize("trace", TRACES, ids=lambda trace: trace["name"])
def test_a_trace_is_matched_with_successive_calls_on_different_workers(instances, trace):
    put_items(instances[0], *some_ids(40))
    policy = {"name": "ucb-threshold", "horizon": trace["horizon"], "delta": trace["delta"]}
    put_slot(instances[0], policy=policy, reward_range=None)
    fresh_at = []
    with closing(Plain(instances[0])) as first, closing(Plain(instances[1])) as second:
        for step, reward in enumerate(trace["rewards"]):
            server, taker = (first, second) if step % 2 else (second, first)
            (item,) = server.post("/recommend", {})["items"]
            if step and item["decision"] == "fresh":
                fresh_at.append(step)
            assert taker.post("/feedback", {"impression": item["impression"], "reward": reward})["status"] == "recorded"
    assert fresh_at == trace["fresh_at"]


def test_racing_workers_retire_an_item_once(instances):
    put_items(instances[0], *some_ids(10))
    put_slot(instances[0], policy=QUICK)
    racers = recommend(instances[0])
    for retired in range(1, 6):
        current = racers[0]["id"]
        fail_all(instances[1], racers + recommend_many(instances[0], ZEROS_TO_RETIRE - len(racers)))
        with ThreadPoolExecutor(20) as threads:
            racers = list(threads.map(lambda call: recommend(instances[call % 2])[0], range(40)))
        (successor,) = {item["id"] for item in racers}
        assert successor != current
        assert [item["decision"] for item in racers].count("fresh") == 1
        assert len(retirements(instances[0])) == len(retirements(instances[1])) == retired


def test_a_retirement_names_its_window_and_a_later_click_stays_with_the_retired_item(service):
    put_items(service, "a", "b")
    put_slot(service, policy=QUICK)
    *settled, unanswered = recommend_many(service, ZEROS_TO_RETIRE + 1)
    fail_all(service, settled)
    (successor,) = recommend(service)
    assert send(service, unanswered) == "recorded"
    (retirement,) = retirements(service)
    assert (retirement["id"], retirement["threshold"]) == (unanswered["id"], 0.9)
    assert (retirement["window"]["size"], retirement["window"]["reward"]) == (ZEROS_TO_RETIRE, 0)
    assert retirement["reason"].startswith("Retired after 0 clicks in its last 256 views (0.0%)")
    assert (history(service, unanswered["id"])["state"], history(service, unanswered["id"])["reward"]) == ("retired", 1)
    assert history(service, successor["id"])["reward"] == 0


def test_when_all_are_retired_the_longest_rested_returns(service):
    put_items(service, "a", "b", "c")
    put_slot(service, policy=QUICK)
    openers = []
    for _ in range(5):
        items = recommend_many(service, ZEROS_TO_RETIRE)
        fail_all(service, items)
        openers.append(items[0])
    assert [item["decision"] for item in openers] == ["fresh"] * 3 + ["returned"] * 2
    assert [item["id"] for item in openers[3:]] == [item["id"] for item in openers[:2]]


def test_unseen_impressions_do_not_reach_the_horizon(service):
    put_items(service, *some_ids(5))
    put_slot(service, policy=QUICK | {"horizon": 10}, confirm_views=True)
    assert len({item["id"] for item in recommend_many(service, 50)}) == 1


def test_the_rule_moves_on_when_its_item_is_pinned(service):
    put_items(service, *some_ids(20))
    put_slot(service, policy=QUICK)
    put_slot(service, policy=QUICK, pinned={"1": recommend(service)[0]["id"]})
    assert len({item["id"] for item in recommend_many(service, 30, count=2)}) == 2
