"""What every format's reader yields: one record, or one bad row, for each entry of the source."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from pydantic import ValidationError

from ennui import limits
from ennui.errors import InvalidError, TooLargeError

Fields: TypeAlias = dict[str, Any]


class Record(NamedTuple):
    line: int
    fields: Fields
    named: Collection[str] = ()  # the columns that it has; any that `fields` lacks is empty
    page: int = 1
    skipped: str | None = None  # why it is not offered, where only its source's own rules tell


class BadRow(NamedTuple):
    line: int
    cause: str
    page: int = 1


@dataclass
class Paging:
    """What one page tells of the others."""

    next: str | dict[str, int] | None = None  # an address, or what to change in this one's query
    listed: list[str] = field(default_factory=list)  # the addresses in an index, which has no entries of its own
    has_more: bool = False  # but with no way to reach it
    has_previous: bool = False
    pages: int = 0
    total: int = 0  # entries on all pages


@dataclass
class Layout:
    """What a well-known format settles, and the names of its columns would not."""

    meanings: dict[str, str] = field(default_factory=dict)  # by column, the usual name that it stands for
    roles: dict[str, list[str]] = field(default_factory=dict)  # by field, its columns. The user's options outrank it
    needs_title: bool = True
    in_utc: bool = False
    has_variants: bool = False  # rows with one id are one product
    groups_by: list[str] = field(default_factory=list)  # where filled, the id in place of a variant's own
    by_link: bool = False  # its rows are pages, which may be items already


@dataclass
class Entries:
    """A source once its format is out of the way."""

    columns: list[str]
    records: list[Record]
    bad_rows: list[BadRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    paging: Paging = field(default_factory=Paging)
    pages: int = 1
    unread: str | None = None  # why this is not the whole source
    size: int = 0  # in bytes, once unpacked

    def values(self, column: str) -> list[Any]:
        return [record.fields[column] for record in self.records if column in record.fields]


def collect(rows: Iterable[Record | BadRow]) -> Entries:
    """For formats with no header, whose columns are whatever their entries hold."""
    entries, columns = Entries([], []), dict[str, Any]()
    for count, row in enumerate(rows, 1):
        check_row_count(count)
        if isinstance(row, BadRow):
            entries.bad_rows.append(row)
        else:
            entries.records.append(row)
            columns.update(row.fields)
            columns.update(dict.fromkeys(row.named))
    entries.columns = list(columns)
    return entries


def first_filled(fields: Fields, names: list[str]) -> str | None:
    for name in names:
        if fields.get(name) is not None:
            return name
    return None


def check_row_count(count: int) -> None:
    if count > limits.IMPORT_ROWS:
        raise TooLargeError(f"the file is over the limit of {limits.IMPORT_ROWS:,} rows")


def check_cell_count(rows: int, columns: int) -> None:
    if rows * columns > limits.IMPORT_CELLS:
        raise TooLargeError(f"{rows:,} rows by {columns:,} columns is over the limit of {limits.IMPORT_CELLS:,} cells")


def choose(what: str, names: Collection[str], likely: Collection[str], wanted: str | None, option: str) -> str:
    """The part of a source that the user wants, or else the only likely one."""
    if wanted is not None:
        if wanted not in names:
            raise InvalidError(f"{option} names {quoted(wanted)}, but the {what} are {listed(names)}")
        return wanted
    choices = likely or names
    if len(choices) != 1:
        raise InvalidError(f"it has {len(choices)} {what} that could be meant: {listed(choices)}; choose with {option}")
    return next(iter(choices))


def cause_of(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    first = error.errors(include_input=False)[0]
    cause = first["msg"].removeprefix("Value error, ")
    return f"{first['loc'][0]}: {cause}" if first["loc"] else cause


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(values: Collection[object], most: int = 100) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return (", ".join(map(quoted, list(values)[:most])) or "none") + more
