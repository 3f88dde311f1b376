"""A catalogue file, read into rows. `read_catalogue` is pure: bytes in, and rows or an EnnuiError out."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from ennui.contract.imports import ImportOptions, ImportReport, RejectedRow, Row
from ennui.contract.items import SHOWN_FIELDS, Item
from ennui.errors import InvalidError
from ennui.importer import sources
from ennui.importer.advice import advice, doubt_about_title
from ennui.importer.availability import NO_ITEM
from ennui.importer.building import RowBuilder
from ennui.importer.columns import Columns, find_roles
from ennui.importer.exported import is_exported
from ennui.importer.formats import read_file
from ennui.importer.offering import Offering, group_variants
from ennui.importer.records import BadRow, Entries, Record, cause_of, quoted

_PREVIEWED = 5
_COLUMNS_LISTED = 500
_WHOLE = re.compile(r"\d+\.0")


def read_catalogue(data: bytes, options: ImportOptions | None = None) -> tuple[list[Row], ImportReport]:
    """As for an empty catalogue."""
    reading = Reading.of_file(data, options or ImportOptions())
    if reading.untitled:
        raise InvalidError(reading.untitled)
    return list(reading.rows()), reading.finish()


class Reading:
    """A source that has been judged readable as a whole. Its rows are made as they are asked for, so that the first
    can be on their way while the rest are made."""

    def __init__(self, entries: Entries, options: ImportOptions) -> None:
        for adapt in sources.DIALECTS:
            adapt(entries, options)
        if not entries.records:
            faults = [f"line {bad.line}: {bad.cause}" for bad in entries.bad_rows[:1]] or filter(None, [entries.unread])
            raise InvalidError("; ".join(["it holds no items", *faults]))
        columns = Columns(entries.columns, entries.layout.meanings)
        roles = find_roles(entries, columns, options)
        _undo_float_ids(entries, roles.id[0])
        if not options.id:
            roles.id[:0] = entries.layout.groups_by
        offering = Offering(entries, columns, roles, options)
        self._builder = RowBuilder(entries, columns, roles, offering.availability, options)
        self._bad_rows = entries.bad_rows
        self.options, self.by_link = options, entries.layout.by_link
        self.untitled = doubt_about_title(entries, roles, offering.columns, options)
        """Why its rows may correct items, but not add any."""
        taken = vars(roles) | offering.availability.columns
        self.report = ImportReport(
            available_columns=column_names(entries) if options.dry_run else [],
            columns={field: list(map(_printable, names)) for field, names in taken.items() if names},
            pages=entries.pages,
            complete=not entries.unread,
            notes=entries.notes + offering.notes + advice(entries, roles, options),
        )
        if entries.unread:
            self.report.notes.append(f"Only part of the source was read: {entries.unread}.")
        self.offered: dict[str, Record] = {}
        """By id, every row that is meant to be shown, bad ones too."""
        self._skipped: dict[str, tuple[Record, str]] = {}
        self.every_id_is_known = not entries.bad_rows
        self._identify(group_variants(entries, roles), offering)

    @classmethod
    def of_file(cls, data: bytes, options: ImportOptions) -> Self:
        return cls(read_file(data, options), options)

    def rows(self, *, shuffled: bool = False) -> Iterator[Row]:
        """Those that are offered. Items written later are tried first, so a load shuffles them."""
        ids = list(self.offered)
        if shuffled and not self.options.dry_run:
            random.shuffle(ids)
        for item_id in ids:
            self.report.items += 1
            try:
                row = self._builder.build(item_id, self.offered[item_id])
            except (ValueError, RecursionError) as error:
                self.reject(item_id, cause_of(error))
            else:
                if self.options.dry_run and len(self.report.preview) < _PREVIEWED:
                    self.report.preview.append(_as_shown(row))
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
        report = self.report
        report.bad_rows, report.warnings = _in_order(self._bad_rows), _in_order(self._builder.hints.unclear)
        report.notes = list(map(_printable, report.notes + self._builder.dates.notes()))
        return report

    def _identify(self, groups: list[list[Record]], offering: Offering) -> None:
        skipped = Counter[str]()
        for group in groups:
            record = group[0]
            try:
                fields, reason = offering.judge(group)
                record = record if len(group) == 1 else record._replace(fields=fields)
                if reason := reason or self._offer(record):
                    skipped[reason] += 1
            except ValueError as error:
                self.every_id_is_known &= isinstance(error, _RepeatedIdError)
                self._bad_rows.append(BadRow(record.line, str(error), record.page))
                continue
            if reason and reason not in (*NO_ITEM, "repeated"):
                with suppress(ValueError):
                    self._skipped[self._builder.id_of(fields)] = record, reason
        self.report.skipped = dict(skipped)

    def _offer(self, record: Record) -> str | None:
        item_id = self._builder.id_of(record.fields)
        earlier = self.offered.setdefault(item_id, record)
        if earlier is record:
            return None
        if earlier.fields != record.fields and earlier.page == record.page:
            raise _RepeatedIdError(f"the id {quoted(item_id)} is already on line {earlier.line}")
        # An entry slips onto the next page when one is added meanwhile, and a news sitemap repeats the others' pages.
        self.offered[item_id] = earlier._replace(fields=record.fields | earlier.fields)
        return "repeated"


def column_names(entries: Entries) -> list[str]:
    return [name for name in entries.columns if name.isprintable()][:_COLUMNS_LISTED]


def _as_shown(row: Row) -> Item:
    data = {name: row.data[name] for name in SHOWN_FIELDS if name in row.data}
    return Item.model_construct(None, **{name: getattr(row, name) for name in Item.model_fields}).model_copy(
        update={"data": data}
    )


class _RepeatedIdError(ValueError):
    pass


def _in_order(rows: list[BadRow]) -> list[RejectedRow]:
    return [
        RejectedRow(line=line, cause=_printable(cause), page=page)
        for line, cause, page in sorted(rows, key=lambda bad: (bad.page, bad.line))
    ]


def _undo_float_ids(entries: Entries, column: str) -> None:
    """A data frame writes 7 as 7.0, all down the column. Read so, every item would be new and lose its history."""
    rows = [record.fields for record in entries.records if column in record.fields]
    if len(rows) > 1 and all(_WHOLE.fullmatch(str(fields[column])) and not is_exported(fields) for fields in rows):
        for fields in rows:
            fields[column] = str(fields[column]).removesuffix(".0")
        entries.notes.append("Every id ends in .0, and was read as a whole number.")


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
