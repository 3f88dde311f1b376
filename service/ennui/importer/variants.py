"""A shop's rows for each size and colour, joined into one product."""

from functools import lru_cache

from ennui.importer.availability import OUT_OF_STOCK, Availability
from ennui.importer.columns import HANDLES, Columns, Roles
from ennui.importer.records import Fields, Record


def group_variants(records: list[Record], columns: Columns, roles: Roles, id_given: bool) -> list[list[Record]]:
    """Shopify repeats a product's handle, and Google Merchant gives its variants one item_group_id."""
    if not id_given:
        roles.id[:0] = columns.among(["itemgroupid"])
    if not columns.among([*HANDLES, "itemgroupid"]):
        return [[record] for record in records]
    groups: dict[object, list[Record]] = {}
    for at, record in enumerate(records):
        key = next((str(record.fields[name]) for name in roles.id if name in record.fields), at)
        groups.setdefault(key, []).append(record)
    return list(groups.values())


def join_variants(rows: list[Record], availability: Availability) -> tuple[Fields, str | None]:
    """The product, and any reason to skip it. It is in stock while any variant is, and shows that variant's price."""
    if len(rows) == 1:
        fields = rows[0].fields
        return fields, availability.reason_to_skip(fields) or _reason_within(fields.get("variants"))
    judged = [(row.fields, availability.reason_to_skip(row.fields)) for row in rows]
    # A row that only adds a picture says nothing of stock, so it cannot keep a product on sale.
    variants = [pair for pair in judged if availability.says_anything_of_stock(pair[0])] or judged
    on_sale = next((fields for fields, reason in variants if reason is None), None)
    withdrawn = next((reason for _, reason in judged if reason not in (None, OUT_OF_STOCK)), None)
    product: Fields = {}
    for row in reversed(rows):
        product |= row.fields
    pictures = {name: value for name, value in rows[0].fields.items() if "image" in name.lower()}
    return product | (on_sale or {}) | pictures, withdrawn or (None if on_sale else OUT_OF_STOCK)


def _reason_within(variants: object) -> str | None:
    """Shopify's JSON keeps a product's variants inside it."""
    if not (isinstance(variants, list) and variants):
        return None
    for variant in variants:
        if not isinstance(variant, dict):
            return None
        filled = {name: value for name, value in variant.items() if value is not None}
        if _availability(tuple(variant)).reason_to_skip(filled) != OUT_OF_STOCK:
            return None
    return OUT_OF_STOCK


@lru_cache(maxsize=16)
def _availability(names: tuple[str, ...]) -> Availability:
    return Availability(Columns(list(names)))
