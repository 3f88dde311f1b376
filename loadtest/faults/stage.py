"""The processes that faults are done to. Each is started when first needed, and again if a fault left it stopped."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from loadtest.faults import ahead, relay
from loadtest.harness.processes import Process, RedisServer, Service, free_port, wait_until


class Relay(Process):
    def __init__(self, folder: Path, redis_port: int) -> None:
        self.port = free_port()
        super().__init__([sys.executable, "-P", relay.__file__, str(self.port), str(redis_port)], folder / "relay.log")

    def ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Stage:
    """`first` has two workers. `second` has one, a clock that is a minute ahead, and a relay before the same Redis."""

    def __init__(self, folder: Path) -> None:
        self.redis = RedisServer(folder / "redis", appendfsync="always")
        self.relay = Relay(folder, self.redis.port)
        self.first = Service(folder / "first", 2, ENNUI_REDIS_URL=self.redis.url)
        through_relay = f"redis://127.0.0.1:{self.relay.port}"
        self.second = Service(folder / "second", 1, ENNUI_REDIS_URL=through_relay)
        self.second.command[1:3] = ["-P", ahead.__file__]  # in place of `-m ennui`
        self.embedded = Service(folder / "embedded")

    def instances(self) -> tuple[Service, Service]:
        self.start(self.redis, self.relay)
        self.start(self.first, self.second)
        self.wait_for_workers()
        return self.first, self.second

    def start(self, *processes: Process) -> None:
        stopped = [process for process in processes if not process.popen or process.popen.poll() is not None]
        with ThreadPoolExecutor() as pool:
            list(pool.map(Process.start, stopped))

    def workers(self) -> list[psutil.Process]:
        """Those of `first` that have reached Redis."""
        found = []
        for child in psutil.Process(self.first.pid).children():
            with suppress(psutil.Error):  # it was killed
                if any(link.raddr and link.raddr.port == self.redis.port for link in child.net_connections("tcp4")):
                    found.append(child)
        return found

    def wait_for_workers(self) -> None:
        def both_run() -> bool:
            time.sleep(0.1)  # listing sockets is costly, and would slow the start that it waits for
            return len(self.workers()) == 2

        wait_until(both_run, 120, "two workers running")

    def tracebacks(self) -> list[str]:
        logs = [service.log for service in (self.first, self.second, self.embedded) if service.log.exists()]
        return [line for log in logs for line in log.read_text().splitlines() if "Traceback" in line]

    def close(self) -> None:
        for processes in ((self.first, self.second, self.embedded), (self.relay, self.redis)):
            with ThreadPoolExecutor() as pool:
                list(pool.map(Process.stop, processes))
