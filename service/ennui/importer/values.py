"""An item's id, link, picture and tags, out of the shapes that exports give them."""

import html
import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

import lxml.etree

from ennui.errors import InvalidError
from ennui.importer.columns import Columns
from ennui.importer.records import Fields, listed, quoted

PICTURE_FILE = re.compile(r"\.(jpe?g|png|gif|webp|avif)\b", re.IGNORECASE)

_ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
_NEXT_ADDRESS = re.compile(r"(?:,\s{1,9}|[,;|\n]\s{0,9}(?=https?://))")
_COMMA = re.compile(r"(?<!\\),")
_LEVEL = re.compile(r"\s>\s")
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_ESCAPED_TWICE = re.compile(r"%25(?=[89A-Fa-f][0-9A-Fa-f])")
_ADDRESS = re.compile(r"https?://|/", re.IGNORECASE)
_CONTROLS = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f]")
_ENTITY = re.compile(r"&#?\w{1,32};")
_HTML = lxml.etree.HTMLParser(encoding="utf-8")
_INNER_KEYS = ("url", "src", "href", "source_url", "name", "title", "term", "slug", "$oid")


def as_text(value: Any) -> str:
    """A plain value as text; of a list its first, and of an object such as {"src": ...} its main one."""
    if isinstance(value, str):
        return value.strip()
    while isinstance(value, (list, dict)):
        inner = value if isinstance(value, list) else [value[key] for key in _INNER_KEYS if value.get(key)]
        value = inner[0] if inner else None
    return "" if value is None or isinstance(value, bool) else str(value).strip()


def composed(text: str) -> str:
    """macOS stores an accent apart from its letter, which no search or tag filter would then match."""
    return text if text.isascii() else normalize("NFC", text)


def read_title(value: Any) -> str:
    title = as_text(value)
    return composed(title if title.isprintable() else _CONTROLS.sub("", title).strip())


def without_entities(text: str) -> str:
    """Only whole ones, where `html.unescape` would also take the `&copy` of `cut&copy`."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def without_markup(markup: str) -> str:
    if "<" not in markup and "&" not in markup:
        return markup.strip()
    page = _parse_html(markup)
    lxml.etree.strip_elements(page, "script", "style", with_tail=False)
    return "".join(map(str, page.itertext())).strip()


def picture_in(markup: str) -> str | None:
    """The first that is no counting pixel or emoji."""
    for image in _parse_html(markup).iter("img") if "<img" in markup.lower() else ():
        address = image.get("src", "").strip()
        is_speck = {image.get("width"), image.get("height")} & {"0", "1"} or "smiley" in image.get("class", "")
        if address and not is_speck and not address.startswith("data:"):
            return str(address)
    return None


def _parse_html(markup: str) -> Any:
    return lxml.etree.HTML(f"<p>{markup}".encode(errors="replace"), _HTML)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def are_addresses(values: Sequence[Any]) -> bool:
    """Most of the first ones, since reports have rows such as `(not set)`."""
    return 2 * sum(is_address(as_text(value)) for value in values[:100]) >= max(len(values[:100]), 1)


def read_id(value: Any, column: str) -> str:
    if not isinstance(value, str):
        if isinstance(value, bool | list) or (isinstance(value, dict) and "$oid" not in value):
            raise ValueError(f"{column} must be text or a number, not {quoted(value)}")
        return f"{value:.0f}" if isinstance(value, float) and value.is_integer() else as_text(value)
    if value in _SPREADSHEET_ERRORS:
        raise ValueError(f"{column} is the spreadsheet error {value}")
    if "+" in value and _ROUNDED.fullmatch(value):
        raise ValueError(f"{column} {quoted(value)} was rounded by a spreadsheet; export that column as text")
    return value


def first_image(value: Any) -> str:
    text = as_text(value)
    # A bare comma also stands inside addresses, as in /w_300,h_200/ or /fetch/w_300,https://...
    found = _NEXT_ADDRESS.search(text)
    return text[: found.start()].strip() if found else text


def split_tags(value: Any) -> list[str]:
    if isinstance(value, list):
        parts = [as_text(part) for part in value]
    else:
        text = as_text(value)
        separator = "|" if "|" in text else ";" if ";" in text and "&" not in text else None
        if text.startswith("[") and text.endswith("]"):
            parts = [part.strip(" '\"") for part in text[1:-1].split(",")]
        else:
            parts = text.split(separator) if separator else [part.replace("\\,", ",") for part in _COMMA.split(text)]
    levels = (read_title(level) for part in parts for level in _LEVEL.split(part))
    return [tag for tag in levels if tag and tag != "(no genres listed)"]


class UrlTemplate:
    """`--url`. A value stays inside its part of the address, unless it is a whole path or the whole address."""

    def __init__(self, template: str, columns: Columns, id_column: str) -> None:
        pieces = _PLACEHOLDER.split(template)
        if len(pieces) == 1:
            raise InvalidError(f"--url needs a column in braces, as in /p/{{id}}; there are {listed(columns.names)}")
        self._texts = pieces[::2]
        self._columns = [
            id_column if name == "id" and not columns.among(["id"]) else columns.named(name, "--url")
            for name in pieces[1::2]
        ]

    def fill(self, fields: Fields) -> str:
        url = self._texts[0]
        for column, after in zip(self._columns, self._texts[1:], strict=True):
            value = as_text(fields.get(column))
            if not value:
                raise ValueError(f"--url needs {column}, which is empty")
            if url:
                is_path = value.startswith("/") and "?" not in url
                # WordPress stores a slug's non-ASCII letters already escaped.
                value = _ESCAPED_TWICE.sub("%", quote(value, safe="/" if is_path else ""))
            url += value + after
        return url
