"""An editor's corrections stand until the item's source says something new of the same field.

A schedule stands even then, as does each tag that was added or removed, since either may keep the item private.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from ennui.contract.items import HINTS, Item
from ennui.store.items import Corrected

_DATA = "data."
_LASTING = {"tags", "starts_at", "ends_at"}
_FIELDS = {*_LASTING, "versions", *HINTS}


def _values_of(item: Item) -> dict[str, Any]:
    """Those that are set, as JSON has them. Each field of `data` stands apart."""
    own = item.model_dump(include=_FIELDS) | {_DATA + name: value for name, value in item.data.items()}
    return {
        name: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
        for name, value in own.items()
        if value is not None and (value != [] or name != "versions")
    }


def corrected(old: Corrected, new: Item) -> Corrected:
    before, after = _values_of(old.item), _values_of(new)
    originals = {name: before.get(name) for name in before | after} | dict(old.originals)
    return Corrected(new, {name: value for name, value in originals.items() if value != after.get(name)})


def imported(old: Corrected, merge: Callable[[Item], Item]) -> Corrected:
    """Merges the row into the item as its source last left it, and lays over that the corrections that still stand."""
    merged = merge(_with(old.item, old.originals))
    said, own = _values_of(merged), _values_of(old.item)
    standing = {
        name: said.get(name) if name in _LASTING else value
        for name, value in old.originals.items()
        if name in _LASTING or said.get(name) in (value, own.get(name))
    }
    if "tags" in standing:
        removed = set(old.originals["tags"]) - set(own["tags"])
        kept = [tag for tag in own["tags"] if tag in said["tags"] or tag not in old.originals["tags"]]
        own["tags"] = list(dict.fromkeys(kept + [tag for tag in said["tags"] if tag not in removed]))
    return Corrected(_with(merged, {name: own.get(name) for name in standing}), standing)


def _with(item: Item, values: Mapping[str, Any]) -> Item:
    fields = item.model_dump()
    for name, value in values.items():
        owner, key = (fields["data"], name.removeprefix(_DATA)) if name.startswith(_DATA) else (fields, name)
        if value is None:
            owner.pop(key, None)
        else:
            owner[key] = value
    return Item.model_validate(fields)
