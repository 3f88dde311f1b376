import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORLD = """
requests = 1200
[items]
count = 12
at_start = 8
median_rate = 0.2
spread = 0.8
[audience]
click_delay = 1
viewers = 600
positions = [1, 0.5]
"""


def start(service, *arguments):
    command = [sys.executable, "-m", "loadtest", *map(str, arguments), "--json"]
    return subprocess.Popen(command, cwd=ROOT, env=service.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors.decode() + output.decode()
    return json.loads(output)


def assert_nothing_is_left(service):
    assert service.http.get("/slots").json()["slots"] == ["default"]
    assert service.http.get("/items").json()["total"] == 0


@pytest.mark.parametrize("batch", [1, 7])
def test_an_experiment_is_played_counted_and_cleared_away(instances, shared_redis, tmp_path, batch):
    admin, public = instances
    (tmp_path / "own.toml").write_text(WORLD)
    asked = ["--against", "random", "--public-url", public.url, "--batch", batch]
    summary = finish(start(admin, tmp_path / "own.toml", *asked))
    variants = summary["experiment"]["variants"]
    assert sum(variant["impressions"] for variant in variants) == summary["impressions"] == 2400
    assert sum(variant["reward"] for variant in variants) == summary["recorded_reward"]
    assert summary["recorded_reward"] == pytest.approx(1200 * summary["reward_per_request"], rel=0.2)
    assert summary["experiment"]["true_lift"] > 0
    assert_nothing_is_left(admin)
    assert not shared_redis.client.keys("*viewers*")


def test_on_one_connection_the_published_rule_earns_exactly_what_the_simulator_says(service):
    asked = ["--policy", "ucb-threshold", "--requests", 600, "--connections", 1, "--compare-seeds", 1]
    summary = finish(start(service, "paper", *asked))
    assert summary["reward_per_request"] == pytest.approx(summary["simulator"]["min"])


def test_its_items_stay_out_of_other_slots_and_go_when_it_is_interrupted(service):
    process = start(service, "banners", "--policy", "random", "--requests", 100_000)
    try:
        while process.poll() is None and not any(
            service.http.get(f"/slots/{slot}").json()["impressions"]
            for slot in service.http.get("/slots").json()["slots"]
        ):
            time.sleep(0.1)
        assert service.http.get("/items").json()["total"] == 50
        assert service.http.post("/recommend", json={}).json()["items"] == []
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert_nothing_is_left(service)
