"""The example site: a front page that ennui.js fills, its stories and their pictures."""

from pathlib import Path
from string import Template
from typing import Annotated

import fastapi
from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, HTMLResponse

from ennui.demo.stories import TITLES, picture

_SITE = Path(__file__).with_name("site")
Number = Annotated[int, fastapi.Path(ge=0, lt=len(TITLES))]

router = APIRouter(prefix="/demo", include_in_schema=False)


@router.get("")
def front_page() -> Response:
    return FileResponse(_SITE / "front.html")


@router.get("/site.css")
def style() -> Response:
    return FileResponse(_SITE / "site.css")


@router.get("/stories/{number}")
def story_page(number: Number) -> Response:
    page = Template((_SITE / "story.html").read_text("utf-8"))
    return HTMLResponse(page.substitute(number=number, title=TITLES[number]))


@router.get("/pictures/{number}")
async def story_picture(number: Number) -> Response:
    return Response(picture(number), headers={"Cache-Control": "max-age=3600"}, media_type="image/svg+xml")
