"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from itertools import islice
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ennui.contract.public import Problem
from ennui.errors import EnnuiError, InvalidError, StoreUnavailableError

MEDIA_TYPE = "application/problem+json"
_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_MOST_CAUSES = 3


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, columns: list[str] | None = None
) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, columns=columns).model_dump_json()
    all_headers = {"Cache-Control": "no-store", **_EXTRA_HEADERS.get(status, {}), **(headers or {})}
    return Response(body, status, all_headers, MEDIA_TYPE)


def invalid(faults: Iterable[Mapping[str, Any]], within: str = "") -> InvalidError:
    """Names the field and the cause of pydantic's first few complaints."""
    causes = []
    for fault in islice(faults, _MOST_CAUSES):
        field = ".".join(str(part)[:80] for part in (within, *fault["loc"]) if part != "")
        causes.append(f"{field or 'body'}: {fault['msg'].removeprefix('Value error, ')[:300]}")
    return InvalidError("; ".join(causes))


def described(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's OpenAPI `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


def handle_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, RequestValidationError):
            error = invalid(error.errors())
        if isinstance(error, HTTPException):
            return problem(error.status_code, error.detail, error.headers)
        if isinstance(error, StoreUnavailableError) and not getattr(request.state, "is_admin", False):
            return problem(error.status, "Redis is unavailable")
        if isinstance(error, EnnuiError):
            return problem(error.status, str(error))
        return problem(500, "the request failed; the service's log has the cause")

    for kind in (EnnuiError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
