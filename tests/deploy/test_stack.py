"""Real nginx in front of real instances."""

import itertools
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from loadtest.harness.gateway import DEPLOY, Gateway
from loadtest.harness.processes import free_port, wait_until
from loadtest.stack import running_stack

VARIANTS = [{"name": "control", "policy": {"name": "random"}}, {"name": "ennui", "policy": {"name": "auto"}}]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack"), rate=100_000, ENNUI_REDIS_PATIENCE_SECONDS="10") as stack:
        stack.instances[0].http.put("/items", json=[{"id": f"a{n}"} for n in range(20)]).raise_for_status()
        yield stack


@pytest.fixture
def slot(stack, request):
    name = f"slot-{request.node.location[1]}"
    stack.instances[0].http.put(f"/slots/{name}", json={"variants": VARIANTS}).raise_for_status()
    wait_until(lambda: stack.instances[1].http.get(f"/slots/{name}").is_success)
    return name


def test_a_cookie_keeps_its_variant_on_both_instances_unless_the_request_names_a_viewer(stack, slot):
    with httpx.Client(base_url=stack.gateway.url, headers={"X-Ennui-Variant": "control"}) as public:

        def variant(cookie, **ask):
            reply = public.post("/recommend", json={"slot": slot} | ask, headers={"Cookie": f"ennui_viewer={cookie}"})
            return reply.json()["variant"]

        named = [variant("other", viewer=f"u{n}") for n in range(31)]
        assert set(named) == {"control", "ennui"}
        assert [variant(f"u{n}") for n in range(31)] == named


def test_a_splitting_gateways_choice_is_served_and_counted(stack, slot, tmp_path):
    first, second = stack.instances
    with Gateway(tmp_path, [first.port, second.port], "split") as gateway, httpx.Client(base_url=gateway.url) as public:
        answers = [public.get("/recommend", params={"slot": slot, "viewer": f"u{n}"}).json() for n in range(40)]
        tokens = [answer["items"][0]["impression"] for answer in answers if answer["variant"] == "ennui"]
        public.post("/feedback", json=[{"impression": token} for token in tokens]).raise_for_status()
    chosen = re.findall(r'"/recommend".*"upstream":"127.0.0.1:(\d+)"', gateway.log.read_text())
    assert [answer["variant"] for answer in answers] == [
        "control" if int(port) == first.port else "ennui" for port in chosen
    ]
    control, ennui = first.http.get(f"/slots/{slot}/experiment").json()["variants"]
    assert (control["impressions"], control["reward"]) == (40 - len(tokens), 0)
    assert ennui["impressions"] == ennui["reward"] == len(tokens) > 0


@contextmanager
def readers(url, slot, count=6):
    """Each clicks all that it is shown. Yields the acknowledged tokens; any failed request is raised at the end."""
    clicked, done = [], threading.Event()

    def read(reader):
        with httpx.Client(base_url=url, timeout=30) as public:
            for visit in itertools.takewhile(lambda _: not done.wait(0.01), itertools.count()):
                ask = {"slot": slot, "viewer": f"{reader}-{visit}"}
                token = public.post("/recommend", json=ask).raise_for_status().json()["items"][0]["impression"]
                receipt = public.post("/feedback", json={"impression": token}).raise_for_status().json()
                assert receipt["status"] in ("recorded", "duplicate")  # the latter if nginx had to resend it
                clicked.append(token)

    with ThreadPoolExecutor(count) as pool:
        reading = [pool.submit(read, reader) for reader in range(count)]
        try:
            yield clicked
        finally:
            done.set()
            for reader in reading:
                reader.result()


def test_a_rolling_restart_under_load_fails_no_request_and_loses_no_click(stack, slot):
    first, second = stack.instances
    with readers(stack.gateway.url, slot) as clicked:
        for step in (first.stop, first.start, second.stop, second.start, first.kill, first.start):
            enough = len(clicked) + 50
            wait_until(lambda enough=enough: len(clicked) > enough, 30, "traffic flowing")
            step()
    for instance in stack.instances:
        assert instance.http.get(f"/slots/{slot}").json()["feedback"] == len(clicked)
        variants = instance.http.get(f"/slots/{slot}/experiment").json()["variants"]
        assert sum(variant["reward"] for variant in variants) == len(clicked)


def test_one_command_runs_the_stack_and_leaves_nothing_listening():
    port = free_port()
    command = [sys.executable, "-m", "loadtest.stack", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=DEPLOY.parent) as process:
        try:
            exports = next(line for line in process.stdout if line.startswith("export "))
            admin, key = re.findall(r"=(\S+)", exports)
            httpx.put(f"{admin}/items", json=[{"id": "a"}], headers={"Authorization": f"Bearer {key}"})
            wait_until(lambda: httpx.get(f"http://127.0.0.1:{port}/recommend").json()["items"])
        finally:
            process.terminate()
    assert process.returncode == 0
    for url in (admin, f"http://127.0.0.1:{port}"):
        with pytest.raises(httpx.ConnectError):
            httpx.get(url)
