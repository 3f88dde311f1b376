"""Fresh click rates from a table of impressions and clicks."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ennui import limits
from ennui.errors import InvalidError, TooLargeError
from ennui.importer.records import Record, quoted
from ennui.importer.tables import read_table

NAMES = {
    "impressions": ("impressions", "impr", "views", "shown", "sends", "sent"),
    "clicks": ("clicks", "link clicks", "url clicks", "clicked"),
    "title": ("title", "headline", "name"),
}
# Counts are whole, so a mark before three digits groups thousands in any locale.
GROUPED = re.compile(r"[1-9]\d{0,2}(?:[,.'\u2019\s]\d{2,3}){0,4}[,.'\u2019\s]\d{3}")
PLAIN = re.compile(r"(\d{1,15})(?:[.,]0+)?")


class Rates(NamedTuple):
    rates: NDArray[np.float64]
    titles: list[str | None]


def read_rates(path: Path) -> Rates:
    """A rate for each row that has impressions."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.IMPORT_BYTES + 1)
        if len(data) > limits.IMPORT_BYTES:
            raise TooLargeError(f"{path} is over the limit of {limits.IMPORT_BYTES:,} bytes")
        return _parse(data)
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror}") from error
    except InvalidError as error:
        raise InvalidError(f"{path}: {error}") from error


@lru_cache(maxsize=1)
def _parse(data: bytes) -> Rates:
    table = read_table(data, is_name=lambda cell: any(_plain(cell) in names for names in NAMES.values()))
    if table.bad_rows:
        raise InvalidError("line {}: {}".format(*table.bad_rows[0]))
    header = {_plain(name): name for name in table.header}
    shown, clicked, title = (next((header[name] for name in names if name in header), "") for names in NAMES.values())
    if not shown or not clicked:
        raise InvalidError(f"needs the columns impressions and clicks, but has {', '.join(map(quoted, table.header))}")
    rates, titles = [], []
    for record in table.records():
        impressions, clicks = _count(record, shown), _count(record, clicked)
        if clicks > impressions:
            raise InvalidError(f"line {record.line}: more clicks ({clicks:,}) than impressions ({impressions:,})")
        if impressions:
            rates.append(clicks / impressions)
            titles.append(record.fields.get(title))
    if not rates:
        raise InvalidError("no row has any impressions")
    return Rates(np.array(rates), titles)


def _plain(name: str) -> str:
    return name.strip().rstrip(".").replace("_", " ").casefold()


def _count(record: Record, column: str) -> int:
    text = record.fields.get(column, "0")
    if GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if plain := PLAIN.fullmatch(text):
        return int(plain[1])
    raise InvalidError(f"line {record.line}: {quoted(column)} is {quoted(text)}, which is not a whole count")
