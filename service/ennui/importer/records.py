"""What every format's reader yields: one record, or one bad row, for each entry of the source."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from pydantic import ValidationError

from ennui import limits
from ennui.errors import TooLargeError

Fields: TypeAlias = dict[str, Any]


class Record(NamedTuple):
    line: int
    fields: Fields
    named: Collection[str] = ()  # the columns that it has; any that `fields` lacks is empty
    page: int = 1


class BadRow(NamedTuple):
    line: int
    cause: str
    page: int = 1


@dataclass
class Paging:
    """What one page tells of the others."""

    next: str | int | None = None  # an address, or a page's number
    has_more: bool = False  # but with no way to reach it
    has_previous: bool = False
    pages: int = 0
    total: int = 0  # entries on all pages


@dataclass
class Entries:
    """A source once its format is out of the way."""

    columns: list[str]
    records: list[Record]
    bad_rows: list[BadRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    paging: Paging = field(default_factory=Paging)
    pages: int = 1
    unread: str | None = None  # why this is not the whole source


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


def check_row_count(count: int) -> None:
    if count > limits.IMPORT_ROWS:
        raise TooLargeError(f"the file is over the limit of {limits.IMPORT_ROWS:,} rows")


def cause_of(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    first = error.errors(include_input=False)[0]
    return f"{first['loc'][0]}: {first['msg']}" if first["loc"] else first["msg"].removeprefix("Value error, ")


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")
