"""/recommend and /feedback. `Front` calls the three functions here without going through FastAPI's router."""

from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated, Any, TypeVar, get_args
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, Query
from pydantic import Field
from starlette.types import Receive, Scope

from ennui import limits
from ennui.api.access import key_named_by, refusal
from ennui.api.bodies import as_list, json_body, parse_json, read_body, validated
from ennui.api.crawlers import is_crawler
from ennui.api.problems import described
from ennui.contract.public import Answer, Ask, Feedback, FlatAsk, Receipt, Status
from ennui.errors import EnnuiError, InvalidError, UnauthorizedError, UnavailableError
from ennui.serving.pending import Caller, PendingFeedback, PendingRequest
from ennui.serving.worker import Worker

Headers = Mapping[bytes, bytes]
Handler = Callable[[Worker, Scope, Headers, Receive], Awaitable[bytes]]
Result = TypeVar("Result")

_LIST_PARAMETERS = ("tags", "any_tags", "exclude_tags", "exclude", "shown", "candidates", "baseline")
_CONTEXT_PREFIX = "context."
_RECEIPTS = {status: orjson.dumps({"status": status}) for status in get_args(Status)}
_READER, _CRAWLER = Caller(), Caller(counted=False)
_PLAIN_ASKS_KEPT, _PLAIN_ASK_BYTES = 1024, 256
_plain_asks: dict[bytes, Ask] = {}  # by body, since a page sends the same one for every anonymous reader


async def recommend(worker: Worker, scope: Scope, headers: Headers, receive: Receive) -> bytes:
    body = await read_body(receive, headers.get(b"content-length"), limits.PUBLIC_BODY_BYTES) or b"{}"
    caller = _caller(worker, scope, headers)
    if known := _plain_asks.get(body):
        return await _ask(worker, known, caller)
    if not isinstance(value := parse_json(body), list):
        return await _ask(worker, _kept_if_plain(body, validated(Ask, value)), caller)
    asks = enumerate(as_list(value, limits.REQUESTS_PER_CALL, "requests"))
    worker.recommender.require_room(len(value))  # before validating, so that a refusal costs little
    requests = [PendingRequest(validated(Ask, ask, str(place)), caller) for place, ask in asks]
    for name in {request.ask.slot for request in requests} - worker.cache.slots.keys():
        await _ask(worker, Ask(slot=name, candidates=()), _CRAWLER)  # a 404 must come before anything is counted
    worker.recommender.submit(requests)
    return b"[%b]" % b",".join([_raised(await request.reply) for request in requests])


async def recommend_by_query(worker: Worker, scope: Scope, headers: Headers, receive: Receive) -> bytes:
    fields: dict[str, Any] = {}
    try:
        pairs = parse_qsl(scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidError("query: not valid UTF-8") from None
    for name, value in pairs:
        if name in _LIST_PARAMETERS:
            fields.setdefault(name, []).extend([value] if value else [])
        elif name.startswith(_CONTEXT_PREFIX):
            fields.setdefault("context", {})[name.removeprefix(_CONTEXT_PREFIX)] = value
        elif value and name in FlatAsk.model_fields:  # others are cache busters and campaign marks
            fields[name] = value
    return await _ask(worker, validated(Ask, fields), _caller(worker, scope, headers))


async def feedback(worker: Worker, scope: Scope, headers: Headers, receive: Receive) -> bytes:
    value = parse_json(await read_body(receive, headers.get(b"content-length"), limits.PUBLIC_BODY_BYTES))
    if not isinstance(value, list):
        (outcome,) = await _record(worker, [validated(Feedback, value)], headers)
        return _RECEIPTS[_raised(outcome)]
    entries: list[Feedback | InvalidError] = []
    worker.recorder.require_room(len(as_list(value, limits.FEEDBACK_PER_CALL, "pieces of feedback")))
    for element in value:
        try:
            entries.append(validated(Feedback, element))
        except InvalidError as error:
            entries.append(error)
    recorded = iter(await _record(worker, [entry for entry in entries if isinstance(entry, Feedback)], headers))
    outcomes = [next(recorded) if isinstance(entry, Feedback) else entry for entry in entries]
    return b"[%b]" % b",".join(
        orjson.dumps({"status": "invalid", "reason": str(outcome)})
        if isinstance(outcome, InvalidError)
        else _RECEIPTS[_raised(outcome)]
        for outcome in outcomes
    )


def is_counted(worker: Worker, headers: Headers) -> bool:
    if is_crawler(headers.get(b"user-agent", b"")):
        worker.counts["crawler"] += 1
        return False
    return True


def _kept_if_plain(body: bytes, ask: Ask) -> Ask:
    if not (ask.viewer or ask.context or ask.about) and len(body) <= _PLAIN_ASK_BYTES:
        if len(_plain_asks) == _PLAIN_ASKS_KEPT:
            _plain_asks.clear()
        _plain_asks[body] = ask
    return ask


async def _ask(worker: Worker, ask: Ask, caller: Caller) -> bytes:
    request = PendingRequest(ask, caller)
    worker.recommender.submit((request,))
    return _raised(await request.reply)


async def _record(worker: Worker, sent: list[Feedback], headers: Headers) -> list[Status | EnnuiError]:
    has_key = any(each.is_named for each in sent) and await _has_key(worker, headers, sent)
    counted = has_key or is_counted(worker, headers)  # a shop's webhook may well look like a crawler
    batch = [PendingFeedback(each, counted=counted, has_key=has_key) for each in sent]
    is_from_page = b"origin" in headers  # which may be gone by the time of a 503
    (worker.retries if is_from_page else worker.recorder).submit(batch)
    return [await pending.reply for pending in batch]


async def _has_key(worker: Worker, headers: Headers, sent: list[Feedback]) -> bool:
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    try:
        key = await key_named_by(worker, given.strip() if scheme.lower() == b"bearer" else b"")
    except UnavailableError:  # the route is public, so it does not pass on Redis's words
        raise UnavailableError("Authorization: the key cannot be checked while the store is unavailable") from None
    if key and key.role in ("server", "admin"):
        return True
    if any(each.needs_key for each in sent):
        if key:
            raise refusal(key, "report values, ids or viewers' events")
        raise UnauthorizedError(
            "Authorization: an event with a `value` or an `id`, or with no token, needs `Bearer <key>`; "
            "`POST /keys` makes one with the server role"
        )
    return False


def _raised(reply: Result | EnnuiError) -> Result:
    if isinstance(reply, EnnuiError):
        raise type(reply)(*reply.args)  # a copy, since many requests may share the original
    return reply


def _caller(worker: Worker, scope: Scope, headers: Headers) -> Caller:
    if not is_counted(worker, headers):
        return _CRAWLER
    viewer, variant = headers.get(b"x-ennui-viewer", b""), headers.get(b"x-ennui-variant", b"")
    if not (viewer or variant) or not scope["client"] or not _is_trusted(worker, scope["client"][0]):
        return _READER
    return Caller(True, viewer.decode(errors="replace") or None, variant.decode(errors="replace") or None)


@lru_cache(maxsize=256)
def _is_trusted(worker: Worker, peer: str) -> bool:
    address = ip_address(peer)
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in worker.settings.trusted_proxies)


# These only describe the three, for the OpenAPI document and for the refusal of other methods.
router = APIRouter(tags=["public"], responses=described(404, 413, 422, 503))


@router.post(
    "/recommend",
    response_model=Answer | list[Answer],
    openapi_extra=json_body(Ask | Annotated[list[Ask], Field(max_length=limits.REQUESTS_PER_CALL)], required=False),
)
def post_recommend() -> None:
    """Items to show, in position order. A list of requests gets a list of answers."""


@router.get("/recommend", response_model=Answer)
def get_recommend(_: Annotated[FlatAsk, Query()]) -> None:
    """The same by query string. Repeat a parameter to give a list, and give a context as `context.device=phone`."""


@router.post(
    "/feedback",
    response_model=Receipt | list[Receipt],
    responses=described(401, 403),
    openapi_extra=json_body(Feedback | Annotated[list[Feedback], Field(max_length=limits.FEEDBACK_PER_CALL)]),
)
def post_feedback() -> None:
    """A click, a reward, a view or a named event. `recorded` means that it is stored; after a 503, send it again."""
