"""A typed client for a running service. It needs only httpx and pydantic."""

import random
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from ennui import limits
from ennui.contract.imports import Merged, Row
from ennui.contract.items import Item, ItemPage, ItemsRemoved, ItemsWritten
from ennui.contract.keys import BATCH_HEADER, ChangePage, ChangeRecord, IssuedKey, NamedKey, NamedKeys, Role
from ennui.contract.public import Answer, Ask, Feedback, Receipt
from ennui.errors import (
    ChangedError,
    EnnuiError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)

T = TypeVar("T")
Json = dict[str, Any]

_ERRORS: dict[int, type[EnnuiError]] = {
    **{
        error.status: error
        for error in (ChangedError, ForbiddenError, InvalidError, NotFoundError, TooLargeError, UnauthorizedError)
    },
    **dict.fromkeys((429, 502, 503, 504), UnavailableError),
    400: InvalidError,
}
_PAGE = 1000


def route(*segments: str) -> str:
    """`route("items", id)`: a path in which any text stays one segment, `.` and `..` included."""
    return "".join(f"/{quote(part, safe='') if part.strip('.') else '%2E' * len(part)}" for part in segments)


class Client:
    """Safe to share between threads. Every failure is an `ennui.errors.EnnuiError`.

    `recommend` is tried once and waits `timeout` seconds, since a page is waiting for it. Feedback and the admin
    calls below are safe to repeat, and are retried for `retry_seconds` while the service is unavailable.
    `admin_key` may be a named key, and then the client can do what that key's role allows.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        admin_key: str | None = None,
        *,
        timeout: float = 2,
        admin_timeout: float = 60,
        retry_seconds: float = 15,
    ) -> None:
        try:
            self._http = httpx.Client(base_url=url, timeout=timeout)
        except httpx.InvalidURL as error:
            raise InvalidError(f"{url!r} is not the address of a service: {error}") from error
        if self._http.base_url.scheme not in ("http", "https"):
            raise InvalidError(f"the service's address must start with http:// or https://, not {url!r}")
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self._admin = {b"Authorization": f"Bearer {admin_key.strip()}".encode()} if admin_key else {}
        self._batch: str | None = None
        self._admin_timeout, self._retry_seconds = admin_timeout, retry_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def recommend(
        self,
        slot: str = "default",
        *,
        viewer: str | None = None,
        count: int = 1,
        segment: str | None = None,
        tags: Iterable[str] = (),
        any_tags: Iterable[str] = (),
        exclude_tags: Iterable[str] = (),
        exclude: Iterable[str] = (),
        candidates: Iterable[str] | None = None,
        context: Mapping[str, str] | None = None,
        about: str | None = None,
        baseline: Iterable[str] = (),
        shown: Iterable[str] = (),
        user_agent: str | None = None,
    ) -> Answer:
        """Given the reader's `user_agent`, a crawler's page is answered but not counted."""
        ask = {"slot": slot, "viewer": viewer, "count": count, "segment": segment}
        filters = {"tags": tags, "exclude": exclude, "candidates": candidates}
        # Sent only if given, since an instance that is not yet upgraded refuses them.
        newer = {"context": dict(context or {}), "about": about, "baseline": list(baseline), "shown": list(shown)}
        newer |= {"any_tags": list(any_tags), "exclude_tags": list(exclude_tags)}
        page = {name: value for name, value in newer.items() if value}
        headers = {"User-Agent": user_agent}
        return self.call("POST", "/recommend", Answer, ask | filters | page, headers=headers, public=True)

    def recommend_many(self, asks: Iterable[Ask]) -> list[Answer]:
        calls = (
            _adapter(list[Ask]).dump_json(batch, exclude_defaults=True)
            for batch in _batches(asks, limits.REQUESTS_PER_CALL)
        )
        return [each for body in calls for each in self.call("POST", "/recommend", list[Answer], body, public=True)]

    def feedback(self, impression: str, reward: float | None = None) -> Receipt:
        """A click, or a reward. `duplicate` after a retry means that an earlier try was stored, and counts once."""
        body = {"impression": impression} if reward is None else {"impression": impression, "reward": reward}
        return self._send_feedback(body, Receipt)

    def view(self, impression: str) -> Receipt:
        return self._send_feedback({"impression": impression, "event": "view"}, Receipt)

    def event(
        self,
        name: str,
        impression: str | None = None,
        *,
        viewer: str | None = None,
        item: str | None = None,
        value: float | Decimal | None = None,
        id: str | None = None,  # noqa: A002
    ) -> Receipt:
        """A named event, by token or by viewer and item. The same `id` with another value corrects it; 0 refunds it."""
        amount = None if value is None else float(value)
        fields = {"event": name, "impression": impression, "viewer": viewer, "item": item, "value": amount, "id": id}
        return self._send_feedback(
            {name: each for name, each in fields.items() if each is not None}, Receipt, keyed=True
        )

    def feedback_many(self, feedback: Iterable[Feedback]) -> list[Receipt]:
        receipts = []
        for batch in _batches(feedback, limits.FEEDBACK_PER_CALL // 2):
            body = _adapter(list[Feedback]).dump_json(batch, exclude_unset=True)  # a bare click has no `reward`
            receipts += self._send_feedback(body, list[Receipt], keyed=any(each.is_named for each in batch))
        return receipts

    def click_url(self, impression: str) -> str:
        return self.url + route("click", impression)

    def view_url(self, impression: str) -> str:
        return self.url + route("view", impression)

    def as_one_change(self) -> Self:
        """A client on the same connections, whose writes of many items make one entry in the record of changes."""
        client = copy(self)
        client._batch = self._batch or secrets.token_hex(16)
        return client

    def put_items(self, items: Iterable[Item | Mapping[str, Any]]) -> ItemsWritten:
        written, client = ItemsWritten(), self.as_one_change()
        for body in _bodies(items):
            written.count(client.call("PUT", "/items", ItemsWritten, body))
        return written

    def merge_items(
        self, rows: Sequence[Row], *, overwrite: bool = False, update_only: bool = False, dry_run: bool = False
    ) -> Merged:
        """As an import: what a row leaves out is kept."""
        merged, query = Merged(), {"overwrite": overwrite, "update_only": update_only, "dry_run": dry_run}
        client = self.as_one_change()
        for body in _bodies(rows):
            merged.count(part := client.call("POST", "/items/merge", Merged, body, query=query, retry=True))
            merged.absent += part.absent
            merged.corrected += part.corrected
            merged.additions += part.additions
            merged.refused |= part.refused
            merged.changes += part.changes
            merged.withheld += part.withheld
        return merged

    def patch_item(self, item_id: str, changes: Mapping[str, Any]) -> Item:
        """Changes only what it names, inside `data` too. None removes."""
        return self.call("PATCH", route("items", item_id), Item, changes, retry=True)

    def keep_version(self, item_id: str, version: str | None) -> Item:
        """Ends a headline test, with this version as the item's own. None keeps the original."""
        return self.call("POST", route("items", item_id, "keep"), Item, {"version": version})

    def item(self, item_id: str) -> Item:
        return self.get(route("items", item_id), Item)

    def items(
        self, *, q: str | None = None, source: str | None = None, tag: str | None = None, **filters: str | float
    ) -> Iterator[Item]:
        """`filters` are the others of `GET /items`, such as `state` and `sort`."""
        cursor = None
        while True:
            page = self.get("/items", ItemPage, q=q, source=source, tag=tag, limit=_PAGE, cursor=cursor, **filters)
            yield from page.items
            if (cursor := page.next) is None:
                return

    def hide(self, item_id: str, hidden: bool = True) -> None:
        self.patch_item(item_id, {"hidden": hidden})

    def remove_items(self, ids: Iterable[str]) -> int:
        calls, client = _batches(ids, _PAGE), self.as_one_change()
        return sum(client.call("POST", "/items/remove", ItemsRemoved, batch, retry=True).removed for batch in calls)

    def slots(self) -> list[str]:
        return list(self.get("/slots", Json)["slots"])

    def slot(self, name: str) -> Json:
        return self.get(route("slots", name), Json)

    def learned(self, slot: str, *, variant: str | None = None, segment: str | None = None) -> Json:
        """What the slot has worked out, with its `effects`. During an experiment, name the variant."""
        for learner in self.get(route("slots", slot, "overview"), Json)["learners"]:
            if (learner["variant"], learner["segment"]) == (variant, segment):
                return dict(learner["learned"])
        raise NotFoundError(f"slot {slot!r} has no variant {variant!r} with segment {segment!r}")

    def history(self, slot: str, item_id: str, *, variant: str | None = None, segment: str | None = None) -> Json:
        """An item's record in a slot, and where its `prior` came from."""
        return self.get(route("slots", slot, "items", item_id), Json, variant=variant, segment=segment)

    def days(self, slot: str, first: date | str | None = None, last: date | str | None = None) -> list[Json]:
        """Totals for each UTC day, both ends included. By default, the last four weeks."""
        return list(self.call("GET", route("slots", slot, "days"), Json, query={"from": first, "to": last})["days"])

    def report(self, slot: str, first: date | str | None = None, last: date | str | None = None, top: int = 20) -> Json:
        """Those days, with their totals, leading items and lift."""
        return self.call("GET", route("slots", slot, "report"), Json, query={"from": first, "to": last, "top": top})

    def put_slot(
        self, name: str, settings: BaseModel | Mapping[str, Any] | None = None, *, if_match: str | None = None
    ) -> None:
        """`if_match` is the `etag` that `slot` gave. If the slot has changed since, this raises `ChangedError`."""
        if isinstance(settings, BaseModel):
            # The default is no wish to unpin, or to end boosts.
            unnamed = {"pinned", "boosts"} - settings.model_fields_set
            settings = settings.model_dump(exclude={field for field in unnamed if not getattr(settings, field, None)})
        self.call("PUT", route("slots", name), object, settings or {}, headers={"If-Match": if_match})

    def patch_slot(self, name: str, changes: Mapping[str, Any], *, if_match: str | None = None) -> Json:
        """Changes only the settings that it names."""
        return self.call("PATCH", route("slots", name), Json, changes, headers={"If-Match": if_match}, retry=True)

    def delete_slot(self, name: str) -> None:
        self.call("DELETE", route("slots", name), object)

    def retire(self, slot: str, item_id: str) -> None:
        self.call("POST", route("slots", slot, "retire"), object, {"id": item_id}, retry=True)

    def revive(self, slot: str, item_id: str) -> None:
        self.call("POST", route("slots", slot, "revive"), object, {"id": item_id}, retry=True)

    def promote(self, slot: str, variant: str) -> None:
        self.call("POST", route("slots", slot, "promote"), object, {"variant": variant})

    def erase_viewer(self, viewer: str) -> None:
        self.call("POST", "/viewers/erase", object, {"viewer": viewer}, retry=True)

    def add_key(self, name: str, role: Role) -> str:
        """The new key, which cannot be read again."""
        return self.call("POST", "/keys", IssuedKey, {"name": name, "role": role}).key

    def named_keys(self) -> list[NamedKey]:
        return self.get("/keys", NamedKeys).keys

    def delete_key(self, name: str) -> None:
        self.call("DELETE", route("keys", name), object)

    def changes(self) -> Iterator[ChangeRecord]:
        """Who changed what, newest first."""
        page = self.get("/changes", ChangePage)
        yield from page.changes
        while page.next:
            page = self.get("/changes", ChangePage, cursor=page.next, limit=_PAGE)
            yield from page.changes

    def get(self, path: str, reply: type[T], **query: str | float | None) -> T:
        """Any admin route, such as `get(route("slots", name, "retirements"), dict)`."""
        return self.call("GET", path, reply, query=query)

    def call(
        self,
        method: str,
        path: str,
        reply: type[T],
        body: object = None,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str | None] | None = None,
        retry: bool | None = None,
        public: bool = False,
    ) -> T:
        """`body` is sent as JSON, or as it is if bytes. Unless told otherwise, only GET and PUT are retried."""
        headers = {**(headers or {}), BATCH_HEADER: self._batch}
        given = {name.encode(): " ".join(value.split()).encode() for name, value in headers.items() if value}
        request = self._http.build_request(
            method,
            path,
            params={name: value for name, value in (query or {}).items() if value is not None},
            content=body if body is None or isinstance(body, bytes) else to_json(body),
            headers={b"Content-Type": b"application/json"} | ({} if public else self._admin) | given,
            timeout=self._http.timeout if public else self._admin_timeout,
        )
        may_retry = method in ("GET", "PUT") if retry is None else retry
        response = self._send(request, self._retry_seconds if may_retry else 0)
        try:
            answer: T = _adapter(reply).validate_json(response.content or b"null")  # type: ignore[arg-type]
        except ValidationError as error:
            raise EnnuiError(f"{self.url} did not answer {method} {path} as Ennui does") from error
        return answer

    def _send_feedback(self, body: object, reply: type[T], *, keyed: bool = False) -> T:
        key = self._admin.get(b"Authorization", b"").decode() if keyed else None
        return self.call("POST", "/feedback", reply, body, headers={"Authorization": key}, public=True, retry=True)

    def _send(self, request: httpx.Request, retry_seconds: float) -> httpx.Response:
        deadline, backoff = time.monotonic() + retry_seconds, 0.05
        while True:
            try:
                response = self._http.send(request)
            except httpx.RequestError as cause:
                error: EnnuiError = UnavailableError(f"no answer from {self.url}: {cause or type(cause).__name__}")
                asked = ""
            else:
                if response.is_success:
                    return response
                error, asked = _error_of(response), response.headers.get("Retry-After", "")
            pause = (float(asked) if asked.isdecimal() else 0) + backoff * random.uniform(0.5, 1)
            if not isinstance(error, UnavailableError) or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)
            backoff = min(2 * backoff, 1)


def _error_of(response: httpx.Response) -> EnnuiError:
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        detail = f"{response.request.url.path} answered {response.status_code} {response.reason_phrase}"
    return _ERRORS.get(response.status_code, EnnuiError)(detail)


def _batches(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def _bodies(values: Iterable[object]) -> Iterator[bytes]:
    return (body for batch in _batches(values, _PAGE) for body in _within_body_limit(batch))


def _within_body_limit(values: Sequence[object]) -> list[bytes]:
    body, half = to_json(values, exclude_none=True), len(values) // 2
    if len(body) <= limits.ADMIN_BODY_BYTES or not half:
        return [body]
    return _within_body_limit(values[:half]) + _within_body_limit(values[half:])


@cache
def _adapter(reply: type) -> TypeAdapter[Any]:
    return TypeAdapter(reply)
