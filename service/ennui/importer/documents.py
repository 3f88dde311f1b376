"""JSON, JSON Lines and JSON Feed."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from ennui import limits
from ennui.errors import InvalidError, TooLargeError
from ennui.importer.columns import is_id_name, is_usual_name
from ennui.importer.exported import is_exported
from ennui.importer.paging import json_paging
from ennui.importer.records import BadRow, Entries, Record, collect, quoted
from ennui.importer.values import without_markup

_WRAPPERS = ("items", "products", "posts", "articles", "entries", "stories", "results", "records", "data")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_PUNCTUATION = re.compile(r"[\s,:]*")
_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"


def read_json(text: str, filename: str) -> Entries:
    if filename.endswith((".jsonl", ".ndjson")) and not text.lstrip().startswith("["):
        return collect(_lines(text))
    try:
        document = _DECODER.decode(text)
    except RecursionError:
        raise TooLargeError(f"the JSON is {_TOO_DEEP}") from None
    except ValueError as error:
        first, _, rest = text.strip().partition("\n")
        if first.startswith("{") and rest.lstrip().startswith("{") and not first.rstrip().endswith(("[", ":")):
            return collect(_lines(text))
        at = getattr(error, "pos", 0)
        near = quoted(text[max(0, at - 20) : at + 20])
        raise InvalidError(f"the file is not valid JSON: {error}, near {near}") from None
    at = len(text) - len(text.lstrip())
    path = _path_to_items(document, limits.NESTING)
    if path is None:
        if not _is_one_item(document):
            raise InvalidError(f"the JSON holds no list of items: {quoted(text.strip())}")
        return collect([_record(text.count("\n", 0, at) + 1, document)])
    paging = json_paging(document, path)
    del document
    for step in path:
        at = [start for key, start, _ in _members(text, at) if key == step][-1]
    entries = collect(_entries(text, at))
    entries.paging = paging
    return entries


def _is_one_item(value: Any) -> bool:
    # An API's error may have an `id` too, and must not pass for a catalogue of one.
    if not isinstance(value, dict):
        return False
    names = [name for name in value if is_usual_name(name)]
    return is_exported(value) or (len(names) > 1 and any(map(is_id_name, names)))


def _path_to_items(value: Any, levels: int) -> list[str | int] | None:
    """The keys that lead to the list of items, or to an object of items by their ids."""
    if isinstance(value, list):
        return []
    if not isinstance(value, dict) or not levels or is_exported(value):
        return None
    if "db" in value and isinstance(value["db"], list) and value["db"]:  # Ghost
        inner = _path_to_items(value["db"][0], levels - 1)
        return None if inner is None else ["db", 0, *inner]
    for key in _WRAPPERS:
        if (inner := _path_to_items(value.get(key), levels - 1)) is not None:
            return [key, *inner]
    if _is_one_item(value) or "error" in value or "errors" in value:
        return None
    lists = [key for key, member in value.items() if isinstance(member, list) and member and type(member[0]) is dict]
    if len(lists) > 1:
        raise InvalidError(f"the JSON holds several lists ({', '.join(map(quoted, lists[:20]))}); import one alone")
    if lists:
        return [lists[0]]
    return [] if len(value) > 1 and all(isinstance(member, dict) for member in value.values()) else None


def _members(text: str, at: int) -> Iterator[tuple[str | int, int, Any]]:
    """The key, position and value of each member of the valid array or object that starts at `at`."""
    is_object, index = text[at] == "{", 0
    at = _after_punctuation(text, at + 1)
    while text[at] not in "]}":
        key: str | int = index
        if is_object:
            key, at = _DECODER.raw_decode(text, at)
            at = _after_punctuation(text, at)
        value, end = _DECODER.raw_decode(text, at)
        yield key, at, value
        at, index = _after_punctuation(text, end), index + 1


def _after_punctuation(text: str, at: int) -> int:
    found = _PUNCTUATION.match(text, at)
    return found.end() if found else at


def _entries(text: str, start: int) -> Iterator[Record | BadRow]:
    line, counted = 1, 0
    for key, at, value in _members(text, start):
        line, counted = line + text.count("\n", counted, at), at
        yield _record(line, {"id": key, **value} if isinstance(key, str) else value)


def _lines(text: str) -> Iterator[Record | BadRow]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield _record(number, _DECODER.decode(line.rstrip().removesuffix(",")))
            except RecursionError:
                yield BadRow(number, _TOO_DEEP)
            except ValueError as error:
                yield BadRow(number, f"not valid JSON: {getattr(error, 'msg', error)}")


def _record(line: int, value: Any) -> Record | BadRow:
    if not isinstance(value, dict):
        return BadRow(line, f"an item must be an object, not {type(value).__name__}")
    if is_exported(value):
        return Record(line, value)
    for wrapper in ("fields", "attributes", "data"):  # Airtable and Contentful; JSON:API and Strapi
        if isinstance(value.get(wrapper), dict):
            value = value.pop(wrapper) | value
    fields = {}
    for name, member in value.items():
        if isinstance(member, str):
            member = member.strip()
        elif isinstance(member, dict) and isinstance(member.get("rendered"), str):  # WordPress
            if member.get("protected"):
                fields["private"] = True
            member = without_markup(member["rendered"]) if name == "title" else member["rendered"]
        if member is not None and member != "":
            fields[name] = member
    return Record(line, fields, tuple(name for name in value if name not in fields))
