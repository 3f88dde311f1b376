"""Comma-, semicolon-, tab- and bar-separated text, split into rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from ennui import limits
from ennui.errors import InvalidError
from ennui.importer.records import BadRow, check_row_count

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(r'"?sep=([,;|\t:~^])"?\s*$', re.IGNORECASE)
_SAMPLE_LINES = 200

csv.field_size_limit(limits.IMPORT_BYTES)


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_rows(text: str, is_name: Callable[[str], bool]) -> list[Row | BadRow]:
    """Every row that holds anything. `is_name` tells column names, which only the right delimiter sets apart."""
    lines = list(islice(io.StringIO(text, newline=""), 10 * limits.IMPORT_ROWS + 1))
    check_row_count(len(lines) // 10 + 1)
    if lines and (hint := _EXCEL_HINT.match(lines[0])):
        delimiter, lines[0] = hint[1], ""
    else:
        sample = [line[:100_000] for line in lines[:_SAMPLE_LINES]]
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(sample, candidate, is_name))
    rows = list(islice(_rows(lines, delimiter), limits.IMPORT_ROWS + 2))
    check_row_count(len(rows) - 1)
    return rows


def _fit(sample: list[str], delimiter: str, is_name: Callable[[str], bool]) -> tuple[int, int, int]:
    rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
    names = max((sum(map(is_name, row[:200])) for row in rows[:30]), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, agreeing = widths.most_common(1)[0] if widths else (0, 0)
    return names, agreeing, width


def _rows(lines: list[str], delimiter: str) -> Iterator[Row | BadRow]:
    start, read_twice = 0, 0
    while start < len(lines):
        base = start
        rest = map(lines.__getitem__, range(base, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Row(start + 1, cells)
                start = base + reader.line_num
            return
        except csv.Error:
            # One stray quotation mark must not swallow the rows below it: settle its line alone, and go on.
            read_twice += base + reader.line_num - start
            if read_twice > 3 * len(lines) + 10_000:
                raise InvalidError(f"line {start + 1}: too many quotation marks are left open") from None
            yield _stray_quotes(start + 1, lines[start].rstrip("\r\n"), delimiter)
            start += 1


def _stray_quotes(number: int, line: str, delimiter: str) -> Row | BadRow:
    if delimiter == "\t":
        return Row(number, line.split(delimiter))
    if line.count('"') % 2:
        return BadRow(number, 'a quotation mark is left open; inside quotes, write one as ""')
    return BadRow(number, 'text follows a closing quotation mark; quote the whole value, and write a mark in it as ""')
