"""The embedded server: one pinned build of Valkey, on a private socket, with its files in the data directory."""

import fcntl
import hashlib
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
_LOCK_WAIT_SECONDS = 10
_START_WAIT_SECONDS = 120


@contextmanager
def redis_url(settings: Settings, *, share: bool = False) -> Iterator[str]:
    """The configured Redis, or the embedded one for as long as this lasts. With `share`, a running one will do."""
    if settings.redis_url:
        yield settings.redis_url
        return
    folder = store_folder(settings.data_dir)
    url = f"unix://{quote(str(_socket(folder)))}"
    (folder / "lock").touch(mode=0o600)
    with (folder / "lock").open() as lock:
        if _wait(lambda: _locked(lock), 0 if share else _LOCK_WAIT_SECONDS):
            with _running(folder, url, lock):
                yield url
        elif share and _wait(lambda: _answers(url), _LOCK_WAIT_SECONDS):
            yield url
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
    except OSError as error:
        raise UnavailableError(f"ENNUI_DATA_DIR cannot be used: {error}") from error
    return folder


@contextmanager
def _running(folder: Path, url: str, lock: IO[str]) -> Iterator[None]:
    try:
        server = program(PACKAGE, "valkey-server")
    except UnavailableError as error:
        raise UnavailableError(f"{error}\nSet ENNUI_REDIS_URL to use a Redis of your own.") from error
    # With the lock in hand, a server that answers has lost its keeper.
    with suppress(RedisError), Redis.from_url(url, socket_timeout=_LOCK_WAIT_SECONDS) as stray:
        stray.shutdown()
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
        [sys.executable, "-m", "ennui.store.keeper", str(server), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd=folder,
        umask=0o077,
        pass_fds=[lock.fileno()],  # held until the server has stopped, even if this process is killed
        start_new_session=True,  # Ctrl-C must not reach the store before the workers have drained
    ):
        if not _wait(lambda: _answers(url), _START_WAIT_SECONDS):
            raise UnavailableError(f"the embedded server did not start; see {folder / 'valkey.log'}")
        yield


def _socket(folder: Path) -> Path:
    """Outside the data directory, as a socket's path may be only about 100 bytes long."""
    private = Path("/tmp") / f"ennui-{os.getuid()}"
    private.mkdir(mode=0o700, exist_ok=True)
    found = private.lstat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise UnavailableError(f"{private} must be a folder that only this user can open")
    return private / f"{hashlib.sha256(bytes(folder)).hexdigest()[:16]}.sock"


def _locked(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _answers(url: str) -> bool:
    with suppress(RedisError), Redis.from_url(url) as server:
        return bool(server.ping())
    return False


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True
