"""Which of a source's rows are offered. A mark that is not understood is never taken to mean yes."""

import re

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.availability import OUT_OF_STOCK, TRACKERS, Availability, is_positive, mark
from ennui.importer.columns import Columns, Roles, chosen_columns, looks_like_date, plain
from ennui.importer.exported import is_exported
from ennui.importer.records import Entries, Fields, Record, listed, quoted

_SOUNDS_LIKE = {
    "stock": re.compile(
        r"stock(?!ist|holm)|inventor|availab|on.?hand|qty|quantit|lager|bestand|vorr[aä]t|verfügbar|lieferbar|menge"
        r"|dispon[ií]b|voorraad|estoque|existencia|cantidad|giacenza|magazyn|dostępn|sklad|varasto|saatav"
        r"|наличи|остаток|在庫|库存|재고"
    ),
    "status": re.compile(
        r"publi(?!sher|shing|cation)|pubblicat|veröffentl|sichtbar|visib|(?<![a-z])(a[ck]t?ti[vf](?!it)|ativ|live$)"
        r"|online|stat(us|ut|o)(?![a-z])|estado|enabled|disabled|listed|статус"
    ),
}
_PLAIN_MARKS = {"stock": ("outofstock", "soldout"), "status": ("draft", "unpublished")}  # under any column's name
_OF_SOMETHING_ELSE = re.compile(r"tax|steuer|comment|ping|attribut|scope|location|meta|(?<![a-z])(low|min|max|id|sold)")
_SHOPS_COLUMNS = ("sku", "variantsku", "stock", "instock", "stockstatus")
_MOST_MARKS = 12


class Offering:
    def __init__(self, entries: Entries, columns: Columns, roles: Roles, options: ImportOptions) -> None:
        self._shown = _values_shown(columns, options)
        chosen = chosen_columns(columns, options)
        self.availability = Availability(columns, chosen, self._shown)
        self._per_variant = columns.among([*TRACKERS, "saleprice"])
        self._unclear: dict[str, set[str]] = {}
        self.notes: list[str] = []
        self.columns = {name for names in self.availability.columns.values() for name in names}
        self.columns |= {*self.availability.others, *self._shown}
        is_shop = bool(roles.price or columns.among(_SHOPS_COLUMNS)) and not is_exported(entries.records[0].fields)
        for kind, names in self.availability.columns.items():
            for name in names:
                if name not in roles.published_at:
                    self._check_values(entries, name, kind, is_shop)
            if is_shop and not (names or kind in chosen or any(_kind_of(name) == kind for name in self._shown)):
                self._check_names(entries, kind, self.columns.union(*vars(roles).values()), columns)

    def judge(self, rows: list[Record]) -> tuple[Fields, str | None]:
        """An item's row, or those of its variants, as one; and any reason to skip it. Raises ValueError if unclear."""
        fields, reason = (rows[0].fields, self._reason(rows[0])) if len(rows) == 1 else self._join(rows)
        for name, values in self._shown.items():
            if not reason and values.isdisjoint(mark(row.fields.get(name, "")) for row in rows):
                reason = OUT_OF_STOCK if _kind_of(name) == "stock" else "unpublished"
        for name, unclear in () if reason else self._unclear.items():
            if name in fields and str(fields[name]) in unclear:
                raise ValueError(f"{name} {quoted(fields[name])} is not understood; {_ways_out(name)}")
        return fields, reason

    def _reason(self, row: Record) -> str | None:
        if row.skipped and row.skipped != OUT_OF_STOCK:
            return row.skipped
        return self.availability.reason_to_skip(row.fields) or row.skipped

    def _join(self, rows: list[Record]) -> tuple[Fields, str | None]:
        """A product is in stock while any variant is, and shows that variant's price."""
        judged = [(row.fields, self._reason(row)) for row in rows]
        # A row that only adds a picture says nothing of stock, so it cannot keep a product on sale.
        variants = [pair for pair in judged if self.availability.says_anything_of_stock(pair[0])] or judged
        on_sale = next((fields for fields, reason in variants if reason is None), None)
        withdrawn = next((reason for _, reason in judged if reason not in (None, OUT_OF_STOCK)), None)
        product: Fields = {}
        for row in reversed(rows):
            product |= row.fields
        for name in self._per_variant if on_sale else ():  # where an empty cell means something
            product.pop(name, None)
        pictures = {name: value for name, value in rows[0].fields.items() if "image" in name.lower()}
        return product | (on_sale or {}) | pictures, withdrawn or (None if on_sale else OUT_OF_STOCK)

    def _check_values(self, entries: Entries, name: str, kind: str, is_shop: bool) -> None:
        rows = (record.fields for record in entries.records if not record.skipped)
        values = {str(fields[name]): fields[name] for fields in rows if name in fields}
        unclear = [text for text, value in values.items() if not self.availability.understands(name, value)]
        if len(unclear) < len(values):
            self._unclear |= {name: set(unclear)} if unclear else {}
        elif unclear and plain(name) != "state":  # as in Texas
            doubt = f"{quoted(name)} holds {listed(unclear, _MOST_MARKS)}, which is not understood"
            if is_shop:
                raise InvalidError(f"{doubt}; {_ways_out(name, kind)}")
            self.notes.append(f"{doubt} and skips no row; {_ways_out(name, kind)}.")

    def _check_names(self, entries: Entries, kind: str, taken: set[str], columns: Columns) -> None:
        for name in columns.names:
            if name in taken or name in entries.layout.meanings or _OF_SOMETHING_ELSE.search(name.casefold()):
                continue
            values = {str(value) for value in entries.values(name) if not isinstance(value, list | dict)}
            doubtful = sorted(value for value in values if not is_positive(value))
            are_marks = 0 < len(doubtful) <= _MOST_MARKS and not any(map(looks_like_date, doubtful))
            says_so = any(mark(value) in _PLAIN_MARKS[kind] for value in doubtful)
            if are_marks and (_SOUNDS_LIKE[kind].search(name.casefold()) or says_so):
                raise InvalidError(
                    f"{quoted(name)} may tell what is on sale, as it holds {listed(doubtful)}. For quantities, or"
                    f" yes and no, give --column {kind}={quoted(name)}; else {_ways_out(name, kind)}"
                )


def group_variants(entries: Entries, roles: Roles) -> list[list[Record]]:
    if not entries.layout.has_variants:
        return [[record] for record in entries.records]
    groups: dict[object, list[Record]] = {}
    for at, record in enumerate(entries.records):
        key = next((str(record.fields[name]) for name in roles.id if name in record.fields), at)
        groups.setdefault(key, []).append(record)
    return list(groups.values())


def _values_shown(columns: Columns, options: ImportOptions) -> dict[str, set[str]]:
    shown: dict[str, set[str]] = {}
    for choice in options.show_if:
        name, equals, value = choice.partition("=")
        if not equals:
            raise InvalidError(f"--show-if takes COLUMN=VALUE, not {quoted(choice)}")
        shown.setdefault(columns.named(name, "--show-if"), set()).add(mark(value.strip()))
    return shown


def _kind_of(name: str) -> str:
    return "stock" if _SOUNDS_LIKE["stock"].search(name.casefold()) else "status"


def _ways_out(name: str, kind: str | None = None) -> str:
    example = quoted(f"{name}=VALUE")
    return f"give --show-if {example} for each value to show, or --column {kind or _kind_of(name)}= to pass over it"
