"""Putting a reading into the catalogue, the same way for the command and the upload route."""

import random
from collections.abc import Iterable, Iterator

from ennui import limits
from ennui.catalogue.reading import Reading
from ennui.contract.imports import ImportOptions
from ennui.contract.items import Item

_CHUNK_ITEMS = 1000
_CHUNK_BYTES = limits.ADMIN_BODY_BYTES // 8


def source_name(options: ImportOptions) -> str | None:
    """One file imported under two prefixes is two sources, so that neither removes the other's items."""
    if options.source or not options.filename:
        return options.source
    return f"{options.filename} as {options.id_prefix}*"[: limits.ID_LENGTH] if options.id_prefix else options.filename


def bodies(items: list[Item], options: ImportOptions) -> Iterator[bytes]:
    """Bodies for `PUT /items`.

    Items written later are tried first, so they are shuffled: a file's sort order must not decide what is seen.
    """
    source, serialize = source_name(options), Item.__pydantic_serializer__.to_json
    chunk, size = list[bytes](), 0
    for item in random.sample(items, len(items)):
        if options.source or "source" not in item.model_fields_set:
            item.source = source
        chunk.append(serialize(item, exclude_none=True))
        size += len(chunk[-1])
        if len(chunk) == _CHUNK_ITEMS or size > _CHUNK_BYTES:
            yield b"[%b]" % b",".join(chunk)
            chunk, size = [], 0
    if chunk:
        yield b"[%b]" % b",".join(chunk)


def ids_to_keep(reading: Reading, options: ImportOptions) -> set[str] | None:
    """What a removal must spare, or None if nothing is to be removed; the report then says why."""
    report = reading.report
    if not options.remove_missing:
        return None
    if not reading.items:
        report.notes.append("Nothing was removed, since the source has no good item.")
    elif reading.offered is None:
        report.notes.append("Nothing was removed, since a bad row's id could not be read.")
    elif report.source is None:
        report.notes.append("Nothing was removed, since the source has no name.")
    else:
        return reading.offered
    return None


def departed(stored: Iterable[Item], keep: set[str]) -> list[str]:
    """A hidden item stays: removed, it would come back unhidden the next time that the source offered it."""
    return [item.id for item in stored if item.id not in keep and not item.hidden]
