"""`ennui import`."""

from typing import Annotated, Literal

import typer

Option = typer.Option
_FIELDS = "title, url, image, tags, starts_at, ends_at, published_at, price, impressions, clicks, status or stock"


def import_items(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, a feed's URL, or - for standard input.")],
    id_column: Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column.")] = None,
    url: Annotated[str | None, Option(metavar="TEMPLATE", help="Such as 'https://shop.example/p/{Handle}'.")] = None,
    tag: Annotated[list[str] | None, Option(help="Add this tag to every item. Repeats.")] = None,
    id_prefix: Annotated[str, Option(help="Put this before every id.")] = "",
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=COLUMN", help=f"Where a field is: {_FIELDS}. Repeats."),
    ] = None,
    dates: Annotated[Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2027.")] = None,
    timezone: Annotated[str | None, Option(help="The zone of dates that name none, if not UTC.")] = None,
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="How to read a price of 1.299.")] = None,
    show_if: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="Skip rows with another value there. Repeats.")
    ] = None,
    encoding: Annotated[str | None, Option(help="The file's encoding, if it is detected wrongly.")] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    items: Annotated[str | None, Option(metavar="NAME", help="The list, content type or zipped file to read.")] = None,
    locale: Annotated[str | None, Option(help="Which of a Contentful space's languages to read.")] = None,
    source: Annotated[str | None, Option(help="Name the source, in place of its path or URL.")] = None,
    remove_missing: Annotated[bool, Option("--remove-missing", help="Remove what has left this source.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace other sources' items with these ids.")] = False,
    update_only: Annotated[bool, Option("--update-only", help="Skip rows that would add an item.")] = False,
    poll: Annotated[float | None, Option(metavar="SECONDS", min=0.1, help="Import again this often.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the items as JSON, and what would change.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Load items from a table, JSON, a feed, a sitemap or an export. Exits with 1 if any is left out."""
    from pydantic import ValidationError

    from ennui.cli.importing import import_once, keep_importing
    from ennui.contract.imports import ImportOptions
    from ennui.errors import InvalidError
    from ennui.importer.fetching import Source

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
            decimal=decimal,
            show_if=show_if or [],
            encoding=encoding,
            sheet=sheet,
            items=items,
            locale=locale,
            source=source,
            remove_missing=remove_missing,
            overwrite=overwrite,
            update_only=update_only,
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
