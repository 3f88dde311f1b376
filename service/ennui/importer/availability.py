"""Whether an export means a row to be shown: the marks that shops and CMSs put on what is not."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from unicodedata import normalize

from ennui.contract.imports import Affirmation
from ennui.importer.columns import Columns, plain
from ennui.importer.records import Fields

OUT_OF_STOCK = "out of stock"
NO_ITEM = ("variation", "not a post", "not a page")  # reasons that say nothing of an item with the row's id

_NO = ("false", "no", "n", "f", "0", "falsch", "faux", "falso", "nein", "non", "none")
YES = ("true", "yes", "y", "t", "1", "wahr", "vrai", "verdadero", "ja", "oui")
_SOLD_OUT = dict.fromkeys(
    ("outofstock", "soldout", "unavailable", "notavailable", "discontinued", "notstocked"), OUT_OF_STOCK
)
_ON_SALE = (
    *("instock", "available", "lowstock", "limitedavailability", "unlimited", "onlineonly", "instoreonly"),
    *("preorder", "presale", "backorder", "onbackorder", "availablefororder", "madetoorder", "buildtoorder"),
)
_STATUSES = {
    **dict.fromkeys(("draft", "autodraft", "pending", "pendingreview", "inreview"), "draft"),
    **dict.fromkeys(("unpublished", "notpublished", "inactive", "disabled", "hidden", "unlisted"), "unpublished"),
    **dict.fromkeys(("archived", "trash", "trashed", "deleted"), "archived"),
    "private": "private",
    **_SOLD_OUT,
}
_UNPUBLISHED = _STATUSES | dict.fromkeys(_NO, "unpublished")
_SCHEDULED = ("future", "scheduled")
_LIVE = ("publish", "published", "active", "live", "enabled", "visible", "online", *YES)
# Visibilities: Magento's, and Ghost's, whose members-only posts have a public opening.
_SHOWN = {*_LIVE, *_SCHEDULED, *_ON_SALE, "public", "catalog", "search", "catalogsearch", "members", "paid", "tiers"}

_STATUS_COLUMNS = ("status", "poststatus", "productstatus", "publishstatus", "publicationstatus", "state")
_PUBLISHED_COLUMNS = ("published", "ispublished", "publishedononlinestore")
_ACTIVE_COLUMNS = ("active", "isactive", "enabled", "visible", "isvisible", "productvisible", "public")
_STOCK_COLUMNS = ("instock", "isinstock", "available", "availability", "stockstatus")
# Column names and values in their plain form, and the reason that each value gives.
_STATUS_MARKS: dict[tuple[str, ...], dict[str, str]] = {
    _STATUS_COLUMNS: _STATUSES | {"false": "unpublished"},
    _PUBLISHED_COLUMNS: _UNPUBLISHED | {"-1": "draft"},
    _ACTIVE_COLUMNS: _UNPUBLISHED,
    ("productonline",): _UNPUBLISHED | {"2": "unpublished"},
    ("visibility", "visibilityincatalog", "catalogvisibility"): _STATUSES | {"notvisibleindividually": "variation"},
}
_FLAGS = {
    ("draft", "isdraft"): "draft",
    ("private", "isprivate"): "private",
    ("archived", "isarchived", "deleted", "isdeleted"): "archived",
    ("outofstock", "soldout", "discontinued"): OUT_OF_STOCK,
}
_NONE_LEFT = _SOLD_OUT | dict.fromkeys(_NO, OUT_OF_STOCK)
_QUANTITIES = (
    *("variantinventoryqty", "inventoryquantity", "stockquantity", "stock", "inventory", "quantity", "qty"),
    *("stocklevel", "currentstocklevel", "unitsinstock"),
)
TRACKERS = ("variantinventorytracker", "inventorytracker", "inventorymanagement", "trackinventory")
_POLICIES = ("variantinventorypolicy", "inventorypolicy", "continuesellingwhenoutofstock")
_BACKORDERS = (*_POLICIES, "backordersallowed")
_OVERSOLD = (*YES, "continue", "notify")
_NUMBER = re.compile(r"'?[>≥]? ?([-−]?\d+(?:[.,]\d+)*)")
# WooCommerce guards a leading minus with an apostrophe, and spreadsheets have other ways to write one.
_WHOLE = re.compile(r"'?([-−(])?(\d+)(?:[.,]0+)?(?:e\+00)?(?:(-)|\))?")


class Availability:
    def __init__(
        self, columns: Columns, chosen: Mapping[str, list[str]] | None = None, settled: Collection[str] = ()
    ) -> None:
        """`chosen` has the user's `status` and `stock` columns, if any. `settled` columns are judged elsewhere."""
        chosen = chosen or {}

        def among(names: Collection[str], kind: str) -> list[str]:
            return [] if kind in chosen else [name for name in columns.among(names) if name not in settled]

        self._stock = among(_STOCK_COLUMNS, "stock")
        self._quantities = among(_QUANTITIES, "stock") + chosen.get("stock", [])
        self._statuses = among(_STATUS_COLUMNS, "status") + chosen.get("status", [])
        self._publication = self._statuses + among((*_PUBLISHED_COLUMNS, *_ACTIVE_COLUMNS), "status")
        self._trackers, self._backorders = columns.among(TRACKERS), columns.among(_BACKORDERS)
        statuses = {name: reasons for names, reasons in _STATUS_MARKS.items() for name in among(names, "status")}
        statuses |= dict.fromkeys(chosen.get("status", []), _UNPUBLISHED | {"-1": "draft"})
        flags = {name: dict.fromkeys(YES, reason) for names, reason in _FLAGS.items() for name in columns.among(names)}
        self._marks = statuses | flags | dict.fromkeys(self._stock, _NONE_LEFT)
        self.columns = {"status": list(statuses), "stock": self._stock + self._quantities}
        self.others = [*flags, *self._trackers, *self._backorders]

    def reason_to_skip(self, fields: Fields) -> str | None:
        for name, reasons in self._marks.items():
            if name in fields and (reason := reasons.get(mark(fields[name]))):
                return reason
        return OUT_OF_STOCK if self._quantities and self._none_left(fields) else None

    def understands(self, column: str, value: object) -> bool:
        if column in self.columns["stock"]:
            return is_positive(value) or mark(value) in _NONE_LEFT or (column in self._quantities and _is_number(value))
        return mark(value) in _SHOWN or mark(value) in self._marks[column]

    def affirms(self, fields: Fields) -> list[Affirmation]:
        """Of a row that is not skipped: what it says outright, and does not merely leave unsaid."""
        found: list[Affirmation] = ["in stock"] if self.says_anything_of_stock(fields) else []
        if self._publication and any(mark(fields.get(name)) in _LIVE for name in self._publication):
            found.append("published")
        return found

    def is_scheduled(self, fields: Fields) -> bool:
        return bool(self._statuses) and mark(fields.get(self._statuses[0])) in _SCHEDULED

    def says_anything_of_stock(self, fields: Fields) -> bool:
        return not fields.keys().isdisjoint((*self.columns["stock"], *self._backorders))

    def only_counts(self, fields: Fields) -> bool:
        """As a warehouse's list does, which cannot know whether the shop goes on selling at 0."""
        says_more = self._trackers or self._backorders or any(name in fields for name in self._marks)
        return not says_more and _is_number(self._quantity(fields))

    def _quantity(self, fields: Fields) -> object:
        return next((fields[name] for name in self._quantities if name in fields), "")

    def _none_left(self, fields: Fields) -> bool:
        quantity = self._quantity(fields)
        if not _is_number(quantity):
            return mark(quantity) in _NONE_LEFT
        if is_positive(quantity):
            return False
        # Shopify writes 0 for stock that it does not track, and may be told to go on selling.
        untracked = self._trackers and all(mark(fields.get(name, "no")) in _NO for name in self._trackers)
        backordered = any(mark(fields.get(name)) in _OVERSOLD for name in self._backorders)
        return not (untracked or backordered or any(name in fields for name in self._stock))


def is_scheduled(data: Fields) -> bool:
    """Of a stored item, whose data keeps its source's status column."""
    return any(
        isinstance(value, str) and value.lower() in _SCHEDULED and plain(name) in _STATUS_COLUMNS
        for name, value in data.items()
    )


def sells_without_stock(data: Fields) -> bool:
    """Of a stored item. Its data lacks empty cells, so a policy with no tracker means that stock is not tracked."""
    variants = data.get("variants")
    for variant in (data, *(variants if isinstance(variants, list) else ())):
        if isinstance(variant, dict):
            marks = {plain(name): mark(value) for name, value in variant.items()}
            is_tracked = any(marks.get(name, "no") not in _NO for name in TRACKERS)
            may_oversell = any(marks.get(name) in _OVERSOLD for name in _BACKORDERS)
            if may_oversell or (not is_tracked and marks.keys() & {*_POLICIES, *TRACKERS}):
                return True
    return False


def is_positive(value: object) -> bool:
    """It can only mean that an item is there to be shown."""
    if number := _NUMBER.match(str(value)):
        return not number[1].startswith(("-", "−")) and bool(number[1].strip("0.,"))
    return mark(value) in _SHOWN


def _is_number(value: object) -> bool:
    return bool(_NUMBER.match(str(value)))


def mark(value: object) -> str:
    return "" if isinstance(value, (list, dict)) else _plain_mark(str(value)[:60])


@lru_cache(maxsize=1024)
def _plain_mark(written: str) -> str:
    text = normalize("NFKC", written).lower()
    if number := _WHOLE.fullmatch(text):
        return "-" * bool(number[1] or number[3]) + number[2]
    return plain(text.rpartition("schema.org/")[2])  # whose values are addresses
