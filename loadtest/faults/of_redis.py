"""What can happen to Redis."""

import signal
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from loadtest.faults.relay import DROPPED
from loadtest.faults.stage import Stage
from loadtest.faults.trial import Trial
from loadtest.harness.processes import Service, wait_until

_TIMES = 5


def redis_killed(stage: Stage, trial: Trial) -> None:
    with trial.under_load(*stage.instances()):
        trial.outage(stage.redis.kill, stage.redis.start)


def redis_paused(stage: Stage, trial: Trial) -> None:
    """It wakes to find the calls that were given up on, and runs them."""
    with trial.under_load(*stage.instances()):
        trial.outage(partial(stage.redis.signal, signal.SIGSTOP), partial(stage.redis.signal, signal.SIGCONT))


def redis_full(stage: Stage, trial: Trial) -> None:
    limit = partial(stage.redis.client.config_set, "maxmemory")
    with trial.under_load(*stage.instances()):
        trial.outage(partial(limit, 1), partial(limit, 0))


def redis_read_only(stage: Stage, trial: Trial) -> None:
    """A replica of a primary that never answers: itself."""
    follow = stage.redis.client.replicaof
    with trial.under_load(*stage.instances()):
        trial.outage(partial(follow, "127.0.0.1", stage.redis.port), partial(follow, "NO", "ONE"))


def scripts_flushed(stage: Stage, trial: Trial) -> None:
    with trial.under_load(*stage.instances()):
        for _ in range(_TIMES):
            stage.redis.client.script_flush()
            time.sleep(0.05)
        trial.settle()
    trial.expect_no_trouble()


def replies_dropped(stage: Stage, trial: Trial) -> None:
    def drops() -> int:
        return stage.relay.log.read_text().count(DROPPED)

    with trial.under_load(*stage.instances()):
        before = drops()
        stage.relay.signal(signal.SIGUSR1)
        try:
            wait_until(lambda: drops() >= before + 30, 60, "replies being dropped")
        finally:
            stage.relay.signal(signal.SIGUSR2)
        trial.settle()
    trial.notes.append(f"{drops() - before} replies dropped")


def redis_absent_at_start(stage: Stage, trial: Trial) -> None:
    first, second = stage.first, stage.second
    second.stop()
    stage.start(stage.redis, stage.relay)
    stage.start(first)

    def start_without_redis() -> None:
        stage.redis.kill()
        second.start()
        answer = second.http.post("/recommend", json={"slot": trial.shelf.slot}).raise_for_status().json()
        trial.audit.expect(answer["degraded"] and not answer["items"], f"before reaching Redis: {answer}")
        trial.audit.expect(second.http.get("/readyz").status_code == 503, "it was ready before reaching Redis")
        trial.use(first, second)

    with trial.under_load(first):
        trial.outage(start_without_redis, stage.redis.start, seconds=0.3)


def embedded_killed(stage: Stage, trial: Trial) -> None:
    stage.start(stage.embedded)
    with trial.under_load(stage.embedded):
        for _ in range(2):
            (server,) = _keeper(stage.embedded).children()
            server.kill()
            wait_until(lambda: server not in _keeper(stage.embedded).children(), 60, "a restart")  # noqa: B023
            trial.settle()


def disk_full(stage: Stage, trial: Trial) -> None:
    """A limit on file size fails a write part-way, as a full disk does, and needs no privilege."""
    stage.start(stage.embedded)
    keeper = _keeper(stage.embedded)

    def limit_files(size: int) -> None:
        with suppress(psutil.NoSuchProcess):  # the server is dying and being started again
            keeper.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
            for server in keeper.children():
                server.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    def fill() -> None:
        (file,) = Path(keeper.cwd()).glob("appendonlydir/*.incr.aof")
        limit_files(file.stat().st_size + 5000)

    with trial.under_load(stage.embedded):
        trial.outage(fill, partial(limit_files, psutil.RLIM_INFINITY))


def _keeper(service: Service) -> psutil.Process:
    (keeper,) = (child for child in psutil.Process(service.pid).children() if "ennui.store.keeper" in child.cmdline())
    return keeper
