import json
import subprocess
import sys

import pytest

from ennui import limits
from ennui.client import Client
from ennui.contract.public import Ask, Feedback
from ennui.errors import InvalidError, NotFoundError, UnauthorizedError, UnavailableError
from tests.sites import QuietHandler, serving


@pytest.fixture
def client(service):
    with Client(service.url, service.key) as client:
        yield client


def test_any_text_survives_as_an_id(client):
    ids = ["https://x.example/a/../b?c=d&e#f", ".", "..", "{a}:b", "🎈", "50%2F", "a b+c", "/", "a\nb", "import"]
    assert client.put_items({"id": each} for each in ids).added == len(ids)
    for each in ids:
        client.hide(each)
        assert (client.item(each).id, client.item(each).hidden) == (each, True)
    assert client.remove_items(ids) == len(ids)


def test_many_or_large_items_are_split_over_calls_and_listed_over_pages(client, monkeypatch):
    monkeypatch.setattr(limits, "ADMIN_BODY_BYTES", 5000)
    assert client.put_items({"id": str(number)} for number in range(1100)).added == 1100
    assert len({item.id for item in client.items()}) == 1100


def test_recommendations_and_feedback_go_singly_or_in_lists(client):
    client.put_items([{"id": "a", "tags": ["x"]}, {"id": "b"}])
    client.put_slot("hero")
    (served,) = client.recommend("hero", viewer="u", count=2, tags={"x"}).items
    assert [client.feedback(served.impression).status for _ in range(2)] == ["recorded", "duplicate"]
    answers = client.recommend_many([Ask(slot="hero"), Ask(slot="hero")])
    receipts = client.feedback_many(Feedback(impression=answer.items[0].impression) for answer in answers)
    assert [receipt.status for receipt in receipts] == ["recorded"] * 2
    assert client.slot("hero")["feedback"] == 3


def test_the_page_and_its_context_go_singly_or_in_lists_and_only_if_given():
    bodies, answer = [], {"slot": "default", "variant": None, "segment": None, "degraded": False, "items": []}

    class Handler(QuietHandler):
        def do_POST(self):  # noqa: N802
            bodies.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps([answer] * len(body) if isinstance(body, list) else answer).encode())

    page = {"about": "ferry", "context": {"device": "phone"}}
    with serving(Handler) as url, Client(url) as client:
        client.recommend(**page)
        client.recommend()
        client.recommend_many([Ask(**page), Ask()])
    sent = [{name: ask[name] for name in page.keys() & ask} for ask in (*bodies[:2], *bodies[2])]
    assert sent == [page, {}, page, {}]


def test_errors_carry_the_services_own_words(client, service):
    with pytest.raises(NotFoundError, match="nowhere"):
        client.recommend("nowhere")
    with pytest.raises(InvalidError, match="count"):
        client.recommend(count=51)
    with Client(service.url, "wrong") as stranger, pytest.raises(UnauthorizedError):
        stranger.slots()
    with pytest.raises(InvalidError, match="http://"):
        Client("localhost:8000")


def replying(*script):
    """Each entry is a status and a Retry-After, or None to hang up."""
    replies = iter(script)

    class Handler(QuietHandler):
        def do_POST(self):  # noqa: N802
            self.rfile.read(int(self.headers["Content-Length"]))
            if reply := next(replies):
                self.send_response(reply[0])
                self.send_header("Retry-After", reply[1])
                self.end_headers()
                self.wfile.write(b'{"status": "recorded", "detail": "Redis is away"}')

    return serving(Handler)


def test_feedback_is_retried_through_lost_replies_and_waits_as_long_as_it_is_told(monkeypatch):
    pauses = []
    monkeypatch.setattr("ennui.client.time.sleep", pauses.append)
    with replying(None, (503, "3"), (200, "")) as url, Client(url) as client:
        assert client.feedback("token").status == "recorded"
    assert [int(pause) for pause in pauses] == [0, 3]


def test_retries_end_and_a_page_is_never_kept_waiting_by_one():
    with replying((503, "60"), None) as url, Client(url) as client:
        with pytest.raises(UnavailableError, match="Redis is away"):
            client.feedback("token")
        with pytest.raises(UnavailableError, match=f"no answer from {url}"):
            client.recommend()


def test_the_client_loads_none_of_the_server():
    code = "import sys, ennui.client; print(sorted({'numba', 'numpy', 'fastapi', 'redis'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
