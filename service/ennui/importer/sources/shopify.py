"""Shopify's product and inventory exports, and its JSON."""

from functools import lru_cache

from ennui.contract.imports import ImportOptions
from ennui.importer.availability import OUT_OF_STOCK, Availability
from ennui.importer.columns import HANDLES, Columns
from ennui.importer.records import Entries, Record

_PRICE = "variant_price"


def adapt(entries: Entries, _: ImportOptions) -> None:
    columns = Columns(entries.columns)
    if columns.among(HANDLES):  # A table repeats it for each variant and picture.
        entries.layout.has_variants = True
        if columns.among(["location"]):  # In the inventory export, this is a quantity.
            entries.layout.meanings |= dict.fromkeys(columns.among(["available", "availablenoteditable"]), "quantity")
    if "variants" in entries.columns:
        entries.records = list(map(_with_variants, entries.records))
        if _PRICE not in entries.columns and entries.values(_PRICE):
            entries.columns.append(_PRICE)


def _with_variants(product: Record) -> Record:
    """JSON keeps a product's variants inside it. It is in stock while any is, and has that one's price."""
    variants = product.fields.get("variants")
    if not (isinstance(variants, list) and variants and all(isinstance(variant, dict) for variant in variants)):
        return product
    for variant in variants:
        filled = {name: value for name, value in variant.items() if value is not None}
        if _availability(tuple(variant)).reason_to_skip(filled) != OUT_OF_STOCK:
            if "price" in filled:
                product.fields.setdefault(_PRICE, filled["price"])
            return product
    return product._replace(skipped=product.skipped or OUT_OF_STOCK)


@lru_cache(maxsize=16)
def _availability(names: tuple[str, ...]) -> Availability:
    return Availability(Columns(list(names)))
