"""XML, streamed an element at a time, so that a large export takes little memory."""

import io
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any, TypeAlias

from feedparser.encodings import convert_to_utf8
from lxml import etree

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.text import decode, notes_on_guess

Element: TypeAlias = Any

_AMPERSAND = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d{1,7};|#x[\da-fA-F]{1,6};)(\w{1,32};)?", re.DOTALL)
_CONTROLS = bytes({*range(32)} - {*b"\t\n\r"})
_DECLARATIONS = re.compile(rb"(?:\s*<\?xml\s[^>]*>)*\s*")
_SAFELY: Any = {"encoding": "utf-8", "resolve_entities": False, "remove_comments": True, "remove_pis": True}
_HARMLESS = ("ERR_DOCUMENT_END", "NS_ERR_UNDEFINED_NAMESPACE")  # such as a script that a CDN added at the end


class MalformedError(InvalidError):
    pass


class Markup:
    def __init__(self, data: bytes, options: ImportOptions, address: str, charset: str | None) -> None:
        self.given_address = options.filename if options.filename.lower().startswith(("http://", "https://")) else ""
        self.address = address or self.given_address
        if options.encoding:
            data, charset = decode(data, options.encoding)[0].encode(errors="replace"), "utf-8"
        body, self.notes = _as_utf8(data if b"\0" in data[:4] else data.lstrip(), charset)
        body = _DECLARATIONS.sub(b"", body, count=1)
        self._lines_above = max(data.count(b"\n") - body.count(b"\n"), 0)
        self.body = _AMPERSAND.sub(_escape, body).translate(None, _CONTROLS)  # what hand-built files get wrong
        self.root = next(self._parse(events=("start",)), None)
        if self.root is None:
            raise MalformedError("the file is not valid XML: it has no element")
        doctype = self.root.getroottree().docinfo.internalDTD
        if doctype is not None and doctype.entities():
            raise InvalidError("the file declares XML entities, which are not read")

    def elements(self, *names: str, inside: tuple[str, ...]) -> Iterator[tuple[int, Element]]:
        """Each with its line. It is emptied once the next is asked for."""
        for element in self._parse(tag=[f"{{*}}{name}" for name in names]):
            if name_of(element.getparent()) in inside:
                yield element.sourceline + self._lines_above, element
                element.clear()

    def _parse(self, **which: Any) -> Iterator[Element]:
        parser: Any = etree.iterparse(io.BytesIO(self.body), recover=True, **which, **_SAFELY)
        try:
            yield from (element for _, element in parser)
        except etree.XMLSyntaxError as error:
            raise MalformedError(f"the file is not valid XML: {error}") from None
        for fault in parser.error_log.filter_from_errors():
            if fault.type_name not in _HARMLESS:
                line = fault.line + self._lines_above
                raise MalformedError(f"line {line}: the file is not valid XML: {fault.message.strip()}")


def name_of(element: Element) -> str:
    """Without its namespace, or the prefix of one that was not declared."""
    return "" if element is None else str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _as_utf8(data: bytes, charset: str | None) -> tuple[bytes, list[str]]:
    found: dict[str, Any] = {}
    try:
        body = convert_to_utf8({"content-type": f"application/xml; charset={charset or ''}"}, data, found)
    except ValueError as error:
        raise InvalidError(f"the file's encoding cannot be read ({error}); give --encoding") from None
    return body, notes_on_guess(found["encoding"], body.decode(errors="replace")) if found.get("bozo") else []


def _escape(found: re.Match[bytes]) -> bytes:
    if found[0].startswith(b"<"):
        return found[0]
    letters = html5.get((found[1] or b"").decode())
    return b"".join(b"&#%d;" % ord(letter) for letter in letters) if letters else b"&amp;" + found[0][1:]
