"""Dates as people write them. Where one could mean two days, it is refused by name."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.records import quoted

_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?) ?([/.-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):(\d\d)(?::(\d\d))?(?![\d:])(?: ?([AaPp])\.?[Mm]\b\.?)?")
_NAMED_OFFSET = re.compile(r"\b(?:GMT|UTC) ?(?=[+-]\d)")
_NO_DATE = re.compile(r"0000-00-00.*|0|-|n/?a|null|none|never", re.IGNORECASE)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# The zones of RFC 822, which feeds use. Other abbreviations mean different things in different countries.
_ZONE_HOURS = {"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"CET": 1, "CEST": 2}


class DateReader:
    def __init__(self, options: ImportOptions, values: Callable[[], Iterable[object]], in_utc: Collection[str]) -> None:
        """`values` gives all of the file's dates: one 31/01 among them shows that the day comes first in the rest."""
        try:
            self._zone = UTC if options.timezone in (None, "UTC") else ZoneInfo(options.timezone)
        except (KeyError, ValueError, OSError, TypeError, RecursionError) as error:
            raise InvalidError(f"--timezone {quoted(options.timezone)} is not a zone like Europe/Paris") from error
        self._options, self._values, self._in_utc = options, values, in_utc
        self._assumed: dict[tuple[str, str], str] = {}  # by column and assumption, the first such date

    def read(self, value: object, column: str) -> datetime | None:
        text, in_utc = str(value), column in self._in_utc
        if _NO_DATE.fullmatch(text):
            return None
        try:
            moment = self._parse(text)
            if moment.tzinfo:
                return moment.astimezone(UTC)
            if not (in_utc or self._options.timezone):
                self._assumed.setdefault((column, "no zone, and are taken as UTC. --timezone names theirs"), text)
            if ":" not in text and moment.time() == time.min:
                self._assumed.setdefault((column, "no time, and are taken as the start of that day"), text)
            return moment.replace(tzinfo=UTC if in_utc else self._zone).astimezone(UTC)
        except (parser.ParserError, ArithmeticError, OSError):
            raise ValueError(f"{column} {quoted(text)} is not a date; write it like 2027-01-31 18:00") from None
        except ValueError as error:
            raise ValueError(f"{column} {quoted(text)} {error}") from None

    def notes(self) -> list[str]:
        """What was assumed of the dates read so far."""
        return [
            f"Dates in {quoted(column)} such as {quoted(text)} have {assumption}."
            for (column, assumption), text in sorted(self._assumed.items())
        ]

    @cached_property
    def _day_first(self) -> bool | None:
        return self._options.dates == "day-first" if self._options.dates else _order_shown_by(self._values())

    def _parse(self, text: str) -> datetime:
        if len(text) > 100:
            raise ValueError("is too long for a date")
        if _NUMBER.fullmatch(text) and not (text.isdigit() and len(text) in (8, 14)):
            return _from_number(float(text.replace(",", ".")))
        text = _NAMED_OFFSET.sub("", _DAY_AND_MONTH.sub(self._year_first, text, count=1))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        # dateutil is slow, and a file has far fewer days than moments.
        if not (clock := _CLOCK.search(text)):
            return _from_words(text)
        hour = int(clock[1]) % 12 + 12 * (clock[4] in "Pp") if clock[4] else int(clock[1])
        day = _from_words(f"{text[: clock.start()]}00:00:00{text[clock.end() :]}")
        return day.replace(hour=hour, minute=int(clock[2]), second=int(clock[3] or 0))

    def _year_first(self, date: re.Match[str]) -> str:
        first, second, year = int(date[1]), int(date[3]), date[4].rjust(3, "0").rjust(4, "2")
        day_first = self._day_first
        if day_first is None:
            if first != second and max(first, second) <= 12:
                raise ValueError("is ambiguous; give --dates day-first or --dates month-first")
            day_first = first > 12
        day, month = (first, second) if day_first else (second, first)
        if month > 12:
            raise ValueError(f"has no month {month}")
        return f"{year}-{month:02}-{day:02}"


def _order_shown_by(values: Iterable[object]) -> bool | None:
    dates = (_DAY_AND_MONTH.search(value[:100]) for value in values if isinstance(value, str))
    orders = {int(date[1]) > 12 for date in dates if date and (int(date[1]) > 12) != (int(date[3]) > 12)}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=65_536)
def _from_words(text: str) -> datetime:
    # Whatever dateutil takes from its default is missing from the text.
    one, other = (
        parser.parse(text, default=default, tzinfos=_zone) for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError("lacks its day, month or year")
    return one


def _from_number(number: float) -> datetime:
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1000):
        if 3e8 < number / per_second < 1e10:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError("is neither a spreadsheet's day number nor a Unix time")


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is not None and name not in _ZONE_HOURS:
        raise ValueError(f"names the zone {name}, which is ambiguous; write its offset, such as +01:00")
    return None if name is None else timezone(timedelta(hours=_ZONE_HOURS[name]))
