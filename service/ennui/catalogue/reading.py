"""A catalogue file, read into items. `read_catalogue` is pure: bytes in, and items or an EnnuiError out."""

import gc
import re
from collections import Counter
from dataclasses import dataclass

from pydantic import ValidationError

from ennui.catalogue.availability import Availability
from ennui.catalogue.building import ItemBuilder
from ennui.catalogue.columns import Columns, Roles, find_roles
from ennui.catalogue.exported import is_exported
from ennui.catalogue.formats import read_entries
from ennui.catalogue.records import BadRow, Entries, Record, quoted
from ennui.catalogue.variants import group_variants, join_variants
from ennui.contract.imports import ImportOptions, ImportReport, RejectedRow
from ennui.contract.items import Item
from ennui.errors import InvalidError

_WHOLE = re.compile(r"\d+\.0")
_UNSURE_DATES = {"startdate": "starts_at", "enddate": "ends_at"}


@dataclass
class Reading:
    items: list[Item]
    report: ImportReport
    offered: set[str] | None
    """The ids that the source still offers, those of its bad rows too. None if a bad row's id could not be read."""


def read_catalogue(data: bytes, options: ImportOptions | None = None) -> Reading:
    gc.disable()  # Millions of objects are made and none is garbage: collecting would double the time.
    try:
        return _read(data, options or ImportOptions())
    finally:
        gc.enable()


def _read(data: bytes, options: ImportOptions) -> Reading:
    entries = read_entries(data, options)
    if not entries.records:
        first = entries.bad_rows[:1]
        raise InvalidError("it holds no items" + "".join(f"; line {line}: {cause}" for line, cause in first))
    columns = Columns(entries.columns)
    roles = find_roles(entries, columns, options)
    _undo_float_ids(entries, roles.id[0])
    groups = group_variants(entries.records, columns, roles, id_given=bool(options.id))
    builder, availability = ItemBuilder(entries.records, columns, roles, options), Availability(columns)

    items, skipped, bad_rows = list[Item](), Counter[str](), list(entries.bad_rows)
    offered, ids_known = dict[str, Record](), not bad_rows
    for group in groups:
        fields, reason = join_variants(group, availability)
        if reason:
            skipped[reason] += 1
            continue
        item_id, record = None, group[0]
        try:
            item_id = builder.id_of(fields)
            earlier = offered.setdefault(item_id, record)
            if earlier is record:
                items.append(builder.build(item_id, fields))
            elif earlier.fields == record.fields:
                skipped["repeated"] += 1
            else:
                raise ValueError(f"the id {quoted(item_id)} is already on line {earlier.line}")
        except (ValueError, RecursionError) as error:
            ids_known = ids_known and item_id is not None
            bad_rows.append(BadRow(record.line, _cause(error)))

    report = ImportReport(
        items=len(items),
        skipped=skipped,
        bad_rows=[RejectedRow(line=line, cause=_printable(cause)) for line, cause in sorted(bad_rows)],
        columns={field: list(map(_printable, names)) for field, names in vars(roles).items() if names},
        notes=entries.notes + _advice(entries, columns, roles, options),
    )
    return Reading(items, report, set(offered) if ids_known else None)


def _undo_float_ids(entries: Entries, column: str) -> None:
    """A data frame writes 7 as 7.0, all down the column. Read so, every item would be new and lose its history."""
    rows = [fields for _, fields in entries.records if column in fields]
    if len(rows) > 1 and all(_WHOLE.fullmatch(str(fields[column])) and not is_exported(fields) for fields in rows):
        for fields in rows:
            fields[column] = str(fields[column]).removesuffix(".0")
        entries.notes.append("Every id ends in .0, and was read as a whole number.")


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    first = error.errors(include_input=False)[0]
    return f"{first['loc'][0]}: {first['msg']}" if first["loc"] else first["msg"].removeprefix("Value error, ")


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]


def _advice(entries: Entries, columns: Columns, roles: Roles, options: ImportOptions) -> list[str]:
    notes = []
    if not (roles.url or options.url or is_exported(entries.records[0].fields)):
        example = f"https://example.com/{{{_printable(roles.id[-1])}}}"
        notes.append(f"No column holds a link. --url '{example}' would make one.")
    for name, field in _UNSURE_DATES.items():
        # A concert's start date is not the day to begin showing it.
        if not getattr(roles, field) and (found := columns.among([name])):
            notes.append(f"{quoted(found[0])} is kept as data. To schedule by it: --column {field}={quoted(found[0])}")
    return notes
