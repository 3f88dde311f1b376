"""Excel and OpenDocument sheets, as rows of text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ennui.errors import InvalidError, ReaderError
from ennui.importer.archives import ZIP, zip_members
from ennui.importer.records import check_cell_count, check_row_count, quoted

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>]{0,99}(?<!/)>')


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP, _COMPOUND_FILE))


def read_sheets(data: bytes, wanted: str | None = None) -> dict[str, list[list[str]]]:
    """The visible sheets that hold anything, or just the wanted one. A row's index is its number less one."""
    if data.startswith(ZIP):
        for name, part in zip_members(data):
            if "worksheets/" in name:
                _check_extent(part)
    sheets = {}
    with _readable(), CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        if wanted is not None and wanted not in book.sheet_names:
            raise InvalidError(f"no sheet is named {quoted(wanted)}: {', '.join(map(quoted, book.sheet_names))}")
        for about in book.sheets_metadata:
            shown = about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
            if about.name == wanted or (wanted is None and shown):
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.end is not None:
                    check_row_count(sheet.end[0])
                    check_cell_count(sheet.end[0] + 1, sheet.end[1] + 1)
                    sheets[about.name] = [
                        [cell if isinstance(cell, str) else _as_text(cell) for cell in row]
                        for row in sheet.to_python(skip_empty_area=False)
                    ]
    return sheets


def _check_extent(sheet: bytes) -> None:
    # Calamine allocates the whole rectangle, so one stray value in a far corner would take all memory.
    rows, letters = 0, {b"A"}
    for cell in _FILLED_CELL.finditer(sheet):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max(letters, key=lambda name: (len(name), name))
    check_cell_count(rows, sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last))))


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (CalamineError, OSError) as error:
        raise InvalidError(f"the workbook is damaged or locked: {error}") from error
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:  # in calamine's Rust
        raise ReaderError.because(f"{panic}. Saved as CSV, the workbook may be read") from panic


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    # Excel keeps 15 digits, so 7.0 is "7", and a longer number shows that it was rounded.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
