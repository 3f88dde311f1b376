"""RSS and Atom. feedparser gives an entry's title, link, date and categories, and `feed_elements` the rest."""

import html
import io
import re
from time import strftime
from typing import Any

import feedparser

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.columns import USUAL_NAMES, Columns, is_id_name
from ennui.importer.feed_elements import as_written, resolve, with_empty_cells
from ennui.importer.markup import MalformedError, Markup, name_of
from ennui.importer.records import Entries, Fields, Record, collect, quoted
from ennui.importer.values import is_address, picture_in, without_markup

_ENTRIES, _PARENTS = ("item", "entry", "ITEM"), ("rss", "channel", "feed", "RDF", "CHANNEL")
_ENTRY = re.compile(rb"<(?:item|entry)[\s>]")
_MOST_FOR_FEEDPARSER = 5000  # entries: two seconds of its time. Only product feeds are longer.
_NAMES_ITS_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC?|GMT|[ECMP][SD]T|[+-]\d\d:?\d\d)$")
_DATES = ("published", "created", "updated")  # as feedparser names them; the last is RSS 1.0's dc:date too
_WRITTEN_DATES = ("published_at", "published", "issued", "date", "created", "updated", "modified")


def read(markup: Markup, _: ImportOptions) -> Entries:
    if name_of(markup.root) not in _PARENTS:
        raise InvalidError(f"this is not an RSS or Atom feed, or a sitemap: its root is {quoted(name_of(markup.root))}")
    try:
        records, head = _as_written(markup)
    except MalformedError as fault:
        return _salvage(markup, fault)
    site = markup.address or head.get("alternate", "")
    parsed, notes = [], []
    if len(records) <= _MOST_FOR_FEEDPARSER and all(
        len(each.fields.get("tags", ())) <= limits.ITEM_TAGS for each in records
    ):
        parsed = _parse(markup.body, site)
        if len(parsed) != len(records):
            parsed, notes = [], ["feedparser could not read this feed, so its entries were taken as they are written."]
    for at, record in enumerate(records):
        _complete(record.fields, parsed[at] if parsed else {}, site)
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
    """What feedparser finds in a feed with tags left open. One that was cut short ends in half an entry."""
    is_whole = re.search(rb"</(rss|feed|rdf:RDF)>", markup.body)
    if not is_whole or len(_ENTRY.findall(markup.body)) > _MOST_FOR_FEEDPARSER:
        raise fault
    records = []
    for entry in _parse(markup.body, ""):  # with no base, so that guids stay as they are written
        link = entry.get("link") and resolve(entry["link"], markup.given_address)
        records.append(record := Record(0, {"id": item_id} if (item_id := entry.get("id") or link) else {}))
        _complete(record.fields, entry, markup.address)
    if not any("title" in record.fields for record in records):
        raise fault
    entries = collect(records)
    entries.unread = str(fault)
    return entries


def _parse(body: bytes, address: str) -> list[Any]:
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": address}
    try:
        # Given bytes or text in place of a stream, it would open the file or address that they name.
        feed = feedparser.parse(
            io.BytesIO(body), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
    except Exception:  # It fails in many ways on extensions that are of no use here, such as odd coordinates.
        return []
    return [dict(entry) for entry in map(dict.items, feed.entries)]


def _complete(fields: Fields, entry: Fields, site: str) -> None:
    """Lays feedparser's reading of an entry, if there is one, over what is written."""
    if (title := entry.get("title")) and isinstance(title, str):
        is_html = "html" in entry.get("title_detail", {}).get("type", "")
        fields["title"] = without_markup(title) if is_html else title
    # It makes a link of any guid, where most that are no address are only numbers.
    links = [each.get("href") for each in entry.get("links", ())]
    if (link := entry.get("link")) and (link in links or is_address(fields.get("id", ""))):
        fields["link"] = link
    if "link" in fields:
        fields["link"] = resolve(fields["link"], site)
    if not any(map(is_id_name, fields.keys() - {"link"})) and (item_id := fields.get("link") or entry.get("id")):
        fields["id"] = item_id
    if terms := [html.unescape(tag["term"]) for tag in entry.get("tags", ()) if tag["term"]]:
        fields["tags"] = terms
    if published := _published(fields, entry):
        fields["published_at"] = published
    if not Columns(list(fields)).among(USUAL_NAMES["image"]):
        parts = [entry.get("summary_detail"), *entry.get("content", ())]
        markups = [part["value"] for part in parts if isinstance(part, dict) and "value" in part]
        markups = markups or [fields.get(name, "") for name in ("description", "summary", "content")]
        if picture := next(filter(None, map(picture_in, markups)), None):
            fields["image"] = picture
    if "image" in fields:
        fields["image"] = resolve(fields["image"], fields.get("link") or site)


def _published(fields: Fields, entry: Fields) -> str | None:
    """feedparser takes a missing or unknown zone for UTC, and says nothing. Such dates are left to `DateReader`."""
    name = next((name for name in _DATES if entry.get(name)), None)
    if name is None:
        return next((fields[name] for name in _WRITTEN_DATES if name in fields), None)
    text, parts = str(entry[name]), entry.get(f"{name}_parsed")
    return strftime("%Y-%m-%dT%H:%M:%SZ", parts) if parts and _NAMES_ITS_ZONE.search(text) else text
