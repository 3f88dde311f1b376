"""What routes depend on: the worker, a key, and a slot by name."""

from hmac import compare_digest
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.convertors import PathConvertor, register_url_convertor

from ennui import limits
from ennui.api.problems import described
from ennui.contract.keys import ADMIN_NAME, NamedKey, Role
from ennui.contract.names import NAME_PATTERN
from ennui.errors import ForbiddenError, UnauthorizedError
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.slot import Slot
from ennui.serving.worker import Worker
from ennui.store.named_keys import digest_of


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
NameInPath = Annotated[str, Path(max_length=limits.NAME_LENGTH, pattern=NAME_PATTERN)]


async def _slot(cache: TheCache, name: NameInPath) -> Slot:
    return await cache.slot(name)


TheSlot = Annotated[Slot, Depends(_slot)]
_ADMIN = NamedKey(name=ADMIN_NAME, role="admin")
_bearer = HTTPBearer(auto_error=False, description="The admin key, which `ennui key` prints, or a named key.")


async def key_named_by(worker: Worker, key: bytes) -> NamedKey | None:
    def look_up() -> NamedKey | None:
        secrets = worker.cache.secrets
        admin_key = worker.settings.admin_key or (secrets and secrets.admin_key)
        if admin_key and compare_digest(key, admin_key.encode()):
            return _ADMIN
        return secrets.named_keys.get(digest_of(key)) if secrets else None

    if key and not look_up():
        await worker.cache.refresh()  # it may have been made a moment ago
    return look_up()


def refusal(key: NamedKey, deed: str) -> ForbiddenError:
    return ForbiddenError(f"Authorization: a key with the {key.role} role may not {deed}")


def require(*roles: Role) -> Any:
    """A route's dependency. The admin may call every route."""

    async def check(
        request: Request, worker: TheWorker, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> None:
        key = await key_named_by(worker, given.credentials.encode("latin-1") if given else b"")
        if key is None:
            raise UnauthorizedError("Authorization: this route needs `Bearer <key>`; `ennui key` prints the admin key")
        if key.role != "admin" and key.role not in roles:
            raise refusal(key, "call this route")
        request.state.key, request.state.is_admin = key, key.role == "admin"

    return Depends(check)


def admin_router(tag: str, *roles: Role) -> APIRouter:
    return APIRouter(tags=[tag], dependencies=[require(*roles)], responses=described(401, 403, 404, 413, 422, 503))
