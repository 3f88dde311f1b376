"""Puts a reading into the catalogue, for the command and the upload route alike."""

import gc
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Protocol

from ennui import limits
from ennui.contract.imports import ADDITIONS_NAMED, ImportOptions, ImportReport, Merged, NamedItem, Row
from ennui.contract.items import Item, link_of
from ennui.errors import EnnuiError, InvalidError
from ennui.importer.links import Page
from ennui.importer.reading import Reading
from ennui.importer.records import listed
from ennui.importer.values import is_address

_CHUNK_ROWS = 500  # A worker parses a call, and catches up with its changes, while readers wait.
_CALLS_AT_ONCE = 3
_NICENESS = 8
_ABSENT = "not in the catalogue"


class Catalogue(Protocol):
    """The part of `Client` that an import uses."""

    def merge_items(self, rows: Sequence[Row], *, overwrite: bool, update_only: bool, dry_run: bool) -> Merged: ...

    def items(self, *, source: str | None = None) -> Iterable[Item]: ...

    def remove_items(self, ids: Sequence[str]) -> int: ...


def prepare_process() -> None:
    """For one that only imports."""
    gc.set_threshold(2_000_000)  # It makes millions of objects, and none is garbage.
    # At the usual priority, a worker or Redis that shares its core waits milliseconds for each of its turns.
    os.setpriority(os.PRIO_PROCESS, 0, max(os.getpriority(os.PRIO_PROCESS, 0), _NICENESS))


def load(
    reading: Reading,
    rows: Iterable[Row],
    catalogue: Catalogue,
    *,
    advance: Callable[[int], None] = lambda _: None,
    read_again: Callable[[], Reading] | None = None,
) -> ImportReport:
    """`rows` are the reading's. A dry run takes the same path, so that it tells just what a real one would do."""
    options, report, calls = reading.options, reading.report, deque[Future[Merged]]()
    report.source = _source_name(options)
    merge = partial(catalogue.merge_items, overwrite=options.overwrite, update_only=options.update_only)
    if reading.by_link:
        rows = _match_pages(reading, rows, catalogue.items())
    if reading.untitled:
        rows = list(rows)
        if any(merge(chunk, dry_run=True).added for chunk in _chunks(iter(rows), options, report.source)):
            raise InvalidError(reading.untitled)

    def take(merged: Merged) -> None:
        report.count(merged)
        report.changes += merged.changes
        report.withheld += merged.withheld
        report.additions = (report.additions + merged.additions)[:ADDITIONS_NAMED]
        report.corrected += merged.corrected
        if merged.absent:
            report.skipped[_ABSENT] = report.skipped.get(_ABSENT, 0) + merged.absent
            report.items -= merged.absent
        for item_id, cause in merged.refused.items():
            reading.reject(item_id, cause)
        advance(merged.added + merged.changed + merged.unchanged)

    with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
        try:
            for chunk in _chunks(chain(rows, reading.skipped_rows()), options, report.source):
                calls.append(pool.submit(merge, chunk, dry_run=options.dry_run))
                if len(calls) == _CALLS_AT_ONCE:
                    take(calls.popleft().result())
            for call in calls:
                take(call.result())
        except EnnuiError as error:
            done = 0 if options.dry_run else report.added + report.changed + report.unchanged
            raise type(error)(f"{error} ({done:,} of {len(reading.offered):,} items were loaded)") from error
    if report.corrected:
        report.notes.append(f"An editor's corrections were kept in {report.corrected:,}. --overwrite discards them.")
    if options.remove_missing:
        _remove_missing(reading, catalogue, read_again)
    return reading.finish()


def _match_pages(reading: Reading, rows: Iterable[Row], stored: Iterable[Item]) -> Iterator[Row]:
    """A row for a page that items link to gives them its `past` and nothing else. Any other row is an item."""
    pages = [(Page.at(row.data.get("url", row.id)), row) for row in rows]
    linking: dict[str, list[tuple[str, str]]] = {page.path: [] for page, _ in pages}  # hosts and ids, by path
    for item in stored:
        # An id is often the address that its item once had.
        for page in {Page.at(address) for address in (link_of(item.data), item.id) if is_address(address)}:
            if page.path in linking:
                linking[page.path].append((page.host, item.id))
    unmatched = 0
    for page, row in pages:
        found = [
            (host, item_id) for host, item_id in linking[page.path] if not (host and page.host) or host == page.host
        ]
        if len(hosts := {host for host, _ in found if host}) > 1:
            reading.reject(
                row.id, f"items on {listed(sorted(hosts))} have this path; give the whole address with --url"
            )
        elif found:
            for item_id in {item_id for _, item_id in found}:
                reading.offered.setdefault(item_id, reading.offered[row.id])
                yield Row(id=item_id, past=row.past)
        else:
            unmatched += 1
            yield row
    if unmatched and not reading.options.update_only:
        reading.report.notes.append(
            f"No item links to {unmatched:,} of these pages, so they are new items. --update-only leaves them out."
        )


def _chunks(rows: Iterator[Row], options: ImportOptions, source: str | None) -> Iterator[list[Row]]:
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        for row in chunk:
            # An exported item says where it came from, and goes back there.
            if options.source or "source" not in row.model_fields_set:
                row.source = source
        yield chunk


def _remove_missing(reading: Reading, catalogue: Catalogue, read_again: Callable[[], Reading] | None) -> None:
    report, leaving = reading.report, []
    doubt = _doubt(reading) if report.items else "the source has no good item"
    if report.source is None:
        doubt = "the source has no name"
    elif not doubt:
        # A hidden item stays: removed, it would come back unhidden the next time that the source offered it.
        stored = catalogue.items(source=report.source)
        leaving = [item for item in stored if item.id not in reading.offered and not item.hidden]
    if leaving and report.pages > 1 and read_again:
        # When an entry is deleted in mid-reading, another slips back onto a page that was already read.
        again = read_again()
        leaving, doubt = [item for item in leaving if item.id not in again.offered], _doubt(again)
    if doubt:
        report.notes.append(f"Nothing was removed, since {doubt}.")
        return
    ids = {item.id for item in leaving}
    report.removals = [NamedItem.of(item) for item in leaving]
    report.withheld = [item for item in report.withheld if item.id not in ids]
    report.removed = len(ids) if reading.options.dry_run else catalogue.remove_items(list(ids))


def _doubt(reading: Reading) -> str | None:
    """Why an item that the reading lacks may still be in the source."""
    if not reading.report.complete:
        return "only part of the source was read"
    return None if reading.every_id_is_known else "a bad row's id or availability could not be read"


def _source_name(options: ImportOptions) -> str | None:
    """One file imported under two prefixes is two sources, so that neither removes the other's items."""
    if options.source or not options.filename:
        return options.source
    return f"{options.filename} as {options.id_prefix}*"[: limits.ID_LENGTH] if options.id_prefix else options.filename
