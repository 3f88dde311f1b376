"""CSV, TSV and Excel as people save them: a header, and rows that know their line."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.columns import is_usual_name, plain
from ennui.importer.delimited import Row, split_rows
from ennui.importer.records import BadRow, Entries, Record, check_cell_count, choose, listed, quoted
from ennui.importer.text import decode
from ennui.importer.values import are_addresses
from ennui.importer.workbooks import is_workbook, read_sheets

IsName: TypeAlias = Callable[[str], bool]

_HEADER_WITHIN_ROWS = 30
_TOTALS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale"}


@dataclass
class Table:
    header: list[str]
    """Trimmed and distinct. A column with values but no name is called `column N`."""
    rows: list[Row]
    """As wide as the header, and untrimmed."""
    bad_rows: list[BadRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def records(self) -> list[Record]:
        """Each row's trimmed values by column name, without the empty ones."""
        header = self.header
        return [
            Record(
                line, {name: value for name, cell in zip(header, cells, strict=True) if (value := cell.strip())}, header
            )
            for line, cells in self.rows
        ]

    def entries(self) -> Entries:
        return Entries(self.header, self.records(), self.bad_rows, self.notes)


@dataclass
class Grid:
    """The rows of a file's sheets, before any is taken for a header. Text has one sheet, with no name."""

    sheets: dict[str, list[Row]]
    is_name: IsName
    bad_rows: list[BadRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def has_items(self) -> bool:
        return any(self._promise(rows) for rows in self.sheets.values())

    def table(self, what: str = "sheets", wanted: str | None = None, option: str = "--sheet") -> Table:
        if not self.sheets:
            raise InvalidError("the file is empty")
        promise = {name: self._promise(rows) for name, rows in self.sheets.items()}
        best = max(promise.values())
        chosen = choose(what, self.sheets, [name for name in promise if promise[name] == best], wanted, option)
        table = _tabulate(self.sheets[chosen], self.bad_rows, self.is_name)
        if not wanted and (others := [name for name in self.sheets if name != chosen]):
            table.notes.append(f"Read {quoted(chosen)} and not {listed(others)}. {option} chooses another.")
        return table

    def _promise(self, rows: list[Row]) -> int:
        """A report on pages has no usual names, but their addresses come first."""
        names, _ = max(_header_scores(rows, self.is_name), default=(0, False))
        return 2 if are_addresses([row.cells[0] for row in rows[1:100]]) else names


def expected_names(options: ImportOptions) -> IsName:
    wanted = plain(options.id or "id")
    return lambda cell: is_usual_name(cell) or (len(cell) < 200 and plain(cell) == wanted != "")


def read(grid: Grid, _: ImportOptions) -> Entries:
    return grid.table().entries()


def read_table(data: bytes, *, is_name: IsName = lambda _: False, encoding: str | None = None) -> Table:
    grid = read_grid(data, is_name, encoding)
    table = grid.table()
    table.notes += grid.notes
    return table


def read_grid(data: bytes, is_name: IsName, encoding: str | None, sheet: str | None = None) -> Grid:
    """`is_name` tells the column names that the caller expects, which finds the header below titles and notes."""
    if is_workbook(data):
        sheets = {
            name: [Row(line, cells) for line, cells in enumerate(cells_by_row, 1) if "".join(cells).strip()]
            for name, cells_by_row in read_sheets(data, sheet).items()
        }
        return Grid(sheets, is_name)
    text, notes = decode(data, encoding)
    split = split_rows(text, is_name)
    rows = [row for row in split if isinstance(row, Row)]
    bad_rows = [row for row in split if isinstance(row, BadRow)]
    if len(rows) > 2 and not text.endswith(("\n", "\r")) and split[-1] is rows[-1] and not _is_totals(rows[-1].cells):
        first, second, last = (len(row.cells) for row in rows[-3:])
        if last < first == second and not rows[-1].cells[0].startswith("# "):
            bad_rows.append(BadRow(rows.pop().line, f"the file ends after {last} of this row's {first} values"))
    return Grid({"": rows}, is_name, bad_rows, notes)


def _tabulate(rows: list[Row], bad_rows: list[BadRow], is_name: IsName) -> Table:
    if not rows:
        raise InvalidError(f"line {bad_rows[0].line}: {bad_rows[0].cause}" if bad_rows else "the file is empty")
    scores = _header_scores(rows, is_name)
    at = scores.index(max(scores))
    (header_line, names), body = rows[at], rows[at + 1 :]
    width = len(names)
    check_cell_count(len(body), width)
    table = Table([], [], [bad for bad in bad_rows if bad.line > header_line])
    if at:
        table.notes.append(f"The column names are on line {header_line}; what is above it was left out.")
    if body and _is_totals(body[-1].cells):
        table.notes.append(f"Line {body.pop().line} is a row of totals, and was left out.")
    for row in body:
        line, cells = row
        if cells == names:
            continue  # Files that were joined repeat their header.
        if len(cells) == width:
            table.rows.append(row)
        elif "".join(cells[width:]).strip():
            cause = f"{len(cells)} values under {width} column names; put a value that holds the separator in quotes"
            table.bad_rows.append(BadRow(line, cause))
        elif len(cells) == 1 and width > 2:
            table.bad_rows.append(BadRow(line, f"one value, {quoted(cells[0])}, under {width} column names"))
        else:
            table.rows.append(Row(line, cells[:width] + [""] * (width - len(cells))))
    _name_columns(table, [name.strip() for name in names])
    return table


def _header_scores(rows: list[Row], is_name: IsName) -> list[tuple[int, bool]]:
    top = [[cell for cell in row.cells[:200] if cell.strip()] for row in rows[:_HEADER_WITHIN_ROWS]]
    widest = max(map(len, top), default=0)
    return [(min(2, sum(map(is_name, cells))), 2 * len(cells) > widest) for cells in top]


def _is_totals(cells: list[str]) -> bool:
    label, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    numbers = not any(character.isalpha() for cell in others for character in cell)
    return len(cells) > 1 and label.rstrip(":").casefold() in _TOTALS and numbers


def _name_columns(table: Table, names: list[str]) -> None:
    kept = [at for at, name in enumerate(names) if name or any(row.cells[at].strip() for row in table.rows)]
    if len(kept) < len(names):
        table.rows = [Row(line, [cells[at] for at in kept]) for line, cells in table.rows]
    uses, taken = Counter[str](), set(names)
    for at in kept:
        name = base = names[at] or f"column {at + 1}"
        uses[base] += 1
        if uses[base] > 1 or (not names[at] and base in taken):
            name = f"{base} (column {at + 1})"
        table.header.append(name)
