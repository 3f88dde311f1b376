"""Where a catalogue's bytes come from: a file, standard input or an address."""

import sys
import time
from pathlib import Path

import httpx

from ennui import limits
from ennui.catalogue.archives import check_size
from ennui.errors import InvalidError, UnavailableError

_DOWNLOAD_SECONDS = 600


class Source:
    def __init__(self, where: str) -> None:
        self._where = where
        self._is_address = where.lower().startswith(("http://", "https://"))
        self._last: tuple[dict[str, str], bytes] = ({}, b"")
        try:
            self.name = self._name()
        except (httpx.InvalidURL, OSError) as error:
            raise InvalidError(f"the source cannot be opened: {error}") from error

    def _name(self) -> str:
        """The whole path, so that en/products.csv and fr/products.csv are two sources. No password is kept."""
        if self._is_address:
            return str(httpx.URL(self._where).copy_with(userinfo=b""))
        path = Path(self._where).absolute()
        name = "" if self._where == "-" else str(path.parent.resolve() / path.name)
        return name.encode(errors="surrogateescape").decode(errors="replace")

    def read(self) -> bytes:
        if self._is_address:
            try:
                return self._download()
            except httpx.HTTPError as error:
                raise UnavailableError(f"it could not be fetched: {error or type(error).__name__}") from error
        if self._where == "-":
            return sys.stdin.buffer.read(limits.IMPORT_BYTES + 1)
        try:
            path = Path(self._where)
            check_size(path.stat().st_size)
            with path.open("rb") as file:
                return file.read(limits.IMPORT_BYTES + 1)
        except OSError as error:
            raise InvalidError(f"it cannot be read: {error.strerror}") from error

    def _download(self) -> bytes:
        conditions, unchanged = self._last
        headers = {"User-Agent": "ennui (catalogue import)", **conditions}
        deadline = time.monotonic() + _DOWNLOAD_SECONDS
        with httpx.stream("GET", self._where, headers=headers, follow_redirects=True, timeout=30) as response:
            if response.status_code == httpx.codes.NOT_MODIFIED:
                return unchanged
            if response.status_code != httpx.codes.OK:
                raise UnavailableError(f"it answered {response.status_code} {response.reason_phrase}")
            body = bytearray()
            for part in response.iter_bytes():
                body += part
                check_size(len(body))
                if time.monotonic() > deadline:
                    raise UnavailableError(f"it took over the limit of {_DOWNLOAD_SECONDS} seconds to download")
        pairs = (("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified"))
        self._last = {ask: response.headers[told] for ask, told in pairs if told in response.headers}, bytes(body)
        return self._last[1]
