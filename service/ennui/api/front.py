"""The outermost application: CORS for the public routes, request metrics, and a short cut to the two busy routes."""

from time import perf_counter

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import Message, Receive, Scope, Send

from ennui.api import public
from ennui.api.meters import Meters
from ennui.api.problems import problem
from ennui.errors import EnnuiError
from ennui.serving.worker import Worker

_SHORT_CUTS: dict[tuple[str, str], public.Handler] = {
    ("POST", "/recommend"): public.recommend,
    ("GET", "/recommend"): public.recommend_by_query,
    ("POST", "/feedback"): public.feedback,
}
_CROSS_ORIGIN_PATHS = ("/recommend", "/feedback", "/ennui.js")
_JSON, _NO_STORE = (b"content-type", b"application/json"), (b"cache-control", b"no-store")


class Front:
    def __init__(self, app: FastAPI, worker: Worker, meters: Meters) -> None:
        self.app = app
        self._worker = worker
        self._meters = meters
        origins = worker.settings.cors_origins
        self._with_cors = CORSMiddleware(
            self._dispatch,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_credentials="*" not in origins,  # any site at all must not read what a viewer's cookie earns
            max_age=7200,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        scope["ennui.headers"] = headers = dict(scope["headers"])
        if b"origin" in headers and scope["path"] in _CROSS_ORIGIN_PATHS:
            return await self._with_cors(scope, receive, send)
        return await self._dispatch(scope, receive, send)

    async def _dispatch(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path = perf_counter(), scope["path"]
        handler = _SHORT_CUTS.get((scope["method"], path))
        if handler is None:
            return await self._route(scope, receive, send, started)
        try:
            body = await handler(self._worker, scope, scope["ennui.headers"], receive)
        except EnnuiError as error:
            await problem(error.status, str(error))(scope, receive, send)
            return self._meters.count_request(path, error.status, perf_counter() - started)
        headers = [_JSON, _NO_STORE, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        return self._meters.count_request(path, 200, perf_counter() - started)

    async def _route(self, scope: Scope, receive: Receive, send: Send, started: float) -> None:
        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path_format", "other")
                self._meters.count_request(route, message["status"], perf_counter() - started)
            await send(message)

        await self.app(scope, receive, send_and_count)
