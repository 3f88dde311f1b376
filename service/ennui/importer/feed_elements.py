"""A feed's entry as it is written, for what feedparser does not give.

It changes ids, resolving a bare guid against the base address, and an item with a new id would lose its history. It
keeps no line numbers, and drops or renames the elements that shops and CMSs add. And it reads a few thousand entries a
second, where a product feed may have a million.
"""

import html
from collections.abc import Iterator
from urllib.parse import urljoin

from ennui import limits
from ennui.errors import TooLargeError
from ennui.importer.markup import Element, name_of
from ennui.importer.records import Entries, Fields, Record, check_cell_count, collect
from ennui.importer.values import PICTURE_FILE, split_tags, without_entities, without_markup

_RENAMED = {"guid": "id", "pubDate": "published", "encoded": "content", "creator": "author", "subject": "category"}
_WHOLE_ADDRESS = ("https://", "http://")


def as_written(line: int, entry: Element, given_address: str) -> Record:
    """Its `id` must stay what 0.1.0 made it: `g:id`, else the guid, else the link as seen from `given_address`."""
    fields: Fields = {}
    empty, permalink = [], None
    for namespace, name, child in _children(entry, limits.NESTING):
        text = (child.text or "").strip()
        if name in ("enclosure", "link", "image") and (target := (child.get("href") or child.get("url") or "").strip()):
            if purpose := _purpose(child, name, target):
                fields.setdefault(purpose, resolve(target, "", child.base) if purpose == "image" else target)
        elif name in ("category", "tags"):
            term = child.get("term") or html.unescape(text)
            fields.setdefault("tags", []).extend(split_tags(term) if name == "tags" else [term])
        elif text := _text(child, name, text):
            fields[name] = text if "base.google.com" in namespace and name == "id" else fields.get(name, text)
            if name == "id" and text.startswith("http") and child.get("isPermaLink") != "false":
                permalink = text
        elif not child.attrib:
            empty.append(name)
    if link := fields.get("link", permalink):
        fields["link"] = link
        fields.setdefault("id", resolve(link, given_address, entry.base))
    return Record(line, fields, empty)


def with_empty_cells(records: list[Record]) -> Entries:
    """XML has no null, so an element that only other entries have is an empty cell."""
    entries = collect(records)
    check_cell_count(len(records), len(entries.columns))
    entries.records = [record._replace(named=entries.columns) for record in records]
    entries.layout.needs_title = False
    return entries


def resolve(link: str, address: str, base: str | None = None) -> str:
    try:
        return link if link.startswith(_WHOLE_ADDRESS) else urljoin(urljoin(address, base or ""), link)
    except ValueError:
        return link


def _children(parent: Element, levels: int) -> Iterator[tuple[str, str, Element]]:
    if not levels:
        raise TooLargeError(f"the feed is nested deeper than the limit of {limits.NESTING} levels")
    for child in parent.iterchildren("*"):
        namespace, _, name = child.tag.rpartition("}" if child.tag[0] == "{" else ":")
        is_media = "search.yahoo.com/mrss" in namespace or namespace == "media"
        if is_media and name != "group":
            name = "enclosure" if name in ("content", "thumbnail") else f"media_{name}"
        elif name == "encoded" and "excerpt" in namespace:
            name = "excerpt"
        elif "itunes" in namespace and name == "title":
            name = "itunes_title"
        if name not in ("group", "categories", "control"):
            yield namespace, _RENAMED.get(name, name), child
        if name in ("group", "categories", "control") or (is_media and name == "enclosure"):
            yield from _children(child, levels - 1)


def _text(element: Element, name: str, text: str) -> str:
    if len(element):
        inner = element.findtext("{*}name") or element.findtext("{*}url")
        return str(inner or " ".join("".join(element.itertext()).split())).strip()
    return title_as_text(text, element.get("type", ""), "w3.org/2005/Atom" in element.tag) if name == "title" else text


def title_as_text(title: str, kind: str, is_atom: bool) -> str:
    if "html" in kind:
        return without_markup(title)
    # RSS leaves open whether a title is HTML. Publishers escape entities in it twice, but mean a `<` as it stands.
    return title if is_atom else without_entities(title)


def _purpose(element: Element, name: str, target: str) -> str | None:
    relation = element.get("rel", "alternate") if name == "link" else name
    kind = element.get("medium") or element.get("type")
    if relation == "enclosure":
        is_picture = (
            kind.startswith("image") if kind else name_of(element) == "thumbnail" or PICTURE_FILE.search(target)
        )
        return "image" if is_picture else "enclosure"
    return (
        "link" if relation == "alternate" and "html" in (kind or "html") else "image" if relation == "image" else None
    )
