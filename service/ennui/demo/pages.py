"""The example site: a front page that ennui.js fills, its stories and their pictures."""

import secrets
from pathlib import Path
from string import Template
from typing import Annotated

import fastapi
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from ennui.api.access import TheCache
from ennui.contract.keys import NamedKey
from ennui.demo.stories import TITLES, picture
from ennui.serving.catalogue_cache import DEFAULT_SLOT
from ennui.store import named_keys

_SITE = Path(__file__).with_name("site")
_FRONT = Template((_SITE / "front.html").read_text("utf-8"))
_STORY = Template((_SITE / "story.html").read_text("utf-8"))
_IDS_TRIED = 30
Number = Annotated[int, fastapi.Path(ge=0, lt=len(TITLES))]

router = APIRouter(prefix="/demo", include_in_schema=False)


@router.get("")
async def front_page(cache: TheCache) -> Response:
    """Whoever tries the demo came to see the policy under test, so their viewer id avoids the control if it can."""
    config = (await cache.slot(DEFAULT_SLOT)).config
    assert cache.keyring
    ids = [secrets.token_hex(8) for _ in range(_IDS_TRIED)]
    viewer = next(
        (each for each in ids if config.route_for(cache.keyring.hash_viewer(each), None).variant_index), ids[0]
    )
    return HTMLResponse(_FRONT.substitute(run=config.created_at, viewer=viewer), headers={"Cache-Control": "no-cache"})


@router.get("/site.css")
def style() -> Response:
    return FileResponse(_SITE / "site.css")


@router.get("/stories/{number}")
async def story_page(cache: TheCache, request: Request, number: Number) -> Response:
    """Its link to the dashboard holds a key that can only read, since anyone who reaches the demo gets this page."""
    if not hasattr(state := request.app.state, "guest_key"):
        state.guest_key = await named_keys.add(
            cache.link, NamedKey(name=f"guest {secrets.token_hex(2)}", role="reader")
        )
    return HTMLResponse(_STORY.substitute(number=number, title=TITLES[number], key=state.guest_key))


@router.get("/pictures/{number}")
async def story_picture(number: Number) -> Response:
    return Response(picture(number), headers={"Cache-Control": "max-age=3600"}, media_type="image/svg+xml")
