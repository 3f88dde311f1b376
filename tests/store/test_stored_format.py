"""Backups made by the first release.

`format-1` has a slot with every policy, a snapshot, and events after it. `format-1-experiments` has 250 linked items,
and two running experiments: `even`, and `uneven`, in which a list of two items was named the winner over five.
`format-1-learned` has 30 items that `random`, `ucb-threshold` and then `auto` showed to `loadtest.upgrade`'s readers.
"""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from redis import ResponseError

from ennui.contract.items import Item
from ennui.errors import UnavailableError
from ennui.evidence.records import MOST_BUCKETS
from ennui.store import items, keys, migrations
from loadtest.harness.processes import RedisServer, Service
from loadtest.upgrade import Readers
from tests.calls import history, ok, put_slot, recommend_many, shown, totals
from tests.store.links import on_link
from tests.store.threaded import Threaded

DATA = Path(__file__).parents[1] / "data"
EXPECTED = json.loads((DATA / "format-1-experiments.json").read_text())


@pytest.fixture
def old_redis(tmp_path):
    shutil.copy(DATA / "format-1-experiments.rdb", tmp_path / "dump.rdb")
    with RedisServer(tmp_path, appendonly="no") as server:
        yield server


def split(service):
    asks = [{"slot": "even", "viewer": f"v{number}"} for number in range(len(EXPECTED["split"]))]
    return "".join(answer["variant"] for answer in ok(service.http.post("/recommend", json=asks)))


def test_format_1_opens_whole(tmp_path):
    expected = json.loads((DATA / "format-1.json").read_text())
    service = Service(tmp_path, ENNUI_REDIS_PATIENCE_SECONDS="10")
    subprocess.run([sys.executable, "-m", "ennui", "restore", DATA / "format-1.rdb"], env=service.env, check=True)
    with service:
        assert expected["totals"].items() <= totals(service).items()
        histories = ok(service.http.get("/slots/default/histories"))["histories"]
        counts = [[each[name] for name in ("variant", "id", "impressions", "reward")] for each in histories]
        assert counts == expected["histories"]
        assert [history(service, "item-1", variant="auto")["windows"][-1]["reward"]] == pytest.approx(
            expected["windows"]
        )
        assert history(service, "item-1", variant="thompson")["index"] == 23 / 46
        assert len(recommend_many(service, 200)) == 200


def test_what_format_1s_policies_learned_becomes_the_slots_evidence(tmp_path):
    expected = json.loads((DATA / "format-1-learned.json").read_text())
    shutil.copy(DATA / "format-1-learned.rdb", tmp_path / "dump.rdb")
    with RedisServer(tmp_path, appendonly="no") as redis, Threaded(redis.url, tmp_path) as service:
        for each in ok(service.http.get("/slots/default/histories"))["histories"]:
            in_buckets = [sum(bucket[name] for bucket in each["buckets"]) for name in ("impressions", "reward")]
            assert [each["impressions"], each["reward"]] == in_buckets == expected["histories"].pop(each["id"])
            assert len(each["buckets"]) <= MOST_BUCKETS
        assert not expected["histories"]
        learned = ok(service.http.get("/slots/default/overview"))["learners"][0]["learned"]
        assert learned["position_weights"] == pytest.approx(expected["position_weights"], rel=0.1)
        assert Readers().read(service, "default", 5000) > 0.9 * expected["earned"]
        put_slot(service, policy=expected["rule"])
        assert shown(service) == [expected["rule_item"]]


@pytest.mark.parametrize("auto_has_ended", [False, True])
def test_format_1s_retirements_outlive_the_upgrade_a_new_policy_and_a_restart(tmp_path, auto_has_ended):
    def report(service):
        return ok(service.http.get("/slots/default/retirements?limit=1000"))

    shutil.copy(DATA / "format-1-learned.rdb", tmp_path / "dump.rdb")
    with RedisServer(tmp_path, appendonly="no") as redis:
        with np.load(io.BytesIO(b"".join(redis.client.lrange(keys.SlotKeys(1).snapshot, 0, -1)))) as snapshot:
            saved = snapshot["slot/0/retirements"]
        if auto_has_ended:  # as if it had been a variant, and `random` had been promoted
            record = json.loads(redis.client.hget("ennui:{catalogue}:slots", "default"))
            auto, rule, random = record["lines"]
            record["lines"], record["settings"]["policy"] = [random, rule, auto | {"variant": "old"}], random["policy"]
            redis.client.hset("ennui:{catalogue}:slots", "default", json.dumps(record))
        with Threaded(redis.url, tmp_path) as service:
            upgraded = report(service)
            oldest = upgraded["retirements"][::-1][: len(saved)]
            assert [each["at"] for each in oldest] == saved["at"].tolist()
            assert (oldest[-1]["variant"], upgraded["total"]) == (
                "old" if auto_has_ended else None,
                len(upgraded["retirements"]),
            )
            put_slot(service, policy={"name": "thompson"})
            assert report(service) == upgraded
        with Threaded(redis.url, tmp_path) as service:
            assert report(service) == upgraded
            assert oldest[-1] in history(service, oldest[-1]["id"])["retirements"]


def test_a_format_1_experiment_keeps_its_figures_and_split_but_no_false_winner(old_redis, tmp_path):
    with Threaded(old_redis.url, tmp_path) as service:
        for name, winner in (("even", "b"), ("uneven", None)):
            report = ok(service.http.get(f"/slots/{name}/experiment"))
            uncounted = {"requests": None, "reward_per_request": None}
            assert report["variants"] == [
                variant | uncounted | {"clicks": variant["reward"], "events": {}}
                for variant in EXPECTED[name]["variants"]
            ]
            assert report["winner"] == winner
        assert split(service) == EXPECTED["split"]
        variants = totals(service, "even")["settings"]["variants"]
        put_slot(service, "even", variants=[variant | {"weight": 2} for variant in variants])
        assert split(service) == EXPECTED["split"]
        assert sum(each["requests"] for each in ok(service.http.get("/slots/even/experiment"))["variants"]) == 60


@pytest.mark.parametrize("scripts_run", range(6))
def test_a_migration_that_is_cut_short_is_finished_by_the_next_worker(old_redis, tmp_path, scripts_run):
    async def die_in_the_middle(link):
        run, left = link.run, iter(range(scripts_run))

        async def run_some(call):
            if next(left, None) is None:
                raise UnavailableError
            return await run(call)

        link.run = run_some
        try:
            await migrations.migrate(link, 2)
        except UnavailableError:
            assert old_redis.client.hexists(keys.META, "migrating:2") == bool(scripts_run)

    on_link(old_redis.url, die_in_the_middle)
    with Threaded(old_redis.url, tmp_path) as service:
        stored = ok(service.http.get("/items?limit=1000"))["items"]
        assert {(each["id"], each["data"]["url"], each["hidden"]) for each in stored} == {
            (f"s{number}", f"https://news.example/{number}", number == 249) for number in range(250)
        }
        assert service.http.get(f"/click/{EXPECTED['token']}").headers["location"] == "https://news.example/7"
    assert old_redis.client.hmget(keys.META, ["format", "migrating:2"]) == [b"2", None]


def test_no_release_can_write_items_or_settings_into_another_format(old_redis):
    with pytest.raises(UnavailableError, match="not in format"):
        on_link(old_redis.url, lambda link: items.write(link, [Item(id="new")]))
    on_link(old_redis.url, lambda link: migrations.migrate(link, 2))
    for old_key in ("ennui:{catalogue}:numbers", "ennui:{catalogue}:slots"):  # what format 1's scripts read first
        with pytest.raises(ResponseError, match="WRONGTYPE"):
            old_redis.client.hget(old_key, "any")
