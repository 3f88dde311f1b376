"""Builds one worker's application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from ennui.api import (
    changes,
    dashboard,
    health,
    items,
    keys,
    links,
    metrics,
    privacy,
    public,
    reports,
    slots,
    snippet,
    uploads,
)
from ennui.api.bodies import add_body_schemas
from ennui.api.front import Front
from ennui.api.meters import Meters
from ennui.api.problems import described, handle_errors
from ennui.contract.public import Problem
from ennui.serving.warm_up import warm_up
from ennui.serving.worker import Worker
from ennui.settings import Settings

ROUTERS = [
    public.router,
    links.router,
    snippet.router,
    items.router,
    items.editing,
    items.deleting,
    uploads.router,
    slots.router,
    slots.steering,
    reports.router,
    health.router,
    metrics.router,
    privacy.router,
    keys.router,
    changes.router,
    dashboard.router,
]


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        add_body_schemas(document)
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


def create_app(settings: Settings, redis_url: str, meters_folder: Path) -> Front:
    worker = Worker(settings, redis_url)
    meters = Meters(worker, meters_folder)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up()
        async with worker.running():
            sharing = asyncio.create_task(meters.share())
            yield
            sharing.cancel()

    app = Api(
        title="Ennui",
        summary="A recommendation service that knows when people are bored.",
        version=version("ennui"),
        lifespan=lifespan,
        responses=described(400),
        redirect_slashes=False,
        docs_url=None,
        redoc_url=None,
    )
    app.state.worker, app.state.meters = worker, meters
    handle_errors(app)
    for router in ROUTERS:
        app.include_router(router)
    return Front(app, worker, meters)
