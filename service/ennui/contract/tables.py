"""Reports and exports as tables, and the CSV that they are saved in."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TextIO, TypeAlias

if TYPE_CHECKING:
    from ennui.contract.reports import RangeReport
    from ennui.experiments.results import EventTotal

TableName: TypeAlias = Literal["days", "items", "lift"]
CSV_ENCODING = "utf-8-sig"  # Excel reads a file as UTF-8 only if it starts with a byte-order mark

_GUARDED = ("=", "+", "-", "@", "'", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str | float | None]]


def tables_of(report: "RangeReport") -> dict[TableName, Table]:
    """Each named event has a column for its count and one for its value. The goal's come first."""
    names = sorted(report.totals.events, key=lambda name: name != report.goal)
    headings = [f"{name} {part}" for name in names for part in ("count", "value")]

    def cells(events: dict[str, "EventTotal"]) -> list[float]:
        pairs = ((events[name].count, events[name].value) if name in events else (0, 0) for name in names)
        return [part for pair in pairs for part in pair]

    days = Table(["date", "requests", "impressions", "views", "reward", *headings], [])
    for day in report.days:
        days.rows.append([str(day.date), day.requests, day.impressions, day.views, day.reward, *cells(day.events)])
    items = Table(["id", "title", "impressions", "reward", *headings], [])
    for item in report.items:
        items.rows.append([item.id, item.title, item.impressions, item.reward, *cells(item.events)])
    lift = Table(
        ["experiment", "variant", "goal", "requests", "reward", *headings, "lift", "lift low", "lift high"], []
    )
    for run in report.experiments:
        for each in run.variants:
            figures = each.requests, each.clicks, *cells(each.events), each.lift, *(each.lift_interval or (None, None))
            lift.rows.append([run.number, each.name, run.goal, *figures])
    return {"days": days, "items": items, "lift": lift}


def write_csv(file: TextIO, headings: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file).writerow(map(_as_cell, headings))
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_cell, row) for row in rows)


def _as_cell(value: Any) -> str | float:
    """A CSV cell that no spreadsheet runs: text that could start a formula gets an apostrophe before it."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(_GUARDED) or value[:1].isspace() else value
    if type(value) in (int, float):
        return value  # type: ignore[no-any-return]
    return "" if value is None else json.dumps(value, ensure_ascii=False)
