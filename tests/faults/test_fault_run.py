"""The short fault run: every fault and every count, but no timing."""

from contextlib import closing

import pytest

from loadtest.faults.run import FAULTS, inject
from loadtest.faults.stage import Stage


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with closing(Stage(tmp_path_factory.mktemp("stage"))) as stage:
        yield stage


@pytest.mark.parametrize("fault", FAULTS)
def test_every_acknowledged_click_counts_once_through(fault, stage):
    assert inject(fault, stage, timed=False).failures == []


def test_the_log_says_why_a_redis_that_answers_takes_no_writes_and_names_no_viewer(stage):
    first, _ = stage.instances()
    first.http.put("/items", json=[{"id": "any"}]).raise_for_status()
    stage.redis.client.config_set("maxmemory", 1)
    assert first.http.get("/recommend", params={"viewer": "viewer-0"}).json()["degraded"]
    assert "maxmemory" in first.http.put("/items", json=[{"id": "other"}]).json()["detail"]
    assert first.http.delete("/items/any").json() == {"removed": 1}
    stage.redis.client.config_set("maxmemory", 0)
    log = first.log.read_text()
    assert "Redis refused a command: command not allowed when used memory" in log
    assert "viewer-" not in log
    assert first.key not in log
