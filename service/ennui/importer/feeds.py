"""RSS and Atom. feedparser gives an entry's title, link, date and categories, and `feed_elements` the rest."""

import html
import io
import re
from functools import lru_cache
from time import strftime
from typing import Any, NamedTuple

import feedparser

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.columns import USUAL_NAMES, Columns, is_id_name
from ennui.importer.feed_elements import as_written, resolve, title_as_text, with_empty_cells
from ennui.importer.markup import MalformedError, Markup, name_of
from ennui.importer.records import Entries, Fields, Record, collect, quoted
from ennui.importer.values import is_address, picture_in

_ENTRIES, _PARENTS = ("item", "entry", "ITEM"), ("rss", "channel", "feed", "RDF", "CHANNEL")
_ENTRY = re.compile(rb"<(?:item|entry)[\s>]")
_MOST_FOR_FEEDPARSER = 5000  # entries: a second or two of its time. Only product feeds are longer.
_NAMES_ITS_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC?|GMT|[ECMP][SD]T|[+-]\d\d:?\d\d)$")
_DATES = ("published", "created", "updated")  # as feedparser names them; the last is RSS 1.0's dc:date too
_WRITTEN_DATES = ("published_at", "published", "issued", "date", "created", "updated", "modified")


class _Parsed(NamedTuple):
    """feedparser's reading of an entry."""

    fields: Fields
    id: str = ""
    permalink: str = ""  # It makes one of any guid, though many are only numbers.
    html: tuple[str, ...] = ()


def read(markup: Markup, _: ImportOptions) -> Entries:
    if name_of(markup.root) not in _PARENTS:
        raise InvalidError(f"this is not an RSS or Atom feed, or a sitemap: its root is {quoted(name_of(markup.root))}")
    try:
        records, head = _as_written(markup)
    except MalformedError as fault:
        return _salvage(markup, fault)
    site, notes = markup.address or head.get("alternate", ""), []
    parsed = [_Parsed({})] * len(records)
    most_tags = max((len(record.fields.get("tags", ())) for record in records), default=0)
    if len(records) <= _MOST_FOR_FEEDPARSER and most_tags <= limits.ITEM_TAGS:  # its time grows with their square
        if len(found := _parse(markup.body, site)) == len(records):
            parsed = found
        else:
            notes.append("This feed is not laid out as RSS or Atom are, so its entries were taken as they are written.")
    for record, entry in zip(records, parsed, strict=True):
        _complete(record.fields, entry, site)
    entries = with_empty_cells(records)
    entries.notes = notes
    entries.paging.next = head.get("next")  # RFC 5005
    entries.paging.has_previous = "previous" in head or "prev" in head
    return entries


def _as_written(markup: Markup) -> tuple[list[Record], dict[str, str]]:
    """The entries, and the feed's own links by their relation."""
    records, head = [], dict[str, str]()
    for line, element in markup.elements(*_ENTRIES, "link", inside=_PARENTS):
        if name_of(element) != "link":
            records.append(record := as_written(line, element, markup.given_address))
            if "link" in record.fields and element.base:
                record.fields["link"] = resolve(record.fields["link"], markup.address, element.base)
        elif target := (element.get("href") or element.text or "").strip():
            head.setdefault(element.get("rel", "alternate"), resolve(target, markup.address, element.base))
    return records, head


def _salvage(markup: Markup, fault: MalformedError) -> Entries:
    """What feedparser finds in a feed with tags left open. One that was cut short may end in half an entry."""
    is_whole = re.search(rb"</(rss|feed|rdf:RDF)>", markup.body)
    if not is_whole or len(_ENTRY.findall(markup.body)) > _MOST_FOR_FEEDPARSER:
        raise fault
    records = []
    for entry in _parse(markup.body, ""):  # with no base, so that guids stay as they are written
        link = entry.fields.get("link")
        item_id = (name_of(markup.root) != "RDF" and entry.id) or (link and resolve(link, markup.given_address))
        records.append(record := Record(0, {"id": item_id} if item_id else {}))
        _complete(record.fields, entry, markup.address)
    if not any("title" in record.fields for record in records):
        raise fault
    entries = collect(records)
    entries.unread = str(fault)
    return entries


def _parse(body: bytes, address: str) -> list[_Parsed]:
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": address}
    try:
        # Given bytes or text in place of a stream, it would open the file or address that they name.
        feed = feedparser.parse(
            io.BytesIO(body), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
        return [_entry(dict(dict.items(entry)), feed.version.startswith("atom")) for entry in feed.entries]
    except Exception:  # An unknown element takes the place of any value of its own with that name, such as `links`.
        return []


def _entry(entry: dict[str, Any], is_atom: bool) -> _Parsed:
    link, links = entry.get("link", ""), [each.get("href") for each in entry.get("links", ())]
    fields = {
        "title": title_as_text(entry.get("title", "").strip(), entry.get("title_detail", {}).get("type", ""), is_atom),
        "link": link.strip() if link in links else "",
        "tags": [html.unescape(tag["term"]) for tag in entry.get("tags", ()) if tag["term"]],
        "published_at": _published(entry),
    }
    texts = tuple(part["value"] for part in (entry.get("summary_detail"), *entry.get("content", ())) if part)
    filled = {name: value for name, value in fields.items() if value}
    return _Parsed(filled, entry.get("id", "").strip(), link.strip(), texts)


def _published(entry: dict[str, Any]) -> str:
    """feedparser takes a missing or unknown zone for UTC, and says nothing. Such dates are left to `DateReader`."""
    name = next((name for name in _DATES if entry.get(name)), "")
    text, parts = str(entry.get(name, "")), entry.get(f"{name}_parsed")
    return strftime("%Y-%m-%dT%H:%M:%SZ", parts) if parts and _NAMES_ITS_ZONE.search(text) else text


def _complete(fields: Fields, entry: _Parsed, site: str) -> None:
    """Lays feedparser's reading over what is written."""
    if date := next((fields[name] for name in _WRITTEN_DATES if name in fields), None):
        fields["published_at"] = date
    if entry.permalink and is_address(fields.get("id", "")):
        fields["link"] = entry.permalink
    fields |= entry.fields
    has_id, has_picture = _has_id_and_picture(tuple(fields))
    if "link" in fields:
        fields["link"] = resolve(fields["link"], site)
    if not has_id and (item_id := fields.get("link") or entry.id):
        fields["id"] = item_id
    texts = entry.html or (fields[name] for name in ("description", "summary", "content") if name in fields)
    if picture := fields.get("image") if has_picture else next(filter(None, map(picture_in, texts)), None):
        fields["image"] = resolve(picture, fields.get("link") or site)


@lru_cache(maxsize=256)
def _has_id_and_picture(names: tuple[str, ...]) -> tuple[bool, bool]:
    has_id = any(is_id_name(name) for name in names if name != "link")
    return has_id, bool(Columns(list(names)).among(USUAL_NAMES["image"]))
