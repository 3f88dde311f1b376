"""Google Analytics 4's CSV: one or more tables, each under comment lines. `analytics` reads the one of pages."""

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.columns import plain
from ennui.importer.delimited import Row
from ennui.importer.records import Entries, choose, listed
from ennui.importer.tables import Grid
from ennui.importer.values import are_addresses, is_address

_RULE = "# -----"
_OF_PRODUCTS = {"itemid", "itemsviewedinlist", "itemsclickedinlist"}


def read(grid: Grid, options: ImportOptions) -> Entries | None:
    rows, *others = grid.sheets.values() or [[]]
    if others or not any(row.cells[0].lstrip().startswith(_RULE) for row in rows[:5]):
        return None
    tables = {f"line {table[0].line}": table for table in _tables(rows)}
    of_pages = [name for name, table in tables.items() if _lists_pages(table)]
    of_products = [name for name, table in tables.items() if {*map(plain, table[0].cells)} >= _OF_PRODUCTS]
    if not (of_pages or of_products):
        headers = [table[0].cells[0] for table in tables.values()]
        raise InvalidError(f"this report is by {listed(headers)}; export one by page path or landing page")
    chosen = tables[choose("tables of pages", tables, of_pages or of_products, options.items, "--items")]
    entries = Grid({"": chosen}, grid.is_name, grid.bad_rows).table().entries()
    entries.notes, entries.layout.by_link = [], bool(of_pages)
    return entries


def _tables(rows: list[Row]) -> list[list[Row]]:
    tables: list[list[Row]] = [[]]
    for row in rows:
        if row.cells[0].lstrip().startswith("#"):
            tables.append([])
        # An exploration's totals have no page, and a label after their last column.
        elif len(tables[-1]) != 1 or row.cells[0].strip() or any(map(is_address, row.cells)):
            tables[-1].append(row)
    return [table for table in tables if table]


def _lists_pages(table: list[Row]) -> bool:
    return any(are_addresses([row.cells[at] for row in table[1:100] if at < len(row.cells)]) for at in range(50))
