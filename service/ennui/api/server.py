"""Runs the service: the store if it is embedded, and uvicorn's workers."""

import asyncio
import logging
import logging.config
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import APIRouter
from uvicorn.supervisors import Multiprocess

from ennui.api.app import create_app
from ennui.api.connections import BoundedProtocol
from ennui.api.front import Front
from ennui.errors import UnavailableError
from ennui.logs import log_config
from ennui.serving.warm_up import warm_up
from ennui.settings import Settings
from ennui.store import embedded, meta
from ennui.store.link import Link

_KEEP_ALIVE_SECONDS = 75  # longer than a gateway's 60, so that the gateway is the one to close
_DRAIN_SECONDS = 8
_SILENT_WORKER_SECONDS = 60
_SLOW_WARM_UP_SECONDS = 3

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _AppFactory:
    """uvicorn sends this to each worker process."""

    settings: Settings
    redis_url: str
    meters_folder: Path
    routers: Sequence[APIRouter]

    def __call__(self) -> Front:
        if parent := multiprocessing.parent_process():
            threading.Thread(target=_stop_after, args=[parent], daemon=True).start()
        front = create_app(self.settings, self.redis_url, self.meters_folder)
        for router in self.routers:
            front.app.include_router(router)
        return front


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # While uvicorn holds a worker's end of their pipe too, one that dies during a ping is waited for as if silent.
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()


def serve(
    settings: Settings,
    host: str,
    port: int,
    workers: int,
    *,
    routers: Sequence[APIRouter] = (),
    on_bound: Callable[[int], None] = lambda port: None,
) -> None:
    """The demo adds `routers`, which only a lone worker can take, and learns its port from `on_bound`."""
    logging.config.dictConfig(log_config(settings.log_level))
    # uvicorn raises the signal again once it has drained, and by default that would skip the cleaning up here.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with embedded.redis_url(settings) as redis_url, tempfile.TemporaryDirectory(prefix="ennui-meters-") as folder:
        asyncio.run(_check_store(redis_url))
        notice = threading.Timer(
            _SLOW_WARM_UP_SECONDS, logger.info, ["Loading the policies; the first start compiles them"]
        )
        notice.daemon = True
        notice.start()
        warm_up()
        notice.cancel()
        config = uvicorn.Config(
            _AppFactory(settings, redis_url, Path(folder), routers),
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http=BoundedProtocol,
            ws="none",
            lifespan="on",
            log_config=log_config(settings.log_level),
            access_log=False,  # addresses hold viewers' ids, contexts and tokens
            proxy_headers=False,  # a proxy is trusted by its own address
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=_SILENT_WORKER_SECONDS,
        )
        with config.bind_socket() as listener, suppress(KeyboardInterrupt):
            logger.info("Serving on http://%s:%d", host, listener.getsockname()[1])
            on_bound(listener.getsockname()[1])
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                _Supervisor(config, [listener]).run()


async def _check_store(redis_url: str) -> None:
    """A bad address or a newer format stops the start. An absent Redis does not."""
    link = Link(redis_url)
    try:
        with suppress(UnavailableError):
            await meta.read_secrets(link)
    finally:
        await link.close()


def _stop_after(parent: multiprocessing.process.BaseProcess) -> None:
    """Workers whose parent was killed would otherwise hold the port for ever."""
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
