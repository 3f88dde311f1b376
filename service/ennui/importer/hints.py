"""A row's `published_at`, `past` and `price`. One that is unclear is left out and named, and the row still loads."""

from collections.abc import Callable
from itertools import chain

from ennui.contract.imports import ImportOptions
from ennui.contract.items import Past
from ennui.importer.columns import Columns, Roles
from ennui.importer.dates import DateReader
from ennui.importer.numbers import PriceReader, read_count
from ennui.importer.records import BadRow, Entries, Fields, Record, cause_of, first_filled, quoted


class HintReader:
    def __init__(
        self, entries: Entries, columns: Columns, roles: Roles, dates: DateReader, options: ImportOptions
    ) -> None:
        self._roles, self._dates = roles, dates
        self._prices = PriceReader(options, lambda: chain.from_iterable(map(entries.values, roles.price)))
        self._sales, self._whole_past = columns.among(["saleprice", "specialprice"]), columns.among(["past"])
        # The field, the columns whose emptiness clears it, and its reader. A sale that ends clears no price.
        readers: list[tuple[str, list[str], Callable[[Fields], object]]] = [
            ("published_at", roles.published_at, self._published_at),
            ("price", roles.price, self._price),
            ("past", self._whole_past + roles.impressions, self._past),
        ]
        self._readers = [(field, {*names} - {*self._sales}, read) for field, names, read in readers if names]

        self.unclear: list[BadRow] = []

    def read(self, record: Record) -> tuple[Fields, list[str]]:
        """Those that it gives, and those that it leaves empty."""
        hints, emptied = {}, []
        for field, clearing, read in self._readers:
            try:
                if (value := read(record.fields)) is not None:
                    hints[field] = value
                elif not clearing.isdisjoint(record.named):
                    emptied.append(field)
            except ValueError as error:
                self.unclear.append(BadRow(record.line, f"no {field} was taken: {cause_of(error)}", record.page))
        return hints, emptied

    def _published_at(self, fields: Fields) -> object:
        for name in self._roles.published_at:  # WordPress writes a date of zeros in one, and the real one in another.
            if fields.get(name) is not None and (moment := self._dates.read(fields[name], name)):
                return moment
        return None

    def _price(self, fields: Fields) -> object:
        for name in self._roles.price:
            if fields.get(name) is not None:
                try:
                    price = self._prices.read(fields[name])
                except ValueError as error:
                    raise ValueError(f"{name} {quoted(fields[name])} {error}") from None
                if price or name not in self._sales:
                    return price
        return None

    def _past(self, fields: Fields) -> object:
        if (name := first_filled(fields, self._whole_past)) and isinstance(fields[name], dict):
            return Past.model_validate(fields[name])
        if (shown := first_filled(fields, self._roles.impressions)) is None:
            return None
        if (clicked := first_filled(fields, self._roles.clicks)) is None:
            raise ValueError(f"{self._roles.clicks[0]} is empty")
        return Past(impressions=read_count(fields[shown]), clicks=read_count(fields[clicked]))
