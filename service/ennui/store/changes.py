"""The record of who changed what. Entries are numbered, and only the latest are kept."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import orjson

from ennui import limits
from ennui.contract.keys import ChangePage, ChangeRecord
from ennui.store import keys
from ennui.store.link import Link
from ennui.store.scripts import Script

COUNTS = ("added", "changed", "removed")
_NOTE, _READ = Script("note_change", CHANGES_KEPT=limits.CHANGES_KEPT), Script("read_fields")
_LONGEST_VALUE = 500


async def note(link: Link, change: ChangeRecord, batch: str, counts: Mapping[str, int]) -> None:
    """One key's calls of the same `batch` make one entry, whose counts add up."""
    entry = change.model_dump() | {"before": _shortened(change.before), "after": _shortened(change.after)}
    batch_key = keys.record_batch(blake2b(f"{change.key}/{batch}".encode(), digest_size=12).hexdigest())
    await link.run(_NOTE((keys.RECORD, batch_key), orjson.dumps(entry), *(counts.get(name, 0) for name in COUNTS)))


async def page(link: Link, cursor: int | None, limit: int) -> ChangePage:
    (last,) = await link.run(_READ((keys.RECORD,), "last"))
    newest, oldest = int(last or 0), max(int(last or 0) - limits.CHANGES_KEPT, 0) + 1
    numbers = range(newest if cursor is None else min(cursor - 1, newest), oldest - 1, -1)[:limit]
    fields = [f"{number}{part}" for number in numbers for part in ("", *(f":{name}" for name in COUNTS))]
    values, changes = await link.run(_READ((keys.RECORD,), *fields)) if fields else [], []
    for start in range(0, len(values), 1 + len(COUNTS)):
        entry, *counts = values[start : start + 1 + len(COUNTS)]
        if entry:
            changes.append(ChangeRecord.model_validate_json(entry))
            if any(counts):
                totals = {name: int(count or 0) for name, count in zip(COUNTS, counts, strict=True)}
                changes[-1].after = totals | (changes[-1].after or {})
    return ChangePage(changes=changes, next=str(numbers[-1]) if numbers and numbers[-1] > oldest else None)


def _shortened(values: dict[str, Any] | None) -> dict[str, Any] | None:
    if values is None or len(orjson.dumps(values)) <= limits.CHANGE_BYTES:
        return values
    kept, room = {}, limits.CHANGE_BYTES
    for name, value in values.items():
        text = orjson.dumps(value).decode()
        value = value if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
        if (room := room - len(orjson.dumps({name: value}))) >= 0:
            kept[name] = value
    return kept
