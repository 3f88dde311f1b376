"""Backups, as RDB files: one moment of the whole store, secrets included."""

import asyncio
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from os import fsync
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from redis import Redis

from ennui.errors import InvalidError, UnavailableError
from ennui.settings import Settings
from ennui.store import embedded, keys, meta
from ennui.store.link import Link

_DATA = "appendonlydir"
_BASE = "appendonly.aof.1.base.rdb"


def back_up(settings: Settings, file: Path, *, replace: bool) -> None:
    """Whether or not the service is running. The file appears only once it is whole."""
    folder = _folder(settings)
    if file.exists() and not (replace and file.is_file()):
        raise InvalidError(f"{file} exists; --replace overwrites a file")
    if not (folder / _DATA).exists():
        raise InvalidError(f"there is no store in {settings.data_dir}; set ENNUI_DATA_DIR to the service's")
    with embedded.redis_url(settings, share=True) as url, _workspace(file.parent) as workspace:
        draft = workspace / "backup.rdb"
        with Redis.from_url(url) as server:
            server.config_set("repl-diskless-sync-delay", 0)  # it would wait for other replicas to join
        _run("valkey-cli", "-s", unquote(urlsplit(url).path), "--rdb", draft, failure="the backup failed")
        _run("valkey-check-rdb", draft, failure="the backup came out damaged")
        draft.replace(file)


def restore(settings: Settings, file: Path, *, replace: bool) -> Path | None:
    """Returns where the data that it replaced is now kept."""
    folder = _folder(settings)
    with embedded.lock_file(folder) as lock:
        if not embedded.take(lock):
            raise InvalidError(f"Ennui is running on {settings.data_dir}; stop it first")
        if (folder / _DATA).exists() and not replace:
            raise InvalidError(f"{settings.data_dir} holds data; --replace sets it aside and restores")
        embedded.stop_stray(folder)
        with _workspace(folder) as workspace:
            _lay_out(file, workspace / _DATA)
            _try_out(file, workspace, lock)
            kept = None
            if (folder / _DATA).exists():
                kept = (folder / _DATA).rename(folder / f"replaced-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z")
            (workspace / _DATA).rename(folder / _DATA)
    return kept


def _lay_out(file: Path, data: Path) -> None:
    """A server with an append-only file ignores dump.rdb, so the backup becomes that file's base."""
    data.mkdir(mode=0o700)
    with file.open("rb") as source, _created(data / _BASE) as base:
        shutil.copyfileobj(source, base)
    with _created(data / "appendonly.aof.manifest") as manifest:
        manifest.write(f"file {_BASE} seq 1 type b\n".encode())
    _run("valkey-check-rdb", data / _BASE, failure=f"{file} is damaged, or is not a backup")


def _try_out(file: Path, workspace: Path, lock: IO[str]) -> None:
    async def check(link: Link) -> None:
        try:
            async with link.client() as redis:
                if not await redis.exists(keys.META):
                    raise InvalidError(f"{file} holds no data of Ennui's")
            await meta.read_secrets(link)  # refuses a newer format
        finally:
            await link.close()

    with embedded.running(workspace, lock) as url:
        asyncio.run(check(Link(url)))


def _folder(settings: Settings) -> Path:
    if settings.redis_url:
        raise InvalidError("this is for the embedded store. With ENNUI_REDIS_URL, use that Redis's own backups")
    return embedded.store_folder(settings.data_dir)


@contextmanager
def _workspace(parent: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".ennui-", dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise InvalidError(str(error)) from error


@contextmanager
def _created(path: Path) -> Iterator[IO[bytes]]:
    path.touch(mode=0o600)
    with path.open("wb") as file:
        yield file
        file.flush()
        fsync(file)


def _run(tool: str, *arguments: str | Path, failure: str) -> None:
    done = subprocess.run(
        [embedded.tool(tool), *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, umask=0o077
    )
    if done.returncode:
        raise UnavailableError(f"{failure}:\n{done.stdout.decode(errors='replace').strip()[-600:]}")
