"""Whether an export means a row to be shown: the marks that shops and CMSs put on what is not."""

from functools import lru_cache
from unicodedata import normalize

from ennui.contract.imports import Affirmation
from ennui.importer.columns import Columns, plain
from ennui.importer.records import Fields

OUT_OF_STOCK = "out of stock"
NO_ITEM = ("variation", "not a post")  # reasons that say nothing of an item with the row's id

_NO = ("false", "no", "n", "f", "0", "falsch", "faux", "falso", "nein", "non")
YES = ("true", "yes", "y", "t", "1", "wahr", "vrai", "verdadero", "ja", "oui")
_SOLD_OUT = dict.fromkeys(("outofstock", "soldout", "unavailable", "notavailable", "discontinued"), OUT_OF_STOCK)
_STATUSES = {
    **dict.fromkeys(("draft", "autodraft", "pending", "pendingreview", "inreview"), "draft"),
    **dict.fromkeys(("unpublished", "notpublished", "inactive", "disabled", "hidden", "unlisted"), "unpublished"),
    **dict.fromkeys(("archived", "trash", "trashed", "deleted"), "archived"),
    "private": "private",
    **_SOLD_OUT,
}
_UNPUBLISHED = _STATUSES | dict.fromkeys(_NO, "unpublished")
_SCHEDULED = ("future", "scheduled")
_LIVE = ("publish", "published", "active", "live", "enabled", "visible", *YES)
_STATUS_COLUMNS = ("status", "poststatus", "productstatus", "publishstatus", "publicationstatus", "state")
_PUBLISHED_COLUMNS = ("published", "ispublished", "publishedononlinestore")
_ACTIVE_COLUMNS = ("active", "isactive", "enabled", "visible", "isvisible", "productvisible", "public")
_STOCK_COLUMNS = ("instock", "isinstock", "available", "availability", "stockstatus")
_WORDPRESS_PLUMBING = (
    *("attachment", "revision", "navmenuitem", "customcss", "customizechangeset", "oembedcache", "userrequest"),
    *("wpblock", "wptemplate", "wptemplatepart", "wpglobalstyles", "wpnavigation", "wpfontfamily", "wpfontface"),
    *("shoporder", "shopcoupon", "acffield", "acffieldgroup", "wpcf7contactform", "elementorlibrary"),
)

# Column names and values in their plain form, and the reason that each value gives.
_MARKS: dict[tuple[str, ...], dict[str, str]] = {
    _STATUS_COLUMNS: _STATUSES | {"false": "unpublished"},
    _PUBLISHED_COLUMNS: _UNPUBLISHED | {"-1": "draft"},
    _ACTIVE_COLUMNS: _UNPUBLISHED,
    ("productonline",): _UNPUBLISHED | {"2": "unpublished"},
    ("visibility", "visibilityincatalog", "catalogvisibility"): _STATUSES | {"notvisibleindividually": "variation"},
    ("draft", "isdraft"): dict.fromkeys(YES, "draft"),
    ("private", "isprivate"): dict.fromkeys(YES, "private"),
    ("archived", "isarchived", "deleted", "isdeleted"): dict.fromkeys(YES, "archived"),
    ("posttype",): dict.fromkeys(_WORDPRESS_PLUMBING, "not a post") | {"productvariation": "variation"},
    _STOCK_COLUMNS: _SOLD_OUT | dict.fromkeys(_NO, OUT_OF_STOCK),
    ("outofstock", "soldout"): dict.fromkeys(YES, OUT_OF_STOCK),
}
_QUANTITIES = ("variantinventoryqty", "inventoryquantity", "stockquantity", "stock", "inventory", "quantity", "qty")
_TRACKERS = ("variantinventorytracker", "inventorytracker", "inventorymanagement")
_BACKORDERS = ("variantinventorypolicy", "inventorypolicy", "continuesellingwhenoutofstock", "backordersallowed")


class Availability:
    def __init__(self, columns: Columns) -> None:
        self._marks = [(name, reasons) for names, reasons in _MARKS.items() for name in columns.among(names)]
        self._statuses = columns.among(_STATUS_COLUMNS)
        self._publication = columns.among((*_STATUS_COLUMNS, *_PUBLISHED_COLUMNS, *_ACTIVE_COLUMNS))
        self._stock = columns.among(_STOCK_COLUMNS)
        self._passwords = columns.among(["postpassword"])
        self._quantities = columns.among(_QUANTITIES)
        self._trackers = columns.among(_TRACKERS)
        self._backorders = columns.among(_BACKORDERS)
        # WooCommerce lists each variation on a row of its own, below the product that has the page.
        self._types = columns.among(["type"]) if columns.among(["parent", "parentid"]) else []

    def reason_to_skip(self, fields: Fields) -> str | None:
        for name in self._types:
            if "variation" in str(fields.get(name)):
                return "variation"
        for name, reasons in self._marks:
            if name in fields and (reason := reasons.get(mark(fields[name]))):
                return reason
        if self._passwords and any(name in fields for name in self._passwords):
            return "private"
        return OUT_OF_STOCK if self._quantities and self._none_left(fields) else None

    def affirms(self, fields: Fields) -> list[Affirmation]:
        """Of a row that is not skipped: what it says outright, and does not merely leave unsaid."""
        found: list[Affirmation] = ["in stock"] if self.says_anything_of_stock(fields) else []
        if any(mark(fields.get(name)) in _LIVE for name in self._publication):
            found.append("published")
        return found

    def is_scheduled(self, fields: Fields) -> bool:
        return bool(self._statuses) and mark(fields.get(self._statuses[0])) in _SCHEDULED

    def says_anything_of_stock(self, fields: Fields) -> bool:
        return any(name in fields for name in (*self._stock, *self._quantities, *self._backorders))

    def _none_left(self, fields: Fields) -> bool:
        quantity = next((fields[name] for name in self._quantities if name in fields), None)
        try:
            if not float(str(quantity).lstrip("'").replace(",", ".")) <= 0:
                return False
        except ValueError:
            return mark(quantity) in _SOLD_OUT or mark(quantity) in _NO
        # Shopify writes 0 for stock that it does not track, and may be told to go on selling.
        untracked = self._trackers and all(mark(fields.get(name, "no")) in _NO for name in self._trackers)
        backordered = any(mark(fields.get(name)) in (*YES, "continue", "notify") for name in self._backorders)
        return not (untracked or backordered or any(name in fields for name in self._stock))


def is_scheduled(data: Fields) -> bool:
    """Of a stored item, whose data keeps its source's status column."""
    return any(
        isinstance(value, str) and value.lower() in _SCHEDULED and plain(name) in _STATUS_COLUMNS
        for name, value in data.items()
    )


def mark(value: object) -> str:
    return "" if isinstance(value, (list, dict)) else _plain_mark(str(value)[:60])


@lru_cache(maxsize=1024)
def _plain_mark(written: str) -> str:
    text = normalize("NFKC", written).lower()
    # WooCommerce guards a leading minus with an apostrophe, and schema.org's values are addresses.
    return "-1" if text.lstrip("'") == "-1" else plain(text.removesuffix(".0").rpartition("schema.org/")[2])
