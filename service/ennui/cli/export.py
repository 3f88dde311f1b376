"""`ennui export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    what: Annotated[Literal["items", "histories", "events"], typer.Argument()],
    slot: Annotated[list[str] | None, typer.Option(help="Only this slot's histories or events. Repeats.")] = None,
    form: Annotated[
        Literal["jsonl", "csv"] | None, typer.Option("--format", help="JSON Lines, unless --output ends in .csv.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="The same as --format csv.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write to this file.")] = None,
    cursors: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Keep each slot's place in this file, and export only the events since."),
    ] = None,
) -> None:
    """Write items, histories or events, for a backup or your own analysis. Exits with 3 if events were missed."""
    from ennui.cli import exporting
    from ennui.cli.connect import connect

    as_csv = as_csv or form == "csv" or (form is None and output is not None and output.suffix.lower() == ".csv")
    with connect() as client:
        if what == "items":
            exporting.write_items(client, as_csv, output)
        elif what == "histories":
            exporting.write_histories(client, slot or client.slots(), as_csv, output)
        elif exporting.write_events(client, slot or client.slots(), as_csv, output, cursors):
            raise typer.Exit(3)
