"""`ennui import`."""

from typing import Annotated, Literal

import typer

Option = typer.Option


def import_items(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, a feed's URL, or - for standard input.")],
    id_column: Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column.")] = None,
    url: Annotated[str | None, Option(metavar="TEMPLATE", help="Such as 'https://shop.example/p/{Handle}'.")] = None,
    tag: Annotated[list[str] | None, Option(help="Add this tag to every item. Repeats.")] = None,
    id_prefix: Annotated[str, Option(help="Put this before every id.")] = "",
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN", help="Where title, url, image, tags, starts_at or ends_at is. Repeats."),
    ] = None,
    dates: Annotated[Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2027.")] = None,
    timezone: Annotated[str, Option(help="The zone of dates that name none.")] = "UTC",
    encoding: Annotated[str | None, Option(help="The file's encoding, if it is detected wrongly.")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    source: Annotated[str | None, Option(help="Name the source, in place of its path or URL.")] = None,
    remove_missing: Annotated[bool, Option("--remove-missing", help="Remove what has left this source.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace other sources' items with these ids.")] = False,
    poll: Annotated[float | None, Option(metavar="SECONDS", min=0.1, help="Import again this often.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the items as JSON, and what would change.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Load items from CSV, TSV, Excel, JSON, JSON Lines, RSS, Atom or JSON Feed. Exits with 1 if any is left out."""
    from pydantic import ValidationError

    from ennui.cli.importing import import_once, keep_importing
    from ennui.contract.imports import ImportOptions
    from ennui.errors import InvalidError
    from ennui.importer.sources import Source

    origin = Source(file)
    try:
        options = ImportOptions(
            filename=origin.name,
            id=id_column,
            url=url,
            tag=tag or [],
            id_prefix=id_prefix,
            column=column or [],
            dates=dates,
            timezone=timezone,
            encoding=encoding,
            sheet=sheet,
            source=source,
            remove_missing=remove_missing,
            overwrite=overwrite,
            dry_run=dry_run,
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidError(f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}") from None
    if file == "-" and (poll or (remove_missing and not source)):
        raise InvalidError("standard input cannot be polled, and needs --source for --remove-missing")
    if poll:
        keep_importing(origin, options, as_json, poll)
    report = import_once(origin, options, as_json)
    if report.bad_rows or (origin.is_address and not report.complete):
        raise typer.Exit(1)
