import signal
import stat
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
import pytest
from redis import Redis

from ennui.errors import UnavailableError
from ennui.settings import Settings
from ennui.store import embedded
from loadtest.harness.processes import wait_until
from tests.calls import click_all, history, put_items, recommend_many, totals
from tests.commands import run_ennui
from tests.store.threaded import Threaded


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def server_of(url):
    with Redis.from_url(url) as redis:
        return psutil.Process(redis.info()["process_id"])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_kill_and_a_clean_stop_lose_nothing_and_leave_nothing_running(start_service, workers, tmp_path):
    service = start_service(workers)
    put_items(service, "only")
    items = recommend_many(service, 30)
    assert click_all(service, items[:10]) == {"recorded": 10}

    family = psutil.Process(service.pid).children(recursive=True)
    service.kill()
    wait_until(lambda: all(map(is_gone, family)), 30, "its processes ending")
    service.start()
    assert click_all(service, items[:20]) == {"duplicate": 10, "recorded": 10}

    family = psutil.Process(service.pid).children(recursive=True)
    service.signal(signal.SIGTERM)
    assert service.popen.wait(30) == 0
    wait_until(lambda: all(map(is_gone, family)), 30, "its processes ending")
    assert "Traceback" not in service.log.read_text()

    settings = Settings(data_dir=service.env["ENNUI_DATA_DIR"])
    with embedded.redis_url(settings) as url, Threaded(url, tmp_path) as again:
        assert click_all(again, items) == {"duplicate": 20, "recorded": 10}
        for report in (totals(again), history(again, "only")):
            assert (report["impressions"], report["feedback"]) == (30, 30)


def test_a_server_that_lost_its_keeper_does_not_block_the_next_start(tmp_path):
    settings = Settings(data_dir=tmp_path)
    with embedded.redis_url(settings) as url, Redis.from_url(url) as redis:
        redis.set("kept", 1)
        stray = server_of(url)
        stray.parent().kill()
    with embedded.redis_url(settings) as url, Redis.from_url(url) as redis:
        assert redis.get("kept") == b"1"
        wait_until(lambda: is_gone(stray))


def test_the_files_and_the_socket_are_the_owners_alone_and_no_port_is_open(tmp_path):
    with embedded.redis_url(Settings(data_dir=tmp_path / "data")) as url:
        socket = Path(unquote(urlsplit(url).path))
        paths = [socket, socket.parent, tmp_path / "data", *(tmp_path / "data").rglob("*")]
        assert any(path.suffix == ".aof" for path in paths)
        assert [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []
        assert server_of(url).net_connections("inet") == []


def test_a_second_service_on_the_same_data_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_LOCK_WAIT_SECONDS", 0.1)
    settings = Settings(data_dir=tmp_path)
    refusal = pytest.raises(UnavailableError, match="another Ennui is using")
    with embedded.redis_url(settings), refusal, embedded.redis_url(settings):
        pass


def test_a_damaged_store_stops_the_start_with_the_servers_reason_and_is_left_as_it_is(tmp_path, capfd):
    env = {"ENNUI_DATA_DIR": str(tmp_path)}
    run_ennui(env, capfd, "key")
    (file,) = tmp_path.rglob("*.incr.aof")
    damaged = b"not a command\r\n" + file.read_bytes()
    file.write_bytes(damaged)
    refused = run_ennui(env, capfd, "key")
    assert refused.status == 1
    assert "valkey-check-aof" in refused.err
    assert file.read_bytes() == damaged


def test_ennui_key_prints_one_key_with_or_without_a_running_service_until_rotated(tmp_path, capfd):
    def key(*options):
        return run_ennui({"ENNUI_DATA_DIR": str(tmp_path)}, capfd, "key", *options).out.strip()

    def status(key):
        return service.http.get("/slots", headers={"Authorization": f"Bearer {key}"}).status_code

    before = key()
    assert len(before) >= 32
    with embedded.redis_url(Settings(data_dir=tmp_path)) as url, Threaded(url, tmp_path, key=None) as service:
        assert (key(), status(before)) == (before, 200)
        after = key("--rotate")
        assert (status(after), status(before)) == (200, 401)
    assert key() == after
