"""Lays a source's rows over the stored items, so that an import destroys nothing that it did not mention."""

from collections.abc import Sequence

from pydantic import ValidationError

from ennui.api.corrections import imported
from ennui.catalogue.index import is_private
from ennui.contract.imports import ADDITIONS_NAMED, Change, Merged, NamedItem, Row
from ennui.contract.items import HINTS, SHOWN_FIELDS, Item
from ennui.importer.availability import OUT_OF_STOCK, is_scheduled, sells_without_stock
from ennui.importer.records import Fields, cause_of, quoted
from ennui.store import items
from ennui.store.link import Link


class _CollisionError(ValueError):
    pass


async def merge_rows(
    link: Link,
    rows: Sequence[Row],
    *,
    overwrite: bool,
    update_only: bool,
    dry_run: bool,
    rest: items.Rest | None = None,
) -> Merged:
    by_id, refused = {row.id: row for row in rows}, dict[str, str]()
    changes, withheld, absent = dict[str, Change](), dict[str, NamedItem](), set[str]()
    additions, corrected = dict[str, NamedItem](), set[str]()

    def change(item_id: str, stored: items.Stored) -> items.Corrected | Item | None:
        row, old = by_id[item_id], stored.item
        if old is None:
            if update_only and not row.skipped:
                absent.add(item_id)
            if row.skipped or update_only:
                return None
            if dry_run:
                additions[item_id] = NamedItem.of(row)
            return row
        if row.skipped:
            if not _withholds(old, row):
                return None
            withheld[item_id] = NamedItem.of(old)
            return old.model_copy(update={"withheld": row.skipped})
        try:
            if stored.originals and not overwrite and "data" not in row.clears:  # an export puts all back
                new, originals = imported(
                    items.Corrected(old, stored.originals), lambda base: _merged(base, row, False)
                )
            else:
                new, originals = _merged(old, row, overwrite), {}
        except (_CollisionError, ValidationError) as error:
            refused[item_id] = cause_of(error)
            return None
        if originals:
            corrected.add(item_id)
        if originals == stored.originals and (new is old or vars(new) == vars(old)):
            return old
        if dry_run:
            changes[item_id] = Change.of(old, fields=_differences(old, new))
        return items.Corrected(new, originals)

    written = await items.update(link, by_id, change, dry_run=dry_run, rest=rest)
    written.changed -= len(withheld)
    return Merged(
        **dict(written),
        refused=refused,
        absent=len(absent),
        corrected=len(corrected),
        additions=list(additions.values())[:ADDITIONS_NAMED],
        changes=list(changes.values()),
        withheld=list(withheld.values()),
    )


def _merged(old: Item, row: Row, overwrite: bool) -> Item:
    """`old` itself if nothing changes."""
    clears, is_own = set(row.clears), _is_own(old, row)
    kept = {} if "data" in clears else {name: value for name, value in old.data.items() if f"data.{name}" not in clears}
    data, hidden = kept | row.data, old.hidden or bool(row.hidden)  # only an editor brings an item back
    if not is_own and _is_another_item(old.data, data):
        if not overwrite:
            raise _CollisionError(_collision(old))
        return Item.model_validate({name: getattr(row, name) for name in Item.model_fields} | {"hidden": hidden})
    # A row that only corrects or adds something does not take the item from its source, nor make it public.
    is_whole = all(name in row.data or name not in kept for name in SHOWN_FIELDS)
    tags = [tag for tag in old.tags if "tags" not in clears or (is_private([tag]) and not (is_whole and is_own))]
    if (is_whole and row.source == old.source) or (
        "in stock" if old.withheld == OUT_OF_STOCK else "published"
    ) in row.affirms:
        clears.add("withheld")
    if {"published", "dated"}.issubset(row.affirms) and is_scheduled(old.data):
        clears.add("starts_at")
    fields = {
        "id": old.id,
        "data": data,
        "tags": list(dict.fromkeys(tags + row.tags)),
        **{
            name: getattr(old if getattr(row, name) is None and name not in clears else row, name)
            for name in ("starts_at", "ends_at", "withheld", "versions", *HINTS)
        },
        "hidden": hidden,
        "source": (is_whole and row.source) or old.source,
    }
    return old if fields == vars(old) else Item.model_validate(fields)


def _is_own(old: Item, row: Row) -> bool:
    """Two imports with no name may be of any two files."""
    return row.source is not None and row.source == old.source


def _is_another_item(old: Fields, new: Fields) -> bool:
    """Another title and another link. Where there are no links, another picture tells as much."""
    second = "url" if "url" in old or "url" in new else "image"
    is_replaced = old.get(second) != new.get(second) and (second == "url" or second in old)
    return is_replaced and old.get("title") not in (None, new.get("title"))


def _withholds(old: Item, row: Row) -> bool:
    """Another source's row may only happen to share the id. Any reason outranks stock, which a stock list can end."""
    if row.by_count and sells_without_stock(old.data):
        return False
    is_same = _is_own(old, row) or not row.data or any(old.data.get(name) == row.data[name] for name in row.data)
    return is_same and old.withheld in (None, OUT_OF_STOCK) and old.withheld != row.skipped


def _collision(old: Item) -> str:
    origin = f"from {old.source}" if old.source else "which came from no named source"
    return (
        f"the id {quoted(old.id)} belongs to {quoted(old.data['title'])}, {origin}, and this row has another title and"
        " link. --id-prefix keeps both items; --overwrite replaces that one"
    )


def _differences(old: Item, new: Item) -> list[str]:
    in_data = [name for name in old.data | new.data if old.data.get(name, ...) != new.data.get(name, ...)]
    return in_data + [name for name, value in old if name != "data" and value != getattr(new, name)]
