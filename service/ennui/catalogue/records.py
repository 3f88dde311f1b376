"""What every format's reader yields: one record, or one bad row, for each entry of the source."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ennui import limits
from ennui.errors import TooLargeError

Fields: TypeAlias = dict[str, Any]


class Record(NamedTuple):
    line: int
    fields: Fields


class BadRow(NamedTuple):
    line: int
    cause: str


@dataclass
class Entries:
    """A source once its format is out of the way."""

    columns: list[str]
    records: list[Record]
    bad_rows: list[BadRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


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
    entries.columns = list(columns)
    return entries


def check_row_count(count: int) -> None:
    if count > limits.IMPORT_ROWS:
        raise TooLargeError(f"the file is over the limit of {limits.IMPORT_ROWS:,} rows")


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")
