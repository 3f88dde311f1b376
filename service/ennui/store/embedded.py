"""The embedded server: one pinned build of Valkey, on a private socket, with its files in the data directory."""

import fcntl
import hashlib
import math
import os
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from redis import Redis, RedisError

from ennui.errors import UnavailableError
from ennui.programs import program
from ennui.settings import Settings

PACKAGE = "valkey-server ==9.0.3"
_LOCK_WAIT_SECONDS = 20  # a service that was killed leaves a store that takes a moment to stop
_LOG_LINES_SHOWN = 3


@contextmanager
def redis_url(settings: Settings, *, share: bool = False) -> Iterator[str]:
    """The configured Redis, or the embedded one for as long as this lasts. With `share`, a running one will do."""
    if settings.redis_url:
        yield settings.redis_url
        return
    folder = store_folder(settings.data_dir)
    with lock_file(folder) as lock:
        _wait(lambda: take(lock) or (share and _answers(folder)), _LOCK_WAIT_SECONDS)
        if take(lock):
            with running(folder, lock) as url:
                yield url
        elif share and _answers(folder):
            yield _url(folder)
        else:
            raise UnavailableError(
                f"another Ennui is using {settings.data_dir}. Stop it, choose another ENNUI_DATA_DIR, "
                "or point both at one Redis with ENNUI_REDIS_URL."
            )


def store_folder(data_dir: Path) -> Path:
    folder = data_dir.expanduser().resolve() / "store"
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)  # a copied one may have come with other rights
    except OSError as error:
        raise UnavailableError(f"ENNUI_DATA_DIR cannot be used: {error}") from error
    return folder


def lock_file(folder: Path) -> IO[str]:
    (folder / "lock").touch(mode=0o600)
    return (folder / "lock").open()


def take(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def tool(name: str) -> Path:
    try:
        return program(PACKAGE, name)
    except UnavailableError as error:
        raise UnavailableError(f"{error}\nSet ENNUI_REDIS_URL to use a Redis of your own.") from error


def stop_stray(folder: Path) -> None:
    """With the lock in hand, a server that answers has lost its keeper."""
    with suppress(RedisError), Redis.from_url(_url(folder), socket_timeout=_LOCK_WAIT_SECONDS) as stray:
        stray.shutdown()


@contextmanager
def running(folder: Path, lock: IO[str]) -> Iterator[str]:
    stop_stray(folder)
    options = {
        "port": "0",
        "unixsocket": str(_socket(folder)),
        "unixsocketperm": "600",
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "logfile": "valkey.log",
        "loglevel": "warning",
    }
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    with subprocess.Popen(
        [sys.executable, "-Pm", "ennui.store.keeper", str(tool("valkey-server")), *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=folder,
        umask=0o077,
        pass_fds=[lock.fileno()],  # held until the server has stopped, even if this process is killed
        start_new_session=True,  # Ctrl-C must not reach the store before the workers have drained
    ) as keeper:
        _wait(lambda: keeper.poll() is not None or _answers(folder), math.inf)  # a large store loads for long
        if keeper.poll() is not None:
            raise UnavailableError(f"the embedded server did not start. {_last_words(folder / 'valkey.log')}")
        assert keeper.stdin
        keeper.stdin.write(b"!")
        yield _url(folder)


def _last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    return "\n".join([f"{log} ends:", *lines[-_LOG_LINES_SHOWN:]])


def _url(folder: Path) -> str:
    return f"unix://{quote(str(_socket(folder)))}"


def _socket(folder: Path) -> Path:
    """Outside the data directory, as a socket's path may be only about 100 bytes long."""
    private = Path("/tmp") / f"ennui-{os.getuid()}"
    private.mkdir(mode=0o700, exist_ok=True)
    found = private.lstat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise UnavailableError(f"{private} must be a folder that only this user can open")
    return private / f"{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.sock"


def _answers(folder: Path) -> bool:
    with suppress(RedisError), Redis.from_url(_url(folder)) as server:
        return bool(server.ping())
    return False


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
