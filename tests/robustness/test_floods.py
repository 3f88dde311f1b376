import json
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from ennui import limits
from ennui.store import link
from tests.calls import ok, put_items, recommend_many, totals
from tests.store.threaded import Threaded

CHUNKED = b"POST /feedback HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nLong: ", CHUNKED + b"0\r\nLong: "])
def test_an_endless_address_header_or_trailer_is_cut_off(service, start):
    with socket.create_connection(("127.0.0.1", service.port), timeout=20) as connection:
        connection.sendall(start)
        with suppress(ConnectionError):
            for _ in range(16):
                if not select.select([connection], [], [], 0.01)[0]:
                    connection.sendall(b"a" * limits.HEAD_BYTES)
        assert b"over the limit of 65,536 bytes" in connection.recv(1000)


def test_an_address_just_over_the_limit_gets_a_problem_document(service):
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        connection.request("GET", "/recommend?viewer=" + "a" * limits.HEAD_BYTES)
        refusal = connection.getresponse()
        assert refusal.getheader("Content-Type") == "application/problem+json"
        assert "over the limit" in json.load(refusal)["detail"]


def test_a_long_address_within_the_limit_is_served_again_and_again(service):
    for _ in range(3):
        ok(service.http.get("/recommend", params={"exclude": ["x" * 40] * limits.FILTER_IDS}))


def test_feedback_behind_a_silent_redis_is_refused_together_and_counts_once_when_sent_again(redis_server, tmp_path):
    with Threaded(redis_server.url, tmp_path) as service, ThreadPoolExecutor() as pool:
        put_items(service, "only")
        clicks = [{"impression": item["impression"]} for item in recommend_many(service, 1000)] * 2
        redis_server.signal(signal.SIGSTOP)
        # In turn, these batches would take many times longer than the timeout.
        timeout = 8 * link.TIMEOUT_SECONDS
        calls = [pool.submit(service.http.post, "/feedback", json=clicks, timeout=timeout) for _ in range(3)]
        try:
            assert [call.result().status_code for call in calls] == [503] * 3
        finally:
            redis_server.signal(signal.SIGCONT)
        ok(service.http.post("/feedback", json=clicks))
        assert totals(service)["feedback"] == 1000
