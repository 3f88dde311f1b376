"""What routes depend on: the worker, the admin key, and a slot by name."""

from hmac import compare_digest
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.convertors import PathConvertor, register_url_convertor

from ennui import limits
from ennui.api.problems import described
from ennui.contract.slots import NAME_PATTERN
from ennui.errors import UnauthorizedError
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.worker import Worker


class AnyText(PathConvertor):
    regex = "(?s:.+)"


register_url_convertor("text", AnyText())


async def _worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


TheWorker = Annotated[Worker, Depends(_worker)]


async def _cache(worker: TheWorker) -> CatalogueCache:
    return worker.cache


TheCache = Annotated[CatalogueCache, Depends(_cache)]
SlotName = Annotated[str, Path(max_length=limits.NAME_LENGTH, pattern=NAME_PATTERN)]


async def _slot(cache: TheCache, name: SlotName) -> Slot:
    return await cache.slot(name)


TheSlot = Annotated[Slot, Depends(_slot)]
_bearer = HTTPBearer(auto_error=False, description="`ennui key` prints it.")


async def require_admin(
    request: Request, worker: TheWorker, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    def matches() -> bool:
        key = worker.settings.admin_key or (worker.cache.secrets and worker.cache.secrets.admin_key)
        return bool(key and given and compare_digest(given.credentials.encode("latin-1"), key.encode()))

    if given and not worker.settings.admin_key and not matches():
        await worker.cache.refresh()  # it may have been rotated a moment ago
    if not matches():
        raise UnauthorizedError("Authorization: this route needs `Bearer <admin key>`; `ennui key` prints the key")
    request.state.is_admin = True


def admin_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], dependencies=[Depends(require_admin)], responses=described(401, 404, 413, 422, 503))
