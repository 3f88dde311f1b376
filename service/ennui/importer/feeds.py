"""RSS and Atom, with what Google Merchant feeds and WordPress exports add to them."""

import html
import io
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any, TypeAlias
from urllib.parse import urljoin

from lxml import etree

from ennui import limits
from ennui.errors import InvalidError, TooLargeError
from ennui.importer.records import BadRow, Entries, Fields, Paging, Record, collect, quoted
from ennui.importer.text import decode
from ennui.importer.values import without_markup
from ennui.importer.workbooks import check_cell_count

Element: TypeAlias = Any

_AMPERSAND = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d{1,7};|#x[\da-fA-F]{1,6};)(\w{1,32};)?", re.DOTALL)
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_DECLARED_ENCODING = re.compile(rb"\s*<\?xml[^>]{0,99}encoding=[\"']([\w.-]{1,40})")
_RENAMED = {"guid": "id", "pubDate": "published", "encoded": "content", "creator": "author", "subject": "category"}
_PICTURES = re.compile(r"\.(jpe?g|png|gif|webp|avif)\b", re.IGNORECASE)


def read_feed(data: bytes, address: str, encoding: str | None) -> Entries:
    """`address` is where the feed was fetched, against which its relative links are resolved."""
    declared = _DECLARED_ENCODING.match(data)
    text, notes = decode(data, encoding or (declared[1].decode() if declared else None))
    trimmed = text.lstrip()
    lines_above = text.count("\n", 0, len(text) - len(trimmed))
    # What hand-built feeds get wrong. Anything else, a download cut short above all, is refused.
    body = _CONTROL.sub(b"", _AMPERSAND.sub(_escape, trimmed.encode(errors="replace")))
    try:
        paging = Paging()
        entries = collect(_records(body, lines_above, address, paging))
        entries.paging = paging
    except etree.XMLSyntaxError as error:
        raise InvalidError(
            f"line {(error.lineno or 1) + lines_above}: the feed is not valid XML: {error.msg}"
        ) from None
    if "post_type" in entries.columns:
        _attach_featured_images(entries)
    # XML has no null, so an element that only other entries have is an empty cell.
    check_cell_count(len(entries.records), len(entries.columns))
    entries.records = [record._replace(named=entries.columns) for record in entries.records]
    entries.notes += notes
    return entries


def _escape(found: re.Match[bytes]) -> bytes:
    if found[0].startswith(b"<"):
        return found[0]
    letters = html5.get((found[1] or b"").decode())
    return b"".join(b"&#%d;" % ord(letter) for letter in letters) if letters else b"&amp;" + found[0][1:]


def _records(body: bytes, lines_above: int, address: str, paging: Paging) -> Iterator[Record | BadRow]:
    """Fills in `paging` once the last is taken."""
    safely: Any = {"encoding": "utf-8", "resolve_entities": False, "remove_comments": True, "remove_pis": True}
    _, root = next(etree.iterparse(io.BytesIO(body), events=("start",), **safely))
    if _name(root) not in ("rss", "feed", "RDF"):
        raise InvalidError(f"this is not an RSS or Atom feed: it starts with {quoted(f'<{_name(root)}>')}")
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and doctype.entities():
        raise InvalidError("the feed declares XML entities, which are not read")
    parser: Any = etree.iterparse(io.BytesIO(body), tag=("{*}item", "{*}entry"), **safely)
    for _, entry in parser:
        if _name(entry.getparent()) in ("channel", "feed", "RDF"):
            line = entry.sourceline + lines_above
            try:
                yield Record(line, _fields(entry, address), _empty_elements(entry))
            except ValueError as error:
                yield BadRow(line, f"a link is not valid: {error}")
            entry.clear()
    head = parser.root.find("{*}channel") if _name(parser.root) == "rss" else parser.root
    links = {link.get("rel"): link.get("href") for link in ([] if head is None else head.iterchildren("{*}link"))}
    paging.next = links.get("next") or None  # RFC 5005
    paging.has_previous = bool(links.get("previous") or links.get("prev"))


def _name(element: Element) -> str:
    return "" if element is None else str(element.tag).rpartition("}")[2]


def _fields(entry: Element, address: str) -> Fields:
    fields: Fields = {}
    _read_children(entry, fields, limits.NESTING)
    if permalink := fields.pop("permalink", None):
        fields.setdefault("link", permalink)
    for name in ("link", "image"):
        if name in fields and not fields[name].startswith(("https://", "http://")):
            fields[name] = urljoin(urljoin(address, entry.base or ""), fields[name])
    if "post_id" in fields and "post_type" in fields:  # WordPress's guids repeat in copied posts.
        fields["id"] = fields["post_id"]
    if "id" not in fields and "link" in fields:
        fields["id"] = fields["link"]
    return fields


def _empty_elements(entry: Element) -> list[str]:
    names = (_name(child) for child in entry.iterchildren("*") if not (len(child) or child.attrib or child.text))
    return [_RENAMED.get(name, name) for name in names]


def _read_children(parent: Element, fields: Fields, levels: int) -> None:
    if not levels:
        raise TooLargeError(f"the feed is nested deeper than the limit of {limits.NESTING} levels")
    for child in parent.iterchildren("*"):
        namespace, _, name = child.tag.rpartition("}")
        if "search.yahoo.com/mrss" in namespace and name != "group":
            name = "enclosure" if name in ("content", "thumbnail") else f"media_{name}"
        elif name == "encoded" and "excerpt" in namespace:
            name = "excerpt"
        elif "itunes" in namespace and name == "title":
            name = "itunes_title"
        name, text = _RENAMED.get(name, name), (child.text or "").strip()
        if name in ("enclosure", "link", "image") and (child.get("href") or child.get("url")):
            _read_link(child, name, fields)
        elif name == "category":
            if term := child.get("term") or html.unescape(text):
                fields.setdefault("tags", []).append(term)
        elif name in ("group", "categories", "control"):
            _read_children(child, fields, levels - 1)
        elif name == "postmeta":
            if child.findtext("{*}meta_key") in ("_thumbnail_id", "_stock_status"):
                fields[child.findtext("{*}meta_key")[1:]] = child.findtext("{*}meta_value")
        elif text := _text(child, name, text):
            # In a Merchant feed `g:id` is the product's id, whatever the guid.
            fields[name] = text if "base.google.com" in namespace and name == "id" else fields.get(name, text)
            if name == "id" and text.startswith("http") and child.get("isPermaLink") != "false":
                fields["permalink"] = text


def _text(element: Element, name: str, text: str) -> str:
    if len(element):
        if name == "comment":
            return ""  # A WordPress export holds each commenter's email and IP address.
        inner = element.findtext("{*}name") or element.findtext("{*}url")
        return str(inner or " ".join("".join(element.itertext()).split())).strip()
    if name != "title":
        return text
    if element.get("type") == "html":
        return without_markup(text)
    # RSS leaves open whether a title is HTML. Publishers escape entities in it twice, but mean a `<` as it stands.
    is_atom = "w3.org/2005/Atom" in element.tag
    return text if is_atom else re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)


def _read_link(element: Element, name: str, fields: Fields) -> None:
    target = (element.get("href") or element.get("url")).strip()
    relation = element.get("rel", "alternate") if name == "link" else name
    kind = element.get("medium") or element.get("type")
    is_picture = kind.startswith("image") if kind else _name(element) == "thumbnail" or _PICTURES.search(target)
    if target and relation == "alternate" and "html" in (kind or "html"):
        fields.setdefault("link", target)
    elif target and (relation == "image" or (relation == "enclosure" and is_picture)):
        fields.setdefault("image", target)
    elif target and relation == "enclosure":
        fields.setdefault("enclosure", target)


def _attach_featured_images(entries: Entries) -> None:
    """In a WordPress export, a post's featured image is another entry."""
    files = {each.fields.get("post_id"): each.fields.get("attachment_url") for each in entries.records}
    for fields in (record.fields for record in entries.records):
        if "thumbnail_id" in fields and (image := files.get(fields.pop("thumbnail_id"))):
            fields.setdefault("image", image)
    if "image" not in entries.columns:
        entries.columns.append("image")
