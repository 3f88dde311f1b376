"""The dashboard and the API reference: files that hold no data, and so need no key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from ennui.api.chart_library import ChartLibrary
from ennui.errors import NotFoundError

_FOLDER = Path(__file__).parents[1] / "web" / "dashboard"
_FILES = {str(path.relative_to(_FOLDER)): path for path in _FOLDER.rglob("*.*")}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' http: https:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_charts = ChartLibrary()

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def dashboard(request: Request) -> Response:
    return _send(request, _FILES["index.html"])


@router.get("/docs")
async def reference(request: Request) -> Response:
    return _send(request, _FILES["reference.html"])


@router.get("/dashboard/charts.js")
async def charts(request: Request) -> Response:
    return _send(request, await _charts.path())


@router.get("/dashboard/{name:path}")
async def asset(request: Request, name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError("the dashboard has no such file")
    return _send(request, _FILES[name])


def _send(request: Request, path: Path) -> Response:
    response = StaticFiles().file_response(path, path.stat(), request.scope)  # answers 304 when it can
    response.headers.update(_HEADERS)
    return response
