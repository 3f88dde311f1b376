"""Feedback from email and from pages with no script: a link that records a click, and an image that records a view."""

import asyncio
from urllib.parse import unquote_plus

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ennui.api.access import TheWorker
from ennui.api.problems import described, problem
from ennui.api.public import is_counted
from ennui.contract.public import Feedback
from ennui.errors import NotFoundError
from ennui.serving.catalogue_cache import CatalogueCache
from ennui.serving.pending import PendingFeedback
from ennui.serving.tokens import Impression, UnconfirmedError, link_mark
from ennui.serving.worker import Worker

_PREFETCH_HEADERS = ("sec-purpose", "purpose", "x-purpose", "x-moz")
_HEADERS = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex"}
_CLEAR_PIXEL = (
    b"GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\x00\x00\x00"  # one pixel, two colours
    b"\x21\xf9\x04\x01\x00\x00\x00\x00"  # the first of them transparent
    b"\x2c\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02\x44\x01\x00\x3b"
)

router = APIRouter(tags=["public"], responses=described(404, 422, 503))


@router.get("/click/{token}", status_code=302, response_class=RedirectResponse, responses=described(403))
@router.head("/click/{token}", include_in_schema=False)
async def click(worker: TheWorker, request: Request, token: str) -> Response:
    """Records a click and redirects to the item's `url`, with this link's query, even while Redis is out."""
    if _is_prefetch(request):
        # A browser would reuse a prefetched redirect, and never tell of the click. To nginx, 503 is a dead instance.
        return problem(403, "this link records a click, so it cannot be prefetched")
    impression = await _read(worker, token)
    await _record(worker, request, Feedback(impression=token))
    if worker.cache.index.id_of(impression.item) is None:
        await worker.cache.refresh()
    if not (link := _link(worker.cache, impression)):
        raise NotFoundError("this link's item is not available, or has no web address in its `url`")
    return RedirectResponse(_with_query(link, request.scope["query_string"].decode(errors="replace")), 302, _HEADERS)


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
        await worker.cache.refresh()
        return worker.recorder.read(token)


def _is_prefetch(request: Request) -> bool:
    purpose = " ".join(request.headers.get(name, "") for name in _PREFETCH_HEADERS).lower()
    return "prefetch" in purpose or "preview" in purpose


async def _record(worker: Worker, request: Request, feedback: Feedback) -> None:
    if request.method == "GET" and not _is_prefetch(request):
        pending = PendingFeedback(feedback, counted=is_counted(worker, dict(request.headers.raw)))
        worker.retries.submit([pending])
        # A reader is not kept waiting for a slow Redis.
        await asyncio.wait([pending.reply], timeout=worker.settings.redis_patience_seconds)


def _link(cache: CatalogueCache, impression: Impression) -> str:
    """The item's link. One that it got after this impression is told only if the slot may still show the item."""
    index, item = cache.index, impression.item
    item_id = index.id_of(item)
    if item_id is None or not impression.is_of(item_id) or index.is_embargoed(item, cache.clock.now()):
        return ""
    link, terms, slot = index.links[item], index.terms[item], cache.slots_by_number.get(impression.slot)
    is_closed = terms["hidden"] or (
        terms["private"] and not (slot and slot.config.admits_private(item_id, index.tags[item]))
    )
    return "" if is_closed and link_mark(link) != impression.link_mark else link.decode()


def _with_query(link: str, query: str) -> str:
    """Campaign marks replace the link's own. Its other parameters stand, so that nobody can bend it to another page."""
    if not query:
        return link
    address, hash_sign, fragment = link.partition("#")
    path, _, own_query = address.partition("?")
    own, given = (
        [(unquote_plus(pair.partition("=")[0]), pair) for pair in text.split("&") if pair]
        for text in (own_query, query)
    )
    replaced = {name for name, _ in given if name.startswith("utm_")}
    kept = {name for name, _ in own} - replaced
    pairs = [pair for name, pair in own if name in kept] + [pair for name, pair in given if name not in kept]
    return f"{path}{'?' * bool(pairs)}{'&'.join(pairs)}{hash_sign}{fragment}"
