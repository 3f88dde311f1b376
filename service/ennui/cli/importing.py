"""What `ennui import` does: read, send with a progress bar, remove what has left, and report."""

import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import PurePath

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from ennui.catalogue.loading import chunks, collect_garbage_seldom, has_left, may_remove
from ennui.catalogue.reading import Reading
from ennui.catalogue.sources import Source
from ennui.contract.imports import ImportOptions, ImportReport
from ennui.contract.items import ItemsWritten
from ennui.errors import EnnuiError, UnauthorizedError

_CALLS_AT_ONCE = 3
_BAD_ROWS_SHOWN = 1000


def import_once(origin: Source, options: ImportOptions, as_json: bool) -> ImportReport:
    collect_garbage_seldom()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, refresh_per_second=5, disable=options.dry_run) as progress:
        task = progress.add_task("Reading", total=None)
        try:
            reading = Reading(origin.read(), options)
        except EnnuiError as error:
            progress.remove_task(task)
            raise type(error)(f"{_short(origin.name)}: {error}") from error
        if not options.dry_run:
            progress.update(task, description="Importing", total=len(reading.offered))
            _load(reading, partial(progress.advance, task))
            progress.update(task, total=reading.report.items)
    if options.dry_run:
        for item in reading.items():
            sys.stdout.buffer.write(item.model_dump_json(exclude_none=True).encode() + b"\n")
        sys.stdout.flush()
    _print(reading.report, options, as_json)
    return reading.report


def keep_importing(origin: Source, options: ImportOptions, as_json: bool, seconds: float) -> None:
    """A feed or a service that is down now may be back by the next round."""
    while True:
        try:
            import_once(origin, options, as_json)
        except UnauthorizedError:
            raise
        except EnnuiError as error:
            print(f"ennui: {error}; trying again in {seconds:g} seconds", file=sys.stderr)
        time.sleep(seconds)


def _load(reading: Reading, advance: Callable[[int], None]) -> None:
    from ennui.cli.connect import connect

    report, calls = reading.report, deque[Future[ItemsWritten]]()
    with connect() as client, ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        try:
            for chunk in chunks(reading):
                calls.append(pool.submit(client.put_items, chunk))
                if len(calls) == _CALLS_AT_ONCE:
                    advance(report.count(calls.popleft().result()))
            for call in calls:
                advance(report.count(call.result()))
        except EnnuiError as error:
            done = report.added + report.changed + report.unchanged
            raise type(error)(f"{error} ({done:,} of {len(reading.offered):,} items were loaded)") from error
        if may_remove(reading):
            stored = client.items(source=report.source)
            report.removed = client.remove_items(
                [item.id for item in stored if has_left(reading, item.id, item.hidden)]
            )


def _short(name: str) -> str:
    return name.partition("?")[0] if "://" in name else PurePath(name).name or "standard input"


def _print(report: ImportReport, options: ImportOptions, as_json: bool) -> None:
    out = sys.stderr if options.dry_run else sys.stdout
    if as_json:
        print(report.model_dump_json(ensure_ascii=True), file=out, flush=True)
        return
    for bad in report.bad_rows[:_BAD_ROWS_SHOWN]:
        print(f"line {bad.line}: {bad.cause}", file=sys.stderr)
    if len(report.bad_rows) > _BAD_ROWS_SHOWN:
        print(f"... and {len(report.bad_rows) - _BAD_ROWS_SHOWN:,} more, which --json lists.", file=sys.stderr)
    used = [f"{field} from {', '.join(names)}" for field, names in report.columns.items() if names != [field]]
    for note in [f"Took {'; '.join(used)}."] * bool(used) + report.notes:
        print(note, file=sys.stderr)
    counts = {"read": report.items} if options.dry_run else report.model_dump(include=set(ItemsWritten.model_fields))
    if options.remove_missing and not options.dry_run:
        counts["removed"] = report.removed
    parts = [f"{count:,} {name}" for name, count in counts.items()]
    if report.skipped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report.skipped.items())
        parts.append(f"{sum(report.skipped.values()):,} skipped ({reasons})")
    if report.bad_rows:
        parts.append(f"{len(report.bad_rows):,} bad row{'s' * (len(report.bad_rows) > 1)}")
    print(", ".join(parts), file=out, flush=True)
