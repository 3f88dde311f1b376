"""Request bodies: read as JSON whatever their content type, up to a limit, and described in OpenAPI.

FastAPI's own reading refuses `text/plain`, which is how a beacon and a plain `curl -d` send JSON.
"""

from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import from_json
from starlette.types import Receive

from ennui import limits
from ennui.api.problems import invalid
from ennui.errors import InvalidError, TooLargeError

Model = TypeVar("Model", bound=BaseModel)


async def read_body(receive: Receive, declared_length: str | bytes | None, limit: int) -> bytes:
    chunks, size = [], 0
    if not declared_length or int(declared_length) <= limit:
        while size <= limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise InvalidError("body: the connection closed before its end")
            chunks.append(message["body"])
            size += len(message["body"])
            if not message["more_body"] and size <= limit:
                return b"".join(chunks)
    raise TooLargeError(f"body: over the limit of {limit:,} bytes")


def parse_json(body: bytes) -> Any:
    try:
        return from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidError(f"body: not valid JSON: {error}") from None


def validated(model: type[Model], value: object, within: str = "") -> Model:
    try:
        # `model_validate` wraps this, and the wrapping costs as much as checking a small request.
        checked: Model = model.__pydantic_validator__.validate_python(value)
    except ValidationError as error:
        raise invalid(error.errors(include_input=False), within) from None
    return checked


def as_list(value: object, limit: int, of: str) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidError(f"body: must be a list of {of}")
    if len(value) > limit:
        raise TooLargeError(f"body: over the limit of {limit:,} {of} a call")
    return value


async def read_json(request: Request) -> Any:
    """An empty body is an empty object."""
    body = await read_body(request.receive, request.headers.get("content-length"), limits.ADMIN_BODY_BYTES)
    return parse_json(body or b"{}")


def json_body(kind: Any, *, required: bool = True) -> dict[str, Any]:
    """For a route's `openapi_extra`. `add_body_schemas` moves the `$defs` to where their references point."""
    schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": schema}}}}


def add_body_schemas(document: dict[str, Any]) -> None:
    schemas = document["components"]["schemas"]
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        for content in operation.get("requestBody", {}).get("content", {}).values():
            for name, schema in content.get("schema", {}).pop("$defs", {}).items():
                schemas.setdefault(name, schema)
