import json
import re

import httpx
import pytest

from ennui import limits
from loadtest.harness.processes import wait_until
from tests.calls import ok, put_items, put_slot, recommend, recommend_many, send
from tests.routes import PUBLIC, admin_routes


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "Bearer ", "Basic abc", b"Bearer \xff"])
def test_every_other_route_needs_the_admin_key(service, authorization):
    routes = admin_routes()
    assert len(routes) >= 20
    headers = {"Authorization": authorization.strip()} if authorization else {}
    with httpx.Client(base_url=service.url, headers=headers) as stranger:
        for route in routes:
            for method in route.methods:
                response = stranger.request(method, re.sub(r"{.*?}", "default", route.path), content=b"{")
                assert response.status_code == 401, (method, route.path)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/recommend", b"{", 422, "not valid JSON"),
        ("/recommend", b'{"viewer": "\xff"}', 422, "not valid JSON"),
        ("/recommend", b'{"viewer": "\\ud800"}', 422, "not valid JSON"),
        ("/recommend", b"7", 422, "body"),
        ("/recommend", b"[" * 100_000, 422, "recursion limit"),
        ("/recommend", {"count": 51}, 422, "count: Input should be less than or equal to 50"),
        ("/recommend", {"cuont": 2}, 422, "cuont"),
        ("/recommend", [{}, {"count": 0}], 422, "1.count"),
        ("/recommend", {"exclude": ["a"] * 1001}, 422, "at most 1000"),
        ("/recommend", {"viewer": "v" * 513}, 422, "at most 512"),
        ("/recommend", [{}] * 1001, 413, "limit of 1,000 requests"),
        ("/recommend", b" " * (limits.PUBLIC_BODY_BYTES + 1), 413, "limit of 1,048,576 bytes"),
        ("/recommend", {"slot": "nowhere"}, 404, "nowhere"),
        ("/feedback", b"", 422, "not valid JSON"),
        ("/feedback", b'{"impression": "x", "reward": NaN}', 422, "not valid JSON"),
        ("/feedback", b'{"impression": "x", "reward": 1e999}', 422, "reward"),
        ("/feedback", {}, 422, "impression: Field required"),
        ("/items", {"id": "a"}, 422, "must be a list"),
        ("/items", [{"id": ""}], 422, "0.id"),
        ("/items", [{"id": "a" * 2049}], 422, "at most 2048"),
        ("/items", [{"id": "a", "data": {"n": 2**70}}], 422, "cannot be stored"),
        ("/items", [{"id": "a", "data": {"text": "x" * limits.ITEM_BYTES}}], 422, "262,144 bytes"),
        ("/items", b'[{"id": "a", "data": %b1%b}]' % (b'{"a":' * 33, b"}" * 33), 422, "32 levels"),
        ("/slots/a", {"policy": {"name": "oracle"}}, 422, "policy"),
        ("/slots/a", {"policy": {"name": "ucb-threshold"}}, 422, "horizon"),
        ("/slots/a", {"reward_range": [1, 0]}, 422, "reward_range"),
        ("/slots/a", {"pinned": {"0": "a"}}, 422, "pinned"),
        ("/slots/a", {"variants": [{"name": "a"}, {"name": "a"}]}, 422, "a name of its own"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_problem_that_names_the_cause(service, path, body, status, cause):
    method = "POST" if path in PUBLIC else "PUT"
    response = service.http.request(method, path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(service):
    assert service.http.post("/feedback", content=(b" " * 65_536 for _ in range(17))).status_code == 413


def test_public_routes_make_no_keys_of_the_callers_choosing(service, shared_redis):
    put_items(service, "a")
    recommend(service, viewer="ann")
    before = set(shared_redis.client.keys())
    for number in range(20):
        service.http.post("/recommend", json={"slot": f"s{number}"})
        recommend(service, viewer=f"v{number}", segment=f"s{number}", exclude=[f"i{number}"])
        recommend(service, tags=[f"t{number}"])
    assert set(shared_redis.client.keys()) <= before


def test_only_public_routes_answer_other_origins(service):
    origin = {"Origin": "https://news.example"}
    assert service.http.post("/feedback", content=b"{", headers=origin).headers["access-control-allow-origin"] == "*"
    assert "access-control-allow-origin" not in service.http.get("/items", headers=origin).headers


def test_metrics_add_up_over_workers_and_have_bounded_labels(start_service):
    service = start_service(workers=2, ENNUI_CORS_ORIGINS="https://news.example")
    put_items(service, "a", "b")
    put_slot(service, policy={"name": "fixed", "items": ["a"]})
    (item,) = recommend_many(service, 1)
    send(service, item)
    with httpx.Client(base_url=service.url, headers={"Connection": "close"}) as scattered:
        for number in range(30):
            ok(scattered.post("/feedback", json={"impression": item["impression"]}))
            scattered.get(f"/nothing-{number}")
        replies = [scattered.get("/recommend", headers={"Origin": f"https://{name}.example"}) for name in ("news", "x")]
    assert [reply.headers.get("access-control-allow-origin") for reply in replies] == ["https://news.example", None]
    expected = {
        'ennui_requests_total{route="/feedback",status="200"} 31.0',
        'ennui_requests_total{route="other",status="404"} 30.0',
        'ennui_request_seconds_count{route="/feedback"} 31.0',
        'ennui_feedback_total{status="duplicate"} 30.0',
        'ennui_feedback_total{status="recorded"} 1.0',
        'ennui_fresh_items{slot="default"} 1.0',
        "ennui_degraded_answers_total 0.0",
    }
    wait_until(lambda: expected <= set(service.http.get("/metrics").text.splitlines()))
    assert [json.loads(line)["level"] for line in service.log.read_text().splitlines()] in (["info"], ["info"] * 2)
