"""The browser snippet."""

from importlib.resources import files

from fastapi import APIRouter, Response

router = APIRouter(tags=["public"])


@router.get("/ennui.js", response_class=Response, responses={200: {"content": {"text/javascript": {}}}})
def snippet() -> Response:
    source = (files("ennui") / "web" / "ennui.js").read_bytes()
    return Response(source, headers={"Cache-Control": "public, max-age=3600"}, media_type="text/javascript")
