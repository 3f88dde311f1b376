"""Feedback from email and from pages with no script: a link that records a click, and an image that records a view."""

import asyncio
import re
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ennui.api.access import TheWorker
from ennui.api.problems import described
from ennui.contract.public import Feedback
from ennui.errors import NotFoundError, UnavailableError
from ennui.serving.recorder import Report
from ennui.serving.tokens import Impression, UnconfirmedError
from ennui.serving.worker import Worker

_PREFETCH_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz")
_SAFE_TARGET = re.compile(r"(?i)https?://|/")
_HEADERS = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex"}
_CLEAR_PIXEL = (
    b"GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00"  # one pixel, two colours
    b"\x21\xf9\x04\x01\x00\x00\x00\x00"  # the first of them transparent
    b"\x2c\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02\x44\x01\x00\x3b"
)

router = APIRouter(tags=["public"], responses=described(404, 422, 503))


@router.get("/click/{token}", status_code=302, response_class=RedirectResponse)
@router.head("/click/{token}", include_in_schema=False)
async def click(worker: TheWorker, request: Request, token: str) -> Response:
    """Records a click and redirects to the item's `url`, even if the click is late or cannot be stored."""
    impression = await _read(worker, token)
    await _record(worker, request, Feedback(impression=token))
    mirror, item = worker.mirror, impression.item
    if mirror.index.id_of(item) is None:
        await mirror.refresh()
    card = (await mirror.cards.fetch(worker.link, mirror.index, [item])).get(item)
    may_tell = impression.is_of(mirror.index.id_of(item)) and not mirror.index.is_embargoed(item, mirror.clock.now())
    url = card.data.get("url") if card and may_tell else None
    if not isinstance(url, str) or not _SAFE_TARGET.match(url.strip()):
        raise NotFoundError("this link's item is not available, or has no web address in its `url`")
    return RedirectResponse(url.strip(), 302, _HEADERS)


@router.get("/view/{token}", response_class=Response, responses={200: {"content": {"image/gif": {}}}})
@router.head("/view/{token}", include_in_schema=False)
async def view(worker: TheWorker, request: Request, token: str) -> Response:
    """Records a view and answers with a transparent pixel."""
    await _read(worker, token)
    await _record(worker, request, Feedback(impression=token, event="view"))
    return Response(_CLEAR_PIXEL, headers=_HEADERS, media_type="image/gif")


async def _read(worker: Worker, token: str) -> Impression:
    try:
        return worker.recorder.read(token)
    except UnconfirmedError:
        await worker.mirror.refresh()
        return worker.recorder.read(token)


async def _record(worker: Worker, request: Request, feedback: Feedback) -> None:
    purpose = " ".join(request.headers.get(name, "") for name in _PREFETCH_HEADERS).lower()
    if request.method == "HEAD" or "prefetch" in purpose or "preview" in purpose:
        return
    report = Report(feedback)
    with suppress(UnavailableError):
        worker.recorder.submit([report])
        # A reader is not kept waiting for a slow Redis, and the click is still stored if it recovers.
        await asyncio.wait([report.reply], timeout=worker.settings.redis_patience_seconds)
