"""What the command and the upload route share in putting a reading into the catalogue."""

import gc
from collections.abc import Iterator
from itertools import islice

from ennui import limits
from ennui.catalogue.reading import Reading
from ennui.contract.imports import ImportOptions
from ennui.contract.items import Item

_CHUNK_ITEMS = 1000


def collect_garbage_seldom() -> None:
    """For a process that only imports: it makes millions of objects, and none is garbage."""
    gc.set_threshold(2_000_000)


def chunks(reading: Reading) -> Iterator[list[Item]]:
    """Items written later are tried first, so they are shuffled: a file's order must not decide what is seen."""
    source = reading.report.source = _source_name(reading.options)
    items = reading.items(shuffled=True)
    while chunk := list(islice(items, _CHUNK_ITEMS)):
        for item in chunk:
            # An exported item says where it came from, and goes back there.
            if reading.options.source or "source" not in item.model_fields_set:
                item.source = source
        yield chunk


def may_remove(reading: Reading) -> bool:
    """Whether to remove what has left the source. If that was asked for and is unsafe, the report says why."""
    report = reading.report
    if not reading.options.remove_missing:
        if report.skipped and report.changed + report.unchanged:
            report.notes.append("If a skipped row was imported before, its item stays. --remove-missing takes it out.")
        return False
    if not report.items:
        report.notes.append("Nothing was removed, since the source has no good item.")
    elif not reading.every_id_is_known:
        report.notes.append("Nothing was removed, since a bad row's id could not be read.")
    elif report.source is None:
        report.notes.append("Nothing was removed, since the source has no name.")
    else:
        return True
    return False


def has_left(reading: Reading, item_id: str, hidden: bool | None) -> bool:
    """A hidden item stays: removed, it would come back unhidden the next time that the source offered it."""
    return item_id not in reading.offered and not hidden


def _source_name(options: ImportOptions) -> str | None:
    """One file imported under two prefixes is two sources, so that neither removes the other's items."""
    if options.source or not options.filename:
        return options.source
    return f"{options.filename} as {options.id_prefix}*"[: limits.ID_LENGTH] if options.id_prefix else options.filename
