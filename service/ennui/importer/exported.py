"""Ennui's own form of an item, as `PUT /items` takes it and `ennui export items` writes it. It is read untouched."""

import json
import re

from ennui.contract.imports import ImportOptions
from ennui.contract.items import HINTS, SHOWN_FIELDS, Item
from ennui.importer.records import BadRow, Entries, Fields, Record
from ennui.importer.tables import Grid

OPTIONAL_FIELDS = ("withheld", *HINTS, "versions")  # which 0.1.0 did not write, and JSON has only where they are set
CSV_COLUMNS = ("id", *SHOWN_FIELDS, "tags", "starts_at", "ends_at", "hidden", "source", "data", *OPTIONAL_FIELDS)

_FIELDS = frozenset(Item.model_fields)
_JSON_NUMBER = re.compile(r"\d+(\.\d+)?(e-\d+)?")


def is_exported(fields: Fields) -> bool:
    return "data" in fields and isinstance(fields["data"], dict) and "id" in fields and fields.keys() <= _FIELDS


def is_whole_export(fields: Fields) -> bool:
    return fields.keys() | OPTIONAL_FIELDS == _FIELDS


def as_row(item: Fields) -> Fields:
    """The fields that people read get columns of their own; the rest of `data` is one cell of JSON."""
    data = dict(item["data"])
    shown = {name: data.pop(name) for name in SHOWN_FIELDS if data.get(name) and isinstance(data[name], str)}
    return item | shown | {"data": data}


def read_table(grid: Grid, _: ImportOptions) -> Entries | None:
    top = (row.cells for rows in grid.sheets.values() for row in rows[:30])
    if not any({*filter(None, map(str.strip, cells)), *OPTIONAL_FIELDS} == set(CSV_COLUMNS) for cells in top):
        return None
    table = grid.table()
    entries = Entries(list(_FIELDS), [], table.bad_rows, table.notes)
    for line, cells in table.rows:
        row = {name: cell.removeprefix("'") for name, cell in zip(table.header, cells, strict=True) if cell}
        shown = {name: row.pop(name) for name in SHOWN_FIELDS if name in row}
        try:
            data, tags = shown | json.loads(row.get("data", "{}")), json.loads(row.get("tags", "[]"))
            decoded = {"data": data, "tags": tags, "past": json.loads(row.get("past", "null"))}
            decoded["versions"] = json.loads(row.get("versions", "null"))
            if _JSON_NUMBER.fullmatch(row.get("price", "")):
                decoded["price"] = float(row["price"])
        except (ValueError, TypeError, RecursionError):
            entries.bad_rows.append(
                BadRow(line, "data and past must be JSON objects, and tags and versions JSON lists")
            )
        else:
            entries.records.append(Record(line, {**dict.fromkeys(_FIELDS), "id": "", **row, **decoded}))
    return entries
