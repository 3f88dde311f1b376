"""What `ennui import` does: read, load with a progress bar, and report."""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath
from typing import NoReturn

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from ennui.cli.connect import connect, require_service
from ennui.contract.imports import Change, ImportOptions, ImportReport, NamedItem
from ennui.contract.items import Item, ItemsWritten
from ennui.errors import EnnuiError, InvalidError, UnauthorizedError, blaming_the_reader
from ennui.importer.fetching import Source
from ennui.importer.loading import load, prepare_process
from ennui.importer.reading import Reading
from ennui.importer.records import quoted

_LINES_SHOWN = 1000


@blaming_the_reader()
def import_once(origin: Source, options: ImportOptions, as_json: bool) -> ImportReport:
    prepare_process()
    read = partial(_read, origin, options)
    if options.dry_run:
        return _try_out(read(), read, as_json)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as progress:
        task = progress.add_task("Reading", total=None)
        try:
            reading = read()
        except EnnuiError:
            progress.remove_task(task)
            raise
        progress.update(task, description="Importing", total=len(reading.offered))
        with connect() as client:
            rows = reading.rows(shuffled=True)
            report = load(
                reading, rows, client.as_one_change(), advance=partial(progress.advance, task), read_again=read
            )
        progress.update(task, total=report.items)
    _print(report, options, as_json, _outcome(report, options))
    return report


def keep_importing(origin: Source, options: ImportOptions, as_json: bool, seconds: float) -> NoReturn:
    """A feed or a service that is down now may be back by the next round."""
    while True:
        try:
            import_once(origin, options, as_json)
        except UnauthorizedError:
            raise
        except EnnuiError as error:
            print(f"ennui: {error}; trying again in {seconds:g} seconds", file=sys.stderr)
        time.sleep(seconds)


def _read(origin: Source, options: ImportOptions) -> Reading:
    try:
        return Reading(origin.read(options), options)
    except EnnuiError as error:
        name = origin.name.partition("?")[0] if origin.is_address else PurePath(origin.name).name or "standard input"
        raise type(error)(f"{name}: {error}") from error


def _try_out(reading: Reading, read_again: Callable[[], Reading], as_json: bool) -> ImportReport:
    """Prints the items, which needs no service, and what the service says that they would do."""
    rows, fields, options = list(reading.rows()), set(Item.model_fields), reading.options
    lines = [row.model_dump_json(include=fields, exclude_none=True).encode() + b"\n" for row in rows]
    try:
        require_service()
        with connect() as client:
            report = load(reading, rows, client, read_again=read_again)
        report.notes.append(f"Nothing was changed. The import would give {_outcome(report, options)}.")
    except EnnuiError as error:
        if reading.untitled:
            raise InvalidError(reading.untitled) from error
        report = reading.finish()
        report.notes.append(f"What would be changed or removed is not known: {error}.")
    sys.stdout.buffer.writelines(lines)
    sys.stdout.flush()
    _print(report, options, as_json, f"{report.items:,} read")
    return report


def _outcome(report: ImportReport, options: ImportOptions) -> str:
    counts = report.model_dump(include={*ItemsWritten.model_fields, *["removed"] * options.remove_missing})
    counts |= {"withheld": len(report.withheld)} if report.withheld else {}
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _print(report: ImportReport, options: ImportOptions, as_json: bool, outcome: str) -> None:
    out = sys.stderr if options.dry_run else sys.stdout
    if as_json:
        print(report.model_dump_json(ensure_ascii=True), file=out, flush=True)
        return
    for rows in (report.warnings, report.bad_rows):
        _list([f"{f'page {row.page}, ' * (report.pages > 1)}line {row.line}: {row.cause}" for row in rows])
    for verb, done, items in (
        ("change", "changed", report.changes),
        ("withhold", "withheld", report.withheld),
        ("remove", "removed", report.removals),
    ):
        _list([f"{f'would {verb}' if options.dry_run else done} {_described(item)}" for item in items])
    used = [f"{field} from {', '.join(names)}" for field, names in report.columns.items() if names != [field]]
    pages = [f"Read {report.pages:,} pages."] * (report.pages > 1)
    for note in pages + [f"Took {'; '.join(used)}."] * bool(used) + report.notes:
        print(note, file=sys.stderr)
    parts = [outcome]
    if report.skipped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report.skipped.items())
        parts.append(f"{sum(report.skipped.values()):,} skipped ({reasons})")
    for noun, rows in (("unclear value", report.warnings), ("bad row", report.bad_rows)):
        if rows:
            parts.append(f"{len(rows):,} {noun}{'s' * (len(rows) > 1)}")
    print(", ".join(parts), file=out, flush=True)


def _list(lines: Sequence[str]) -> None:
    for line in lines[:_LINES_SHOWN]:
        print(line, file=sys.stderr)
    if len(lines) > _LINES_SHOWN:
        print(f"... and {len(lines) - _LINES_SHOWN:,} more, which --json lists.", file=sys.stderr)


def _described(item: NamedItem) -> str:
    title = f" {quoted(item.title)}" if item.title else ""
    fields = f": {', '.join(map(quoted, item.fields))}" if isinstance(item, Change) else ""
    return f"{quoted(item.id)}{title}{fields}"
