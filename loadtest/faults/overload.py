"""Ten times what an instance can serve. The calls are lists, which are cheap enough for one client to send so many."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import NamedTuple

import orjson
import psutil

from ennui import limits
from loadtest.faults.stage import Stage
from loadtest.faults.trial import ANSWER_SECONDS, Trial

_TIMES_CAPACITY = 10
_FLOOD_SECONDS = 3
_MEASURE_SECONDS = 0.5
_COUNT = 2
_MOST_CALLS_AT_ONCE = 200
_MOST_GROWTH = 1.1


class Outcome(NamedTuple):
    status: int
    sent_at: float
    seconds: float


def overload(stage: Stage, trial: Trial) -> None:
    first, second = stage.instances()
    audit, worker = trial.audit, psutil.Process(second.pid)

    def call() -> Outcome:
        sent_at, connection = time.monotonic(), HTTPConnection("127.0.0.1", second.port, timeout=60)
        connection.request("POST", "/recommend", body)
        response = connection.getresponse()
        answers = response.read()
        connection.close()
        audit.expect(response.status == 200 or response.getheader("Retry-After"), f"the flood got {answers[:200]!r}")
        audit.count("impressions", answers.count(b'"impression":"'))
        audit.count("in doubt", answers.count(b'"degraded":true') * _COUNT)
        return Outcome(response.status, sent_at, time.monotonic() - sent_at)

    def calls_a_second() -> float:
        began, calls = time.monotonic(), 0
        while time.monotonic() < began + _MEASURE_SECONDS:
            calls += call().status == 200
        return calls / (time.monotonic() - began)

    with trial.under_load(first, second, answer_seconds=math.inf), ThreadPoolExecutor(_MOST_CALLS_AT_ONCE) as pool:
        trial.traffic.may_refuse = True
        body = orjson.dumps([{"slot": trial.shelf.slot, "count": _COUNT}] * limits.REQUESTS_PER_CALL)
        capacity = sum(caller.result() for caller in [pool.submit(calls_a_second) for _ in range(2)])
        rate, began, calls, memory = _TIMES_CAPACITY * capacity, time.monotonic(), [], []
        for number in range(max(int(rate * _FLOOD_SECONDS), 100)):
            time.sleep(max(0, began + number / rate - time.monotonic()))
            calls.append(pool.submit(call))
            memory.append(worker.memory_info().rss)
        outcomes = [each.result() for each in calls]
        trial.settle()

    offered = len(outcomes) / (max(outcome.sent_at for outcome in outcomes) - began) / capacity
    refusals = sorted(outcome.seconds for outcome in outcomes if outcome.status == 503)
    longest_wait = max(outcome.seconds for outcome in outcomes)
    half = len(memory) // 2
    growth = max(memory[half:]) / max(memory[:half])
    audit.expect(refusals, "nothing was refused")
    audit.expect(growth <= _MOST_GROWTH, f"memory grew {growth:.2f} times in the flood's second half")
    audit.expect_in_time(offered >= 0.95 * _TIMES_CAPACITY, f"only {offered:.1f} times capacity was offered")
    audit.expect_in_time(longest_wait <= 2, f"a call waited {longest_wait:.1f} s")
    if refusals:
        audit.expect_in_time(refusals[-1] <= ANSWER_SECONDS, f"a refusal took {refusals[-1] * 1000:.0f} ms")
        trial.notes.append(
            f"{offered:.1f}x capacity, {len(refusals)} of {len(outcomes)} refused within {refusals[-1] * 1000:.0f} ms, "
            f"{max(memory) / 2**20:.0f} MB (x{growth:.2f})"
        )
