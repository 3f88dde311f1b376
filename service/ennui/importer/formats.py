"""Which reader a source needs. Its content decides, since a feed's address and a download's name seldom say."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer import documents, feeds, sources, tables
from ennui.importer.archives import unpack
from ennui.importer.markup import Markup
from ennui.importer.paging import joined
from ennui.importer.records import Entries, choose, listed, quoted
from ennui.importer.text import decode
from ennui.importer.values import PICTURE_FILE

# Without byte-order marks, NULs and space, a file starts the same in every encoding.
_UNSEEN = b"\xef\xbb\xbf\xfe\xff\x00 \t\r\n"
_WEB_PAGE = re.compile(rb"<(!doctypehtml|html)", re.IGNORECASE)
_JSON = re.compile(rb'\{|\[([\[\]{"]|$)|//|/\*')
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|%PDF-|RIFF....WEBP|....ftyp(avif|hei|mif)|II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL
)

Parsed = TypeVar("Parsed")


def read_file(data: bytes, options: ImportOptions) -> Entries:
    """Nothing is fetched for it: a file has no site of its own to stay within."""
    entries = read_entries(data, options)
    if entries.paging.listed:
        raise InvalidError(
            f"it is an index of other sitemaps ({listed(entries.paging.listed, 3)}), which are not fetched for a file."
            " Give its address to `ennui import`, or import each of them"
        )
    return joined([entries])


def read_entries(data: bytes, options: ImportOptions, address: str = "", charset: str | None = None) -> Entries:
    """Of one file, or one page. `address` is where it was found in the end, and `charset` what HTTP said of it."""
    files, notes = unpack(data, options.filename), []
    name = next(iter(files), "")
    if len(files) != 1:
        likely = [name for name, part in files.items() if _may_hold_items(name, part, options)]
        name = choose("files", files, likely, options.items if options.items in files else None, "--items")
        notes = [f"Read {quoted(name)}, of the archive's {len(files)} files. --items chooses another."]
    if options.items in files:
        options = options.model_copy(update={"items": None})
    entries = _read_content(files[name], name.lower(), options, address, charset)
    entries.notes[:0], entries.size = notes, len(files[name])
    return entries


def _may_hold_items(name: str, data: bytes, options: ImportOptions) -> bool:
    if not name.lower().endswith(".csv"):
        return not (PICTURE_FILE.search(name) or name.lower().endswith((".md", ".pdf", "readme.txt", ".ds_store")))
    try:
        return tables.read_grid(data, tables.expected_names(options), options.encoding).has_items()
    except InvalidError:
        return True  # so that its fault is told, and no other file is taken for it


def _is_utf8(data: bytes) -> bool:
    """Many servers say Latin-1 of every file, and accented text is never valid UTF-8 by chance."""
    return not data.isascii() and data.decode(errors="ignore").encode() == data


def _read_content(data: bytes, name: str, options: ImportOptions, address: str, charset: str | None) -> Entries:
    charset = None if charset and _is_utf8(data) else charset
    start = data[:65_536].translate(None, _UNSEEN)
    if _WEB_PAGE.match(start):
        raise InvalidError("this is a web page, not a catalogue; give the address of its feed, or save it as CSV")
    if _PICTURE.match(data):
        raise InvalidError("this is a picture or a PDF, not a catalogue")
    if start.startswith(b"```"):
        raise InvalidError("line 1: the file starts with a Markdown code fence (```); remove it, and the last one")
    if start.startswith(b"<"):
        markup = Markup(data, options, address, charset)
        return _read(markup, [*sources.XML, feeds.read], options, markup.notes)
    if _JSON.match(start) or (start and name.endswith((".json", ".jsonl", ".ndjson"))):
        text, notes = decode(data, options.encoding or charset)
        document = documents.parse(text, name)
        if document is None:
            return _read(text, [documents.read_lines], options, notes)
        return _read(document, [*sources.JSON, documents.read], options, notes)
    grid = tables.read_grid(data, tables.expected_names(options), options.encoding or charset, options.sheet)
    return _read(grid, [*sources.TABLES, tables.read], options, grid.notes)


def _read(
    parsed: Parsed,
    readers: Iterable[Callable[[Parsed, ImportOptions], Entries | None]],
    options: ImportOptions,
    notes: list[str],
) -> Entries:
    """The last reader is the format's general one, which always answers."""
    entries = next(filter(None, (read(parsed, options) for read in readers)))
    entries.notes += notes
    return entries
