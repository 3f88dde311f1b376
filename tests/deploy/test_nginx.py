"""Real nginx, in front of two servers that answer with what they were sent."""

import http.client
import json
import socket
import threading
from collections import Counter
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from ennui import limits
from ennui.errors import UnavailableError
from loadtest.harness.gateway import Gateway


class Echo(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.fault == "hangs up":
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response(503 if self.server.fault == "is unavailable" else 200)
        self.end_headers()
        seen = {"instance": self.server.number, "path": self.path, "headers": dict(self.headers), "size": len(body)}
        self.wfile.write(json.dumps(seen).encode())

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def echoes():
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Echo) for _ in range(2)]
    for number, server in enumerate(servers):
        server.number, server.fault = number, None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield servers
    for server in servers:
        stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


@pytest.fixture
def through_gateway(echoes, tmp_path):
    @contextmanager
    def through(**options):
        ports = [server.server_port for server in echoes]
        with Gateway(tmp_path, ports, **options) as gateway, httpx.Client(base_url=gateway.url) as client:
            yield client

    return through


@pytest.fixture
def public(through_gateway):
    with through_gateway() as client:
        yield client


def assert_problem(reply, status):
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.status_code == reply.json()["status"] == status


def test_public_routes_are_passed_on_unchanged_to_both_instances(public):
    paths = ["/recommend?viewer=a%2Fb", "/feedback", "/click/a-b_c", "/view/a?x", "/ennui.js", "/healthz", "/readyz"]
    seen = [public.get(path).json() for path in paths]
    assert [each["path"] for each in seen] == paths
    assert {each["instance"] for each in seen} == {0, 1}


def test_no_other_route_is_exposed(public):
    for path in ["/", "/docs", "/metrics", "/items", "/slots/default", "/recommend/x", "/click/", "/problem/429"]:
        assert_problem(public.get(path), 404)
    with closing(http.client.HTTPConnection("127.0.0.1", public.base_url.port)) as raw:  # httpx would tidy these
        for path in ["/click/../items", "/items/../recommend", "/items/..%2Fclick/a"]:
            raw.request("GET", path)
            reply = raw.getresponse()
            assert reply.status == json.load(reply)["status"] == 404


def test_the_cookie_becomes_the_viewer_and_a_clients_own_headers_are_dropped(public):
    own = {"X-Ennui-Viewer": "other", "X-Ennui-Variant": "ennui"}

    def passed_on(cookie):
        headers = public.get("/recommend", headers=own | {"Cookie": cookie}).json()["headers"]
        return {name: value for name, value in headers.items() if name in {*own, "Cookie"}}

    assert passed_on("session=secret; ennui_viewer=u42") == {"X-Ennui-Viewer": "u42"}
    assert passed_on("session=secret") == {}
    assert passed_on("ennui_viewer=" + "u" * limits.VIEWER_LENGTH) == {"X-Ennui-Viewer": "u" * limits.VIEWER_LENGTH}
    assert passed_on("ennui_viewer=" + "u" * (limits.VIEWER_LENGTH + 1)) == {}


def test_bodies_pass_up_to_the_services_limit(public):
    largest = b" " * limits.PUBLIC_BODY_BYTES
    assert public.post("/feedback", content=largest).json()["size"] == len(largest)
    assert public.post("/feedback", content=iter([largest])).json()["size"] == len(largest)
    assert_problem(public.post("/feedback", content=largest + b" "), 413)


@pytest.mark.parametrize("routing", ["balance", "split"])
@pytest.mark.parametrize("fault", ["hangs up", "is unavailable", "is dead"])
def test_a_post_goes_to_the_other_instance_when_one_fails(echoes, through_gateway, routing, fault):
    with through_gateway(routing=routing) as public:
        echoes[0].fault = fault
        if fault == "is dead":
            stop(echoes[0])
        seen = [public.post("/feedback", content="click").json() for _ in range(20)]
    assert {(each["instance"], each["size"]) for each in seen} == {(1, 5)}


@pytest.mark.parametrize("routing", ["balance", "split"])
def test_an_instance_that_failed_a_moment_ago_is_used_when_the_other_goes(echoes, through_gateway, routing):
    with through_gateway(routing=routing) as public:
        for down in (0, 1, 0, 1):
            echoes[down].fault, echoes[1 - down].fault = "hangs up", None
            assert {public.post("/feedback").json()["instance"] for _ in range(10)} == {1 - down}


def test_with_no_instance_the_answer_is_a_503(echoes, public):
    for server in echoes:
        stop(server)
    assert_problem(public.post("/recommend"), 503)


def test_an_address_over_the_rate_limit_is_told_to_wait(through_gateway):
    with through_gateway(rate=1) as public:
        replies = [public.post("/recommend") for _ in range(30)]
    assert replies[0].status_code == 200
    refused = next(reply for reply in replies if reply.is_error)
    assert_problem(refused, 429)
    assert refused.headers["retry-after"] == "1"


def test_logs_hold_no_viewer_or_token_even_when_requests_fail(echoes, through_gateway, tmp_path):
    path = tmp_path / "nginx.log"
    with through_gateway(rate=1) as public:
        echoes[0].fault = "hangs up"
        for address in ["/recommend?viewer=private&context.mail=private", "/click/private", "/private"] * 4:
            public.get(address, headers={"Cookie": "ennui_viewer=private", "Referer": "/private"})
    assert "private" not in path.read_text()
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert {line["route"] for line in lines} == {"/recommend", "/click/", ""}
    assert any("502" in line["upstream_status"] for line in lines)


def test_a_splitting_gateway_names_a_sticky_variant_and_uses_its_deployment(through_gateway):
    with through_gateway(routing="split", rate=10_000) as public:

        def side(query="", **headers):
            seen = public.get(f"/recommend{query}", headers=headers | {"X-Ennui-Variant": "mine"}).json()
            return seen["headers"]["X-Ennui-Variant"], seen["instance"]

        by_cookie = [side(Cookie=f"ennui_viewer=u{n}") for n in range(60)]
        assert [side(f"?viewer=u{n}", Cookie="ennui_viewer=other") for n in range(60)] == by_cookie
        for sides in (Counter(by_cookie), Counter(side() for _ in range(60))):
            assert set(sides) == {("control", 0), ("ennui", 1)}
            assert min(sides.values()) > 10


def test_a_port_in_use_is_named(echoes, tmp_path):
    taken = echoes[0].server_port
    with pytest.raises(UnavailableError, match=f"port {taken}"):
        Gateway(tmp_path, [taken, taken], port=taken)
