"""What `ennui export` does: page through the service, and write JSON Lines or CSV."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import orjson
from pydantic import TypeAdapter

from ennui.client import Client, Json, route
from ennui.contract.tables import CSV_ENCODING, write_csv
from ennui.errors import InvalidError
from ennui.importer.exported import CSV_COLUMNS, as_row

_PAGE = 1000
_COUNTS = ("impressions", "views", "feedback", "reward")
_HISTORY = ("slot", "id", "variant", "segment", "state", *_COUNTS, "last_shown_at", "buckets", "events")
_JOINS = ("request_id", "impression_id", "event_id")
_EVENT = (
    "offset",
    "event",
    "slot",
    "at",
    "served_at",
    "id",
    "position",
    "variant",
    "segment",
    "experiment",
    "reward",
    *_JOINS,
    "count",
    "value",
    "version",
    "version_number",
)
_CURSORS = TypeAdapter(dict[str, str | int])


def write_items(client: Client, as_csv: bool, output: Path | None) -> None:
    items = (item.model_dump(mode="json") for item in client.items())
    _write(map(as_row, items) if as_csv else items, CSV_COLUMNS if as_csv else None, output)


def write_histories(client: Client, slots: list[str], as_csv: bool, output: Path | None) -> None:
    def histories(slot: str) -> Iterator[Json]:
        cursor = None
        while True:
            page = client.get(route("slots", slot, "histories"), Json, cursor=cursor, limit=_PAGE)
            yield from ({"slot": slot} | history for history in page["histories"])
            if (cursor := page["next"]) is None:
                return

    _write((history for slot in slots for history in histories(slot)), _HISTORY if as_csv else None, output)


def write_events(client: Client, slots: list[str], as_csv: bool, output: Path | None, cursor_file: Path | None) -> int:
    """Returns how many events were trimmed past a cursor. That a slot's oldest are gone is no failure."""
    cursors, missed = _read_cursors(cursor_file), 0

    def events(slot: str) -> Iterator[Json]:
        nonlocal missed
        while True:
            page = client.get(route("slots", slot, "events"), Json, cursor=cursors.get(slot), limit=_PAGE)
            if page["missed"]:
                print(f"gap: {page['missed']:,} events of slot {slot} were trimmed before this export", file=sys.stderr)
                missed += page["missed"] if slot in cursors else 0
            yield from page["events"]
            cursors[slot] = page["next"]
            if not page["more"]:
                return

    _write((event for slot in slots for event in events(slot)), _EVENT if as_csv else None, output)
    if cursor_file:  # Only now, so that a failed export is repeated and not skipped.
        with opened(cursor_file, "utf-8") as file:
            file.write(_CURSORS.dump_json(cursors).decode())
    return missed


def _read_cursors(path: Path | None) -> dict[str, str | int]:
    try:
        return _CURSORS.validate_json(path.read_bytes()) if path and path.exists() else {}
    except (OSError, ValueError) as error:
        raise InvalidError(f"{path} is not a file of cursors that `ennui export events` wrote") from error


def _write(rows: Iterable[Json], csv_columns: Sequence[str] | None, output: Path | None) -> None:
    with opened(output, CSV_ENCODING if csv_columns else "utf-8") as file:
        if csv_columns is None:
            file.writelines(orjson.dumps(row).decode() + "\n" for row in rows)
        else:
            write_csv(file, csv_columns, (map(row.get, csv_columns) for row in rows))


@contextmanager
def opened(path: Path | None, encoding: str) -> Iterator[TextIO]:
    """A file is replaced only once it is whole, so that a failed export spares the last good one."""
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stdout:
            yield stdout
        return
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else path.with_name(f"{path.name}.partial")
    try:
        with draft.open("w", encoding=encoding, newline="") as file:
            yield file
        if not is_device:
            draft.replace(path)
    except OSError as error:
        raise InvalidError(f"{path} cannot be written: {error.strerror}") from error
    finally:
        if not is_device and draft.is_file():
            draft.unlink()
