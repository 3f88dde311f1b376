"""Where a catalogue comes from: a file, standard input, or an address and the pages that follow it."""

import sys
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.errors import EnnuiError, InvalidError, TooLargeError, UnavailableError
from ennui.importer.archives import check_size
from ennui.importer.formats import read_entries, read_file
from ennui.importer.paging import add_http_paging, joined
from ennui.importer.records import Entries, check_row_count

_DOWNLOAD_SECONDS = 600
_CONDITIONS = (("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified"))


class _Download(NamedTuple):
    response: httpx.Response
    body: bytes


class Source:
    def __init__(self, where: str) -> None:
        self._where = where
        self.is_address = where.lower().startswith(("http://", "https://"))
        self._last: dict[httpx.URL, _Download] = {}  # for conditional requests
        try:
            self.name = self._name()
        except (httpx.InvalidURL, OSError) as error:
            raise InvalidError(f"the source cannot be opened: {error}") from error

    def _name(self) -> str:
        """The whole path, so that en/products.csv and fr/products.csv are two sources. No password is kept."""
        if self.is_address:
            return str(httpx.URL(self._where).copy_with(userinfo=b""))
        path = Path(self._where).absolute()
        name = "" if self._where == "-" else str(path.parent.resolve() / path.name)
        return name.encode(errors="surrogateescape").decode(errors="replace")

    def read(self, options: ImportOptions) -> Entries:
        if not self.is_address:
            return read_file(self._read_file(), options)
        with httpx.Client(
            headers={"User-Agent": "ennui (catalogue import)"}, follow_redirects=True, timeout=30
        ) as http:
            return self._read_pages(http, options)

    def _read_file(self) -> bytes:
        if self._where == "-":
            return sys.stdin.buffer.read(limits.IMPORT_BYTES + 1)
        try:
            path = Path(self._where)
            check_size(path.stat().st_size)
            with path.open("rb") as file:
                return file.read(limits.IMPORT_BYTES + 1)
        except OSError as error:
            raise InvalidError(f"it cannot be read: {error.strerror}") from error

    def _read_pages(self, http: httpx.Client, options: ImportOptions) -> Entries:
        """If a later page fails, the others still count."""
        earlier, self._last, pages, failures = self._last, {}, list[Entries](), list[str]()
        first = httpx.URL(self._where)
        waiting, size, rows = deque([first]), 0, 0
        while waiting:
            url = waiting.popleft()
            try:
                if url in self._last:
                    raise InvalidError("the pages go round in a circle")
                if len(pages) + len(failures) >= limits.IMPORT_PAGES:
                    raise TooLargeError(f"it is over the limit of {limits.IMPORT_PAGES:,} pages")
                response, body = self._last[url] = _download(http, url, earlier.get(url), size)
                page = read_entries(body, options, str(response.url.copy_with(userinfo=b"")), response.charset_encoding)
                check_size(size := size + page.size)
                check_row_count(rows := rows + len(page.records) + len(page.bad_rows))
                if pages and pages[-1].paging.next and _are_alike(page, pages[-1]):
                    raise InvalidError("it repeats the page before")
                pages.append(page)
                add_http_paging(page, response)
                http.event_hooks = {"request": [partial(_require_origin, response.url)]}
                links = [*dict.fromkeys(page.paging.listed[: limits.IMPORT_PAGES]), page.paging.next]
                waiting += [_next_url(response.url, link, first) for link in links if link]
            except EnnuiError as error:
                if not pages:
                    raise
                failures.append(
                    f"{url.copy_with(userinfo=b'', query=None)}, page {len(pages) + len(failures) + 1}: {error}"
                )
                if isinstance(error, TooLargeError):
                    break
        more = f" (and {len(failures) - 1:,} more)" * (len(failures) > 1)
        return joined(pages, failures[0] + more if failures else None)


def _are_alike(page: Entries, other: Entries) -> bool:
    return bool(page.records) and [each.fields for each in page.records] == [each.fields for each in other.records]


def _download(http: httpx.Client, url: httpx.URL, earlier: _Download | None, bytes_before: int) -> _Download:
    known = earlier.response.headers if earlier else httpx.Headers()
    conditions = {ask: known[told] for ask, told in _CONDITIONS if told in known}
    deadline, body = time.monotonic() + _DOWNLOAD_SECONDS, bytearray()
    try:
        with http.stream("GET", url, headers=conditions) as response:
            if earlier and response.status_code == httpx.codes.NOT_MODIFIED:
                earlier.response.headers.update(response.headers)  # there may be a next page by now
                return earlier
            if response.status_code != httpx.codes.OK:
                raise UnavailableError(f"it answered {response.status_code} {response.reason_phrase}")
            for part in response.iter_bytes():
                body += part
                check_size(bytes_before + len(body))
                if time.monotonic() > deadline:
                    raise UnavailableError(f"it took over the limit of {_DOWNLOAD_SECONDS} seconds to download")
    except httpx.HTTPError as error:
        raise UnavailableError(f"it could not be fetched: {error or type(error).__name__}") from error
    return _Download(response, bytes(body))


def _next_url(here: httpx.URL, link: str | dict[str, int], asked: httpx.URL) -> httpx.URL:
    try:
        url = here.join(link) if isinstance(link, str) else here.copy_merge_params(link)
        return url.copy_with(userinfo=asked.userinfo) if _origin(url) == _origin(asked) else url
    except (httpx.InvalidURL, ValueError) as error:
        raise InvalidError(f"its address is not valid: {error}") from error


def _require_origin(first: httpx.URL, request: httpx.Request) -> None:
    """A source must not send the command to other hosts."""
    if _origin(request.url) != _origin(first):
        raise InvalidError(f"it is on another site, {request.url.scheme}://{request.url.netloc.decode()}")


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
