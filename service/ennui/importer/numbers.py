"""Prices and counts as each locale writes them. Where one could be two numbers, it is refused by name."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from unicodedata import normalize

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.importer.records import quoted

_CURRENCY = (
    r"(?:[A-Z]{0,3} ?[$£-¥\u20a0-\u20c0฿](?: ?[A-Z]{2,3})?|[A-Z]{3}|[RS]/?\.?|[円元원₪]"
    r"|(?i:kr|zł|kč|ft|lei|лв|\u0440\u0443\u0431|грн|s?fr|rs|rp|rm|tl|đ|euros?|eur|usd|gbp|chf)\.?)"
)
_PRICE = re.compile(rf"'?({_CURRENCY})? ?([.,]?\d(?:[\d.,' ]*\d)?)(?:([.,:])[-\u2013\u2014]{{1,2}})? ?({_CURRENCY})?")
_GROUPS = r"[1-9]\d{0,2}(?:(?P<group>[,.' ])(?:\d{2,3}(?P=group))*\d{3})"  # India's are of two digits, but for the last
_AMOUNT = re.compile(rf"(?P<whole>{_GROUPS}|\d*)(?:(?!(?P=group))(?P<mark>[.,])(?P<part>\d+))?")
_COUNT = re.compile(rf"{_GROUPS}|(?P<plain>\d+)(?:[.,]0+)?")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d{1,15})?[eE]\+\d\d")  # as spreadsheets write
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# Those who write these never put a comma before the cents.
_GROUPED_BY_COMMAS = {"$", "US$", "£", "¥", "₹", "₩", "円", "元", "원", "USD", "GBP", "JPY", "INR", "KRW", "CNY"}
_NO_DIGIT = re.compile(r"\D")
_AMOUNT_KEYS = ("amount", "value")


class PriceReader:
    def __init__(self, options: ImportOptions, values: Callable[[], Iterable[object]]) -> None:
        """`values` gives all of the file's prices: one 4,50 among them shows that 1.299 is over a thousand."""
        self._given = {"point": ".", "comma": ",", None: None}[options.decimal]
        self._values = values
        self._seen: dict[str, float] = {}

    def read(self, value: object) -> float:
        if isinstance(value, dict):
            value = next((value[key] for key in _AMOUNT_KEYS if key in value), value)
        if isinstance(value, str):
            if value not in self._seen:
                self._seen[value] = self._parse(value)
            value = self._seen[value]
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= limits.REWARD_MAGNITUDE:
            raise ValueError("is not a price")
        return value

    def _parse(self, text: str) -> float:
        if _SCIENTIFIC.fullmatch(text):
            return float(text.replace(",", "."))
        price = _PRICE.fullmatch(_tidy(text))
        if not price or not (amount := _AMOUNT.fullmatch(price[2])):
            raise ValueError("is not a price")
        if either := _EITHER.fullmatch(price[2]):
            # A dash stands for no cents, as in 1.299,-
            mark = price[3] or self._given or self._mark_shown or _mark_beside(either[1], price[1], price[4])
            if mark is None:
                raise ValueError("is ambiguous; give --decimal point or --decimal comma")
            if mark == either[1]:
                return float(price[2].replace(",", "."))
        return float(f"0{_NO_DIGIT.sub('', amount['whole'])}.{amount['part'] or 0}")

    @cached_property
    def _mark_shown(self) -> str | None:
        marks = set[str | None]()
        for text in {value for value in self._values() if isinstance(value, str)}:
            price = _PRICE.fullmatch(_tidy(text))
            if price and not _EITHER.fullmatch(price[2]) and (amount := _AMOUNT.fullmatch(price[2])):
                marks.add(amount["mark"] or {".": ",", ",": "."}.get(amount["group"]))
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None


def _mark_beside(separator: str, before: str | None, after: str | None) -> str | None:
    """The decimal mark, where a currency's own way of writing shows that the separator groups thousands."""
    if separator == ",":
        return "." if (before or after) in _GROUPED_BY_COMMAS and after != "$" else None
    return "," if after == "€" or before == "R$" else None


def read_count(value: object) -> int:
    """Counts are whole, so a mark before three digits groups thousands in any locale."""
    if _SCIENTIFIC.fullmatch(text := _tidy(str(value))):
        return round(float(text.replace(",", ".")))
    count = _COUNT.fullmatch(text)
    if not count:
        raise ValueError(f"{quoted(value)} is not a whole count")
    return int(count["plain"] or _NO_DIGIT.sub("", count[0]))


def _tidy(text: str) -> str:
    if len(text) > 40:
        return ""
    return text if text.isascii() else normalize("NFKC", text).replace("\u2019", "'")
