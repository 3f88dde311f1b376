"""Real servers on free ports of this machine, for tests, benchmarks and fault runs."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx
from redis import Redis, RedisError

from ennui.programs import program
from ennui.store.embedded import PACKAGE

_START_SECONDS = 180  # the first start compiles the policies
_STOP_SECONDS = 20


def free_port() -> int:
    """Below the range that outgoing connections use, so that none takes it while a server restarts."""
    while True:
        port = 12_000 + secrets.randbelow(20_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def wait_until(condition: Callable[[], object], seconds: float = 10, what: str = "the condition") -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what} did not hold within {seconds} s")
        time.sleep(0.02)


class Process:
    """Can be stopped and started again. As a context manager it runs for the length of the block."""

    def __init__(self, command: Sequence[str], log: Path, env: dict[str, str] | None = None) -> None:
        self.command = list(command)
        self.log = log
        self.env = env
        self.popen: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self.popen
        return self.popen.pid

    def ready(self) -> bool:
        return True

    def start(self) -> Self:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            popen = self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, env=self.env, cwd=self.log.parent
            )
        try:
            wait_until(lambda: popen.poll() is not None or self.ready(), _START_SECONDS, f"{self.command[0]} being up")
        except BaseException:
            self.kill()
            raise
        if popen.poll() is not None:
            raise RuntimeError(f"{self.command} ended:\n{self.log.read_text()[-3000:]}")
        return self

    def signal(self, number: int) -> None:
        if self.popen:
            self.popen.send_signal(number)

    def stop(self) -> None:
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            if self.popen:
                self.popen.wait(_STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        if self.popen:
            self.popen.kill()
            self.popen.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


class RedisServer(Process):
    """The embedded store's build, over TCP. Options are configuration directives, with `_` for `-`."""

    def __init__(self, folder: Path, executable: Path | None = None, **options: str) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        options = {"port": str(self.port), "bind": "127.0.0.1", "appendonly": "yes", "save": ""} | options
        arguments = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
        super().__init__([str(executable or program(PACKAGE, "valkey-server")), *arguments], folder / "redis.log")
        self.client = Redis.from_url(self.url, password=options.get("requirepass"), socket_timeout=10)

    def ready(self) -> bool:
        with suppress(RedisError):
            return bool(self.client.ping())
        return False

    def kill(self) -> None:
        super().kill()
        self.client.connection_pool.disconnect()


class Service(Process):
    """`ennui serve`. Settings are environment variables; with no `ENNUI_REDIS_URL` the store is embedded."""

    def __init__(self, folder: Path, workers: int = 1, **settings: str) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.key = settings.get("ENNUI_ADMIN_KEY", secrets.token_hex(16))
        env = {name: value for name, value in os.environ.items() if not name.startswith("ENNUI_")}
        env |= {"ENNUI_DATA_DIR": str(folder / "data"), "ENNUI_URL": self.url, "ENNUI_ADMIN_KEY": self.key} | settings
        command = [sys.executable, "-m", "ennui", "serve", "--port", str(self.port), "--workers", str(workers)]
        super().__init__(command, folder / "ennui.log", env)
        self.http = self._client()

    def ready(self) -> bool:
        with suppress(httpx.TransportError):
            return self.http.get("/healthz", timeout=1).is_success
        return False

    def kill(self) -> None:
        super().kill()
        self.http.close()
        self.http = self._client()

    def _client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
