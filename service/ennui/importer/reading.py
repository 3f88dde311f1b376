"""A catalogue file, read into rows. `read_catalogue` is pure: bytes in, and rows or an EnnuiError out."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from ennui.contract.imports import ImportOptions, ImportReport, RejectedRow, Row
from ennui.errors import InvalidError
from ennui.importer.availability import NO_ITEM, Availability
from ennui.importer.building import RowBuilder
from ennui.importer.columns import Columns, Roles, find_roles
from ennui.importer.exported import is_exported
from ennui.importer.formats import read_entries
from ennui.importer.paging import joined
from ennui.importer.records import BadRow, Entries, Record, cause_of, quoted
from ennui.importer.variants import group_variants, join_variants

_WHOLE = re.compile(r"\d+\.0")
_UNSURE_DATES = {"startdate": "starts_at", "enddate": "ends_at"}


def read_catalogue(data: bytes, options: ImportOptions | None = None) -> tuple[list[Row], ImportReport]:
    reading = Reading.of_file(data, options or ImportOptions())
    return list(reading.rows()), reading.finish()


class Reading:
    """A source that has been judged readable as a whole. Its rows are made as they are asked for, so that the first
    can be on their way while the rest are made."""

    def __init__(self, entries: Entries, options: ImportOptions) -> None:
        if not entries.records:
            first = entries.bad_rows[:1]
            raise InvalidError("it holds no items" + "".join(f"; line {bad.line}: {bad.cause}" for bad in first))
        columns = Columns(entries.columns)
        roles = find_roles(entries, columns, options)
        _undo_float_ids(entries, roles.id[0])
        groups = group_variants(entries.records, columns, roles, id_given=bool(options.id))
        self._builder = RowBuilder(entries.records, columns, roles, options)
        self._bad_rows = entries.bad_rows
        self.options = options
        self.report = ImportReport(
            columns={field: list(map(_printable, names)) for field, names in vars(roles).items() if names},
            pages=entries.pages,
            complete=not entries.unread,
            notes=entries.notes + _advice(entries, columns, roles, options),
        )
        if entries.unread:
            self.report.notes.append(f"Only part of the source was read: {_printable(entries.unread)}.")
        self.offered: dict[str, Record] = {}
        """By id, every row that is meant to be shown, bad ones too."""
        self._skipped: dict[str, tuple[Record, str]] = {}
        self.every_id_is_known = not entries.bad_rows
        self._identify(groups, Availability(columns))

    @classmethod
    def of_file(cls, data: bytes, options: ImportOptions) -> Self:
        return cls(joined([read_entries(data, options)]), options)

    def rows(self, *, shuffled: bool = False) -> Iterator[Row]:
        """Those that are offered. Items written later are tried first, so a load shuffles them."""
        ids = list(self.offered)
        if shuffled:
            random.shuffle(ids)
        for item_id in ids:
            self.report.items += 1
            try:
                row = self._builder.build(item_id, self.offered[item_id])
            except (ValueError, RecursionError) as error:
                self.reject(item_id, cause_of(error))
            else:
                yield row

    def skipped_rows(self) -> Iterator[Row]:
        for item_id, (record, reason) in self._skipped.items():
            if item_id not in self.offered:
                with suppress(ValueError):  # no stored item can have such an id
                    yield self._builder.build_skipped(item_id, record.fields, reason)

    def reject(self, item_id: str, cause: str) -> None:
        record = self.offered[item_id]
        self._bad_rows.append(BadRow(record.line, cause, record.page))
        self.report.items -= 1

    def finish(self) -> ImportReport:
        """The report, once all rows have been taken."""
        self.report.bad_rows = [
            RejectedRow(line=line, cause=_printable(cause), page=page)
            for line, cause, page in sorted(self._bad_rows, key=lambda bad: (bad.page, bad.line))
        ]
        return self.report

    def _identify(self, groups: list[list[Record]], availability: Availability) -> None:
        skipped = Counter[str]()
        for group in groups:
            fields, reason = join_variants(group, availability)
            record = group[0] if len(group) == 1 else group[0]._replace(fields=fields)
            if reason:
                skipped[reason] += 1
                if reason not in NO_ITEM:
                    with suppress(ValueError):
                        self._skipped[self._builder.id_of(fields)] = record, reason
                continue
            try:
                item_id = self._builder.id_of(fields)
            except ValueError as error:
                self.every_id_is_known = False
                self._bad_rows.append(BadRow(record.line, str(error), record.page))
                continue
            earlier = self.offered.setdefault(item_id, record)
            # An entry slips onto the next page when one is added meanwhile.
            if earlier is not record and (earlier.fields == fields or earlier.page != record.page):
                skipped["repeated"] += 1
            elif earlier is not record:
                cause = f"the id {quoted(item_id)} is already on line {earlier.line}"
                self._bad_rows.append(BadRow(record.line, cause, record.page))
        self.report.skipped = dict(skipped)


def _undo_float_ids(entries: Entries, column: str) -> None:
    """A data frame writes 7 as 7.0, all down the column. Read so, every item would be new and lose its history."""
    rows = [record.fields for record in entries.records if column in record.fields]
    if len(rows) > 1 and all(_WHOLE.fullmatch(str(fields[column])) and not is_exported(fields) for fields in rows):
        for fields in rows:
            fields[column] = str(fields[column]).removesuffix(".0")
        entries.notes.append("Every id ends in .0, and was read as a whole number.")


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
