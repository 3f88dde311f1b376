"""Which of a source's rows are offered. A mark that is not understood is never taken to mean yes."""

import re
from itertools import filterfalse, islice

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
_OF_A_SHOP = re.compile(r".*sku|(in)?stock(status|level)?|availability|(lager)?bestand|vorrätig|voorraad|estoque")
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
        self._is_shop = bool(roles.price) or any(_OF_A_SHOP.fullmatch(plain(name)) for name in columns.names)
        taken = self.columns.union(*vars(roles).values(), entries.layout.meanings)
        for kind, names in () if is_exported(entries.records[0].fields) else self.availability.columns.items():
            for name in names:
                if name not in roles.published_at:
                    self._check_values(entries, name, kind)
            if not (names or kind in chosen or any(_kind_of(name) == kind for name in self._shown)):
                for name in columns.names:
                    if name not in taken and not _OF_SOMETHING_ELSE.search(name.casefold()):
                        self._check_unknown(entries, name, kind)

    def judge(self, rows: list[Record]) -> tuple[Fields, str | None]:
        """An item's row, or those of its variants, as one; and any reason to skip it. Raises ValueError if unclear."""
        fields, reason = (rows[0].fields, self._reason(rows[0])) if len(rows) == 1 else self._join(rows)
        for name, values in self._shown.items():
            if not reason and values.isdisjoint(_spelling(row.fields.get(name, "")) for row in rows):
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

    def _check_values(self, entries: Entries, name: str, kind: str) -> None:
        rows = (record.fields for record in entries.records if not record.skipped)
        values = {str(fields[name]): fields[name] for fields in rows if name in fields}
        unclear = [text for text, value in values.items() if not self.availability.understands(name, value)]
        if len(unclear) < len(values):
            self._unclear |= {name: set(unclear)} if unclear else {}
        elif unclear and plain(name) != "state":  # as in Texas
            values_named = listed(unclear, _MOST_MARKS)
            self._doubt(f"{quoted(name)} holds {values_named}, which is not understood; {_ways_out(name, kind)}")

    def _check_unknown(self, entries: Entries, name: str, kind: str) -> None:
        sounds_so = _SOUNDS_LIKE[kind].search(name.casefold())
        if not (sounds_so or self._is_shop):
            return
        values = {str(value) for value in entries.values(name) if not isinstance(value, list | dict)}
        doubtful = list(islice(filterfalse(is_positive, values), _MOST_MARKS + 1))
        are_marks = 0 < len(doubtful) <= _MOST_MARKS and not any(map(looks_like_date, doubtful))
        if are_marks and (sounds_so or any(mark(value) in _PLAIN_MARKS[kind] for value in doubtful)):
            self._doubt(
                f"{quoted(name)} may tell what is to be shown, as it holds {listed(sorted(doubtful))}. For quantities,"
                f" or yes and no, give --column {kind}={quoted(name)}; else {_ways_out(name, kind)}"
            )

    def _doubt(self, doubt: str) -> None:
        """Outside a shop, a status is as likely to be a film's or a ticket's."""
        if self._is_shop:
            raise InvalidError(doubt)
        self.notes.append(f"{doubt}. It skipped no row.")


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
        shown.setdefault(columns.named(name, "--show-if"), set()).add(_spelling(value.strip()))
    return shown


def _spelling(value: object) -> str:
    return mark(value) or str(value)  # A tick and a cross have no letters.


def _kind_of(name: str) -> str:
    return "stock" if _SOUNDS_LIKE["stock"].search(name.casefold()) else "status"


def _ways_out(name: str, kind: str | None = None) -> str:
    example = quoted(f"{name}=VALUE")
    return f"give --show-if {example} for each value to show, or --column {kind or _kind_of(name)}= to pass over it"
