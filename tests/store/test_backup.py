import shutil
import subprocess

import pytest
from redis import Redis

from ennui.settings import Settings
from ennui.store import embedded, keys
from loadtest.harness.processes import RedisServer, wait_until
from tests.calls import click_all, history, put_items, recommend_many
from tests.commands import run_ennui
from tests.store.threaded import Threaded


@pytest.fixture
def ennui(tmp_path, capfd):
    return lambda data, *words: run_ennui({"ENNUI_DATA_DIR": str(tmp_path / data)}, capfd, *words)


def store(folder):
    return embedded.redis_url(Settings(data_dir=folder))


def serve_and_click_half(service):
    put_items(service, "only")
    items = recommend_many(service, 20)
    click_all(service, items[:10])
    return items


def assert_holds_those_clicks(service, items):
    assert click_all(service, items) == {"duplicate": 10, "recorded": 10}
    assert (history(service, "only")["impressions"], history(service, "only")["feedback"]) == (20, 20)


def test_a_backup_of_a_running_service_restores_its_histories_and_tokens_elsewhere(ennui, tmp_path):
    file = tmp_path / "a backup.rdb"
    with store(tmp_path / "old place") as url, Threaded(url, tmp_path) as service:
        items = serve_and_click_half(service)
        assert ennui("old place", "backup", file).status == 0
        assert "stop it first" in ennui("old place", "restore", file, "--replace").err
    assert file.stat().st_mode & 0o077 == 0
    assert ennui("new", "restore", file).status == 0
    with store(tmp_path / "new") as url, Threaded(url, tmp_path) as service:
        assert_holds_those_clicks(service, items)


def test_nothing_is_overwritten_unasked_and_replaced_data_is_kept(ennui, tmp_path):
    file = tmp_path / "backup.rdb"
    assert "there is no store" in ennui("data", "backup", file).err
    backed_up = ennui("data", "key").out
    ennui("data", "backup", file)
    later, saved = ennui("data", "key", "--rotate").out, file.read_bytes()
    assert "--replace" in ennui("data", "backup", file).err
    assert "--replace" in ennui("data", "restore", file).err
    assert file.read_bytes() == saved
    restored = ennui("data", "restore", file, "--replace")
    assert ennui("data", "key").out == backed_up
    (kept,) = tmp_path.glob("data/store/replaced-*")
    assert str(kept) in restored.out
    shutil.copytree(kept, tmp_path / "other/store/appendonlydir")
    assert ennui("other", "key").out == later


def test_a_file_that_cannot_be_used_is_refused_and_changes_nothing(ennui, tmp_path):
    key = ennui("data", "key").out
    with store(tmp_path / "other") as url, Redis.from_url(url) as redis:
        ennui("other", "backup", tmp_path / "foreign")
        ennui("other", "key")
        redis.hset(keys.META, "format", 99)
        ennui("other", "backup", tmp_path / "newer")
    whole = (tmp_path / "newer").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-20])
    (tmp_path / "altered").write_bytes(whole.replace(b"admin_key", b"admin_kez"))
    causes = {
        "foreign": "no data of Ennui's",
        "newer": "format version 99",
        "cut": "damaged",
        "altered": "damaged",
        "missing": "No such file",
    }
    for name, cause in causes.items():
        refused = ennui("data", "restore", tmp_path / name, "--replace")
        assert (refused.status, cause in refused.err) == (1, True), refused.err
    assert ennui("data", "key").out == key
    assert {path.name for path in (tmp_path / "data/store").iterdir()} == {"appendonlydir", "lock", "valkey.log"}


def test_the_documented_procedure_restores_an_external_redis(tmp_path, capfd):
    (tmp_path / "new").mkdir()
    with RedisServer(tmp_path / "old", repl_diskless_sync_delay="0") as old, Threaded(old.url, tmp_path) as service:
        items = serve_and_click_half(service)
        assert "own backups" in run_ennui({"ENNUI_REDIS_URL": old.url}, capfd, "backup", tmp_path / "file").err
        copy = [embedded.tool("redis-cli"), "-u", old.url, "--rdb", tmp_path / "new/dump.rdb"]
        subprocess.run(copy, check=True, capture_output=True)
    with RedisServer(tmp_path / "new", appendonly="no") as new:
        new.client.config_set("appendonly", "yes")
        wait_until(lambda: not any(new.client.info()[f"aof_rewrite_{state}"] for state in ("in_progress", "scheduled")))
    with RedisServer(tmp_path / "new") as new, Threaded(new.url, tmp_path) as service:
        assert_holds_those_clicks(service, items)
