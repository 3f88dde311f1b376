"""Which reader a source needs. Its content decides, since a feed's address and a download's name seldom say."""

import re

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.archives import unpack
from ennui.importer.columns import is_usual_name, plain
from ennui.importer.documents import read_json
from ennui.importer.exported import is_exported_table, read_exported_table
from ennui.importer.feeds import read_feed
from ennui.importer.records import Entries
from ennui.importer.tables import read_table
from ennui.importer.text import decode

# Without byte-order marks, NULs and space, a file starts the same in every encoding.
_UNSEEN = b"\xef\xbb\xbf\xfe\xff\x00 \t\r\n"
_WEB_PAGE = re.compile(rb"<(!doctypehtml|html)", re.IGNORECASE)
_JSON = re.compile(rb'\{|\[([\[\]{"]|$)|//|/\*')


def read_entries(data: bytes, options: ImportOptions) -> Entries:
    """Of one file, or one page."""
    data, filename = unpack(data, options.filename)
    start, name = data[:65_536].translate(None, _UNSEEN), filename.lower()
    if _WEB_PAGE.match(start):
        raise InvalidError("this is a web page, not a catalogue; give the address of its feed, or save it as CSV")
    if start.startswith(b"```"):
        raise InvalidError("line 1: the file starts with a Markdown code fence (```); remove it, and the last one")
    if start.startswith(b"<"):
        return read_feed(data, options.filename if name.startswith(("http://", "https://")) else "", options.encoding)
    if _JSON.match(start) or (start and name.endswith((".json", ".jsonl", ".ndjson"))):
        text, notes = decode(data, options.encoding)
        entries = read_json(text, name)
        entries.notes += notes
        return entries
    wanted = plain(options.id or "id")
    table = read_table(
        data,
        is_name=lambda cell: is_usual_name(cell) or (len(cell) < 200 and plain(cell) == wanted != ""),
        encoding=options.encoding,
        sheet=options.sheet,
    )
    if is_exported_table(table.header):
        return read_exported_table(table)
    return Entries(table.header, table.records(), table.bad_rows, table.notes)
