"""Lays a source's rows over the stored items, so that an import destroys nothing that it did not mention."""

from collections.abc import Sequence

from pydantic import ValidationError

from ennui.catalogue.availability import is_scheduled
from ennui.catalogue.records import cause_of, quoted
from ennui.contract.imports import Change, Merged, NamedItem, Row
from ennui.contract.items import Item
from ennui.store import items
from ennui.store.link import Link

_IDENTITY = ("title", "url")


class _CollisionError(ValueError):
    pass


async def merge_rows(link: Link, rows: Sequence[Row], *, overwrite: bool, dry_run: bool) -> Merged:
    by_id, refused = {row.id: row for row in rows}, dict[str, str]()
    changes, withheld = dict[str, Change](), dict[str, NamedItem]()

    def change(item_id: str, stored: items.Stored) -> Item | None:
        row, old = by_id[item_id], stored.item
        if old is None:
            return None if row.skipped else row
        if row.skipped:
            if old.withheld or not _is_same_item(old, row):
                return None
            withheld[item_id] = NamedItem.of(old)
            return old.model_copy(update={"withheld": row.skipped})
        try:
            new = _merged(old, row, overwrite)
        except (_CollisionError, ValidationError) as error:
            refused[item_id] = cause_of(error)
            return None
        if dry_run and new is not old:
            changes[item_id] = Change.of(old, fields=_differences(old, new))
        return new

    written = await items.update(link, by_id, change, dry_run=dry_run)
    written.changed -= len(withheld)
    return Merged(**dict(written), refused=refused, changes=list(changes.values()), withheld=list(withheld.values()))


def _merged(old: Item, row: Row, overwrite: bool) -> Item:
    """`old` itself if nothing changes."""
    clears, is_own = set(row.clears), row.source == old.source
    kept = {} if "data" in clears else {name: value for name, value in old.data.items() if f"data.{name}" not in clears}
    data = kept | row.data
    if not (is_own or overwrite) and all(old.data.get(name) not in (None, data.get(name)) for name in _IDENTITY):
        raise _CollisionError(_collision(old))
    # A row that only corrects or adds something neither takes the item from its source nor offers it again.
    is_whole = all(name in row.data or name not in kept for name in _IDENTITY)
    if is_whole and is_own:
        clears.add("withheld")
    if is_scheduled(old.data) and not is_scheduled(data):  # published early
        clears.add("starts_at")
    fields = {
        "id": old.id,
        "data": data,
        "tags": list(dict.fromkeys(row.tags if "tags" in clears else old.tags + row.tags)),
        **{
            name: getattr(row, name) or (None if name in clears else getattr(old, name))
            for name in ("starts_at", "ends_at", "withheld")
        },
        "hidden": old.hidden or bool(row.hidden),  # an import may take an item down, but only an editor brings one back
        "source": (is_whole and row.source) or old.source,
    }
    return old if fields == vars(old) else Item.model_validate(fields)


def _is_same_item(old: Item, row: Row) -> bool:
    """Another source's row may only happen to share the id."""
    return row.source == old.source or all(row.data[name] == old.data.get(name) for name in row.data.keys() & {"title"})


def _collision(old: Item) -> str:
    origin = f"from {old.source}" if old.source else "which came from no named source"
    return (
        f"the id {quoted(old.id)} belongs to {quoted(old.data['title'])}, {origin}, and this row has another title and"
        " link. --id-prefix keeps both items; --overwrite replaces that one"
    )


def _differences(old: Item, new: Item) -> list[str]:
    in_data = [name for name in old.data | new.data if old.data.get(name, ...) != new.data.get(name, ...)]
    return in_data + [name for name, value in old if name != "data" and value != getattr(new, name)]
