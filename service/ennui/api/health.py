"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from ennui.api.access import TheCache
from ennui.api.problems import described
from ennui.errors import UnavailableError
from ennui.store.meta import NewerFormatError

router = APIRouter(tags=["operations"])


class Healthy(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
@router.head("/healthz", include_in_schema=False)
async def healthz() -> Healthy:
    """The process answers, with or without Redis."""
    return Healthy()


@router.get("/readyz", responses=described(503))
@router.head("/readyz", include_in_schema=False)
async def readyz(cache: TheCache) -> Healthy:
    """The catalogue is loaded and Redis answers."""
    if isinstance(cache.fault, NewerFormatError):
        raise UnavailableError(str(cache.fault))
    if cache.fault:
        raise UnavailableError("Redis is unavailable")
    return Healthy()
