"""A worker on a thread of this process: the same server and application, without a new interpreter's start-up."""

import asyncio
import gc
import threading

import httpx
import uvicorn

from ennui.api.app import create_app
from ennui.settings import Settings
from loadtest.harness.processes import free_port, wait_until


class Threaded:
    def __init__(self, redis_url, folder, timeout_seconds=10, key="threaded"):
        self._redis_url, self._folder = redis_url, folder
        self._settings = Settings(admin_key=key, redis_patience_seconds=timeout_seconds)
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def __enter__(self):
        self._thresholds = gc.get_threshold()
        front = create_app(self._settings, self._redis_url, self._folder)
        self.worker = front.app.state.worker
        self._server = uvicorn.Server(uvicorn.Config(front, port=self._port, ws="none", log_config=None))
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()])
        self._thread.start()
        wait_until(lambda: self._server.started or not self._thread.is_alive(), 180, "the worker being up")
        headers = {"Authorization": "Bearer threaded"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()
        gc.unfreeze()
        gc.set_threshold(*self._thresholds)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _serve(self):
        self._loop = asyncio.get_running_loop()
        await self._server.serve()
