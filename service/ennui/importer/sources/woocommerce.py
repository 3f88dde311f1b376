"""WooCommerce's product CSV. The exporter translates its header, but neither its values nor their order."""

import re
import tomllib
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.availability import mark
from ennui.importer.columns import Columns, chosen_columns, is_id_name, plain
from ennui.importer.dates import DateReader
from ennui.importer.records import Entries, Fields, listed
from ennui.importer.values import without_entities

_TYPES = {"simple", "variable", "variation", "grouped", "external", "subscription", "bundle", "composite", "booking"}
_VISIBILITIES = {"visible", "catalog", "search", "hidden"}
_MOST_COLUMNS = 50
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d \d\d?:\d\d:\d\d")
_FLAGS = {"1", "0", "-1", "2", "backorder"}
# For an export of only some columns.
_TRANSLATIONS = {
    meaning: set(map(plain, names))
    for meaning, names in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}
_VISIBILITY, _SALE_STARTS, _SALE_ENDS = "Visibility in catalog", "Date sale price starts", "Date sale price ends"
# In a whole export: each column's distance from the visibility, and from the last of the weight and three lengths.
_AROUND_VISIBILITY = {"Name": -3, "Published": -2, _SALE_STARTS: 3, _SALE_ENDS: 4, "In stock?": 7, "Stock": 8}
_AFTER_HEIGHT = {"Sale price": 3, "Regular price": 4, "Categories": 5, "Tags": 6, "Images": 8, "External URL": 15}


def adapt(entries: Entries, options: ImportOptions) -> None:
    names = entries.columns
    kinds = next(
        (name for name in (*Columns(names).among(["type"]), *names[:_MOST_COLUMNS]) if _holds(entries, name, _TYPES)),
        None,
    )
    visibility = next((name for name in names[:_MOST_COLUMNS] if _holds(entries, name, _VISIBILITIES)), None)
    found = _by_name(names)
    is_typed = kinds and (plain(kinds) == "type" or kinds in names[:2])
    flags = {name: _flags_in(entries, name) for name in names[:_MOST_COLUMNS] if kinds or visibility}
    has_drafts = [name for name in flags if "-1" in flags[name]]
    is_familiar = visibility and (has_drafts or len(found.keys() - {"SKU"}) > 1)
    if not (is_typed or is_familiar or {"Published", "In stock?"} <= found.keys()):
        return
    if visibility:
        found |= {_VISIBILITY: visibility} | _by_place(entries, names.index(visibility))
    # Languages share words, so a known name does not prove that the other columns would be known.
    suspects = has_drafts if "Name" in found else [name for name in list(flags)[1:] if flags[name] - {"1"}]
    if not {"Name", "Published"} <= found.keys():
        _refuse_unknown_flags(names, [name for name in suspects if name not in found.values()], options)
    entries.layout.meanings |= {name: meaning for meaning, name in found.items()}
    if kinds and names.index(kinds) == 1 and not any(map(is_id_name, names)):
        entries.layout.roles["id"] = names[:1]
    escaped = [found[meaning] for meaning in ("Name", "Categories", "Tags") if meaning in found]
    for at, row in enumerate(entries.records):
        for name in escaped:  # as WordPress stores them
            if isinstance(row.fields.get(name), str):
                row.fields[name] = without_entities(row.fields[name])
        if reason := _reason_to_skip(row.fields, kinds, found):
            entries.records[at] = row._replace(skipped=reason)
    if "Sale price" in found:
        _end_sales(entries, found["Sale price"], options)
    if kinds and "Regular price" in found:
        _price_variable_products(entries, kinds, found)


def _holds(entries: Entries, name: str, known: set[str]) -> bool:
    """Most of its values, as plugins add types. A type may go on with `, downloadable, virtual`."""
    values = [mark(str(row.fields[name]).partition(",")[0]) for row in entries.records[:200] if name in row.fields]
    return 2 * sum(value in known for value in values) > len(values)


def _by_name(names: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for meaning, known in _TRANSLATIONS.items():
        if name := next((name for name in names if plain(name) in known and name not in found.values()), None):
            found[meaning] = name
    return found


def _by_place(entries: Entries, visibility: int) -> dict[str, str]:
    """Nothing, unless the tax status stands where a whole export has it, and the four units do."""
    names = entries.columns
    height = next((at for at in range(visibility + 13, len(names)) if all(map(_has_unit, names[at - 3 : at + 1]))), 0)
    if not (height and visibility >= 3 and _holds(entries, names[visibility + 5], {"taxable", "shipping", "none"})):
        return {}
    places = {meaning: visibility + step for meaning, step in _AROUND_VISIBILITY.items()}
    places |= {meaning: height + step for meaning, step in _AFTER_HEIGHT.items()}
    return {meaning: names[at] for meaning, at in places.items() if at < len(names)}


def _has_unit(name: str) -> bool:
    return "(" in name or "\uff08" in name


def _flags_in(entries: Entries, name: str) -> set[str]:
    """Its values, if they are all such as WooCommerce's flags have."""
    marks = set(map(mark, entries.values(name)))
    return marks if marks <= _FLAGS else set()


def _refuse_unknown_flags(names: list[str], flags: list[str], options: ImportOptions) -> None:
    if flags and not (options.show_if or chosen_columns(Columns(names), options).keys() & {"status", "stock"}):
        raise InvalidError(
            f"in this WooCommerce export, {listed(flags)} may tell what is published or in stock. Export all columns,"
            " or name them with --column status=COLUMN and --column stock=COLUMN"
        )


def _reason_to_skip(fields: Fields, kinds: str | None, found: dict[str, str]) -> str | None:
    if kinds and "variation" in str(fields.get(kinds)).lower():
        return "variation"
    if mark(fields.get(found.get("Published", ""))) == "2":
        return "draft"
    return "unpublished" if mark(fields.get(found.get(_VISIBILITY, ""))) in ("search", "hidden") else None


def _end_sales(entries: Entries, price: str, options: ImportOptions) -> None:
    """A sale's price is exported before and after its days, too."""
    columns, today = Columns(entries.columns, entries.layout.meanings), datetime.now(UTC).date()
    starts, ends = columns.among([plain(_SALE_STARTS)]), columns.among([plain(_SALE_ENDS)])
    dates = DateReader(options, lambda: chain.from_iterable(map(entries.values, starts + ends)), starts + ends)
    on_sale, unclear = [row.fields for row in entries.records if price in row.fields], []
    if not (starts or ends):
        dated = {name for fields in on_sale[:200] for name, value in fields.items() if _MOMENT.fullmatch(str(value))}
        if dated:
            unclear.append(f"Every sale is taken to be on, though {listed(sorted(dated))} may hold its days.")
    for fields in on_sale:
        try:
            days = {name: dates.read(fields[name], name) for name in starts + ends if name in fields}
        except ValueError as error:
            unclear.append(f"A sale is taken to be on where its days are unclear: {error}.")
            continue
        if any(day and (day.date() > today if name in starts else day.date() < today) for name, day in days.items()):
            del fields[price]
    entries.notes += unclear[:1]


def _price_variable_products(entries: Entries, kinds: str, found: dict[str, str]) -> None:
    """Such a product has no price of its own, and gets that of its first variation on sale."""
    prices = [found[meaning] for meaning in ("Sale price", "Regular price") if meaning in found]
    marks = [found[meaning] for meaning in ("Published", "In stock?") if meaning in found]
    # A variation names its product by its SKU, or else as id:12.
    unpriced = [row.fields for row in entries.records if "variable" in str(row.fields.get(kinds)).lower()]
    number = (*Columns(entries.columns).among(["id"]), entries.columns[0])[0]
    products = {f"id:{fields.get(number)}": fields for fields in unpriced}
    sku = [found["SKU"]] if "SKU" in found else entries.columns[entries.columns.index(kinds) + 1 :][:1]
    products |= {str(fields[name]): fields for fields in unpriced for name in sku if name in fields}
    for fields in (row.fields for row in entries.records if row.skipped == "variation"):
        product = next(filter(None, (products.get(str(value)) for value in reversed(fields.values()))), None)
        if product and product.keys().isdisjoint(prices) and all(mark(fields.get(name)) != "0" for name in marks):
            product |= {name: fields[name] for name in prices if name in fields}
