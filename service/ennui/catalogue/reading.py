"""A catalogue file, read into items. `read_catalogue` is pure: bytes in, and items or an EnnuiError out."""

import random
import re
from collections import Counter
from collections.abc import Iterator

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


def read_catalogue(data: bytes, options: ImportOptions | None = None) -> tuple[list[Item], ImportReport]:
    reading = Reading(data, options or ImportOptions())
    return list(reading.items()), reading.report


class Reading:
    """A source that has been judged readable as a whole. Its items are made as they are asked for, so that the first
    can be on their way while the rest are made, and `report` is complete once they have all been taken."""

    def __init__(self, data: bytes, options: ImportOptions) -> None:
        entries = read_entries(data, options)
        if not entries.records:
            first = entries.bad_rows[:1]
            raise InvalidError("it holds no items" + "".join(f"; line {line}: {cause}" for line, cause in first))
        columns = Columns(entries.columns)
        roles = find_roles(entries, columns, options)
        _undo_float_ids(entries, roles.id[0])
        groups = group_variants(entries.records, columns, roles, id_given=bool(options.id))
        self._builder = ItemBuilder(entries.records, columns, roles, options)
        self._bad_rows = entries.bad_rows
        self.options = options
        self.report = ImportReport(
            columns={field: list(map(_printable, names)) for field, names in vars(roles).items() if names},
            notes=entries.notes + _advice(entries, columns, roles, options),
        )
        self.offered: dict[str, Record] = {}
        """By id, every row that is meant to be shown, bad ones too."""
        self.every_id_is_known = not entries.bad_rows
        self._identify(groups, Availability(columns))

    def items(self, *, shuffled: bool = False) -> Iterator[Item]:
        ids = list(self.offered)
        if shuffled:
            random.shuffle(ids)
        for item_id in ids:
            line, fields = self.offered[item_id]
            try:
                item = self._builder.build(item_id, fields)
            except (ValueError, RecursionError) as error:
                self._bad_rows.append(BadRow(line, _cause(error)))
            else:
                self.report.items += 1
                yield item
        self.report.bad_rows = [
            RejectedRow(line=line, cause=_printable(cause)) for line, cause in sorted(self._bad_rows)
        ]

    def _identify(self, groups: list[list[Record]], availability: Availability) -> None:
        skipped = Counter[str]()
        for group in groups:
            fields, reason = join_variants(group, availability)
            if reason:
                skipped[reason] += 1
                continue
            record = group[0] if len(group) == 1 else Record(group[0].line, fields)
            try:
                item_id = self._builder.id_of(fields)
            except ValueError as error:
                self.every_id_is_known = False
                self._bad_rows.append(BadRow(record.line, str(error)))
                continue
            earlier = self.offered.setdefault(item_id, record)
            if earlier is not record and earlier.fields == fields:
                skipped["repeated"] += 1
            elif earlier is not record:
                self._bad_rows.append(
                    BadRow(record.line, f"the id {quoted(item_id)} is already on line {earlier.line}")
                )
        self.report.skipped = dict(skipped)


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
