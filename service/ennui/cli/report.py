"""`ennui report`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ennui.cli.experiment import show_experiment
from ennui.cli.printing import amount, plain
from ennui.contract.tables import CSV_ENCODING, Table, TableName, tables_of, write_csv

if TYPE_CHECKING:
    from ennui.contract.reports import RangeReport

_DATE = ["%Y-%m-%d"]
_WIDEST_TITLE = 60


def report(
    slot: Annotated[str, typer.Argument()] = "default",
    first: Annotated[
        datetime | None, typer.Option("--from", formats=_DATE, help="By default, the range is four weeks long.")
    ] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=_DATE, help="Included. By default, today.")] = None,
    top: Annotated[int, typer.Option(min=1, max=100, help="Leading items to list.")] = 20,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print one table as CSV.")] = False,
    table: Annotated[TableName | None, typer.Option(help="Which table the CSV holds. By default, days.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write the CSV here.")] = None,
) -> None:
    """Show a slot's traffic, events, leading items and lift over a range of UTC days."""
    from ennui.cli.connect import connect
    from ennui.cli.exporting import opened
    from ennui.contract.reports import RangeReport

    with connect() as client:
        found = RangeReport.model_validate(client.report(slot, first and first.date(), last and last.date(), top))
    if as_csv or table or output:
        with opened(output, CSV_ENCODING) as file:
            write_csv(file, *tables_of(found)[table or "days"])
    else:
        _show(found)


def _show(found: "RangeReport") -> None:
    goal = f"; its goal is {found.goal}" if found.goal else ""
    print(plain(f"{found.slot}, from {found.first_day} to {found.last_day} (UTC){goal}"), end="\n\n")
    if not found.totals.requests and not found.items:
        return print("It has no traffic on record for these days.")
    tables = tables_of(found)
    days, items = tables["days"], tables["items"]
    sums = [sum(cell for cell in column if isinstance(cell, int | float)) for column in zip(*days.rows, strict=True)]
    _print(Table(days.headings, [*days.rows, ["Total", *sums[1:]]]))
    named = [[str(title or item_id or "(deleted)")[:_WIDEST_TITLE], *rest] for item_id, title, *rest in items.rows]
    _print(Table(["leading item", *items.headings[2:]], named))
    for experiment in found.experiments:
        show_experiment(found.slot, experiment)
    return None


def _print(table: Table) -> None:
    """At its full width, so that no figure is ever cut, on a screen or on paper."""
    from rich import box
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as Drawn

    first, *others = map(plain, table.headings)
    columns = Column(first), *(Column("\n".join(text.rsplit(" ", 1)), justify="right") for text in others)
    drawn = Drawn(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in table.rows:
        drawn.add_row(*(plain(cell) if isinstance(cell, str) else amount(cell or 0) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(drawn, "")
