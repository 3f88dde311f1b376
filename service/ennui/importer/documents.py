"""JSON, JSON Lines and JSON Feed."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ennui import limits
from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError, TooLargeError
from ennui.importer.columns import is_id_name, is_usual_name, may_be_id_name
from ennui.importer.exported import is_exported
from ennui.importer.paging import json_paging
from ennui.importer.records import BadRow, Entries, Record, choose, collect, quoted

Path: TypeAlias = tuple[str | int, ...]

_USUAL_LISTS = ("items", "products", "posts", "articles", "entries", "stories", "results", "records", "data")
# What JSON:API, JSON Feed and HAL put beside their items.
_SIDE_LISTS = ("included", "links", "_links", "meta", "errors", "authors", "hubs")
_WRAPPERS = ("fields", "attributes", "data", "node")  # Airtable; JSON:API and Strapi; Reddit; GraphQL
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_PUNCTUATION = re.compile(r"[\s,:]*")
_TOO_DEEP = f"nested deeper than the limit of {limits.NESTING} levels"


class Document(NamedTuple):
    text: str
    value: Any

    def members(self, path: Sequence[str | int]) -> Iterator[tuple[int, Any]]:
        """Those of the list at `path`, each with its line. In an object of items, a key is its item's id."""
        at, line, counted = _after_punctuation(self.text, 0), 1, 0
        for step in path:
            at = [start for key, start, _ in _members(self.text, at) if key == step][-1]
        for key, start, value in _members(self.text, at):
            line, counted = line + self.text.count("\n", counted, start), start
            yield line, {"id": key, **value} if isinstance(key, str) else value


def parse(text: str, filename: str) -> Document | None:
    """None for JSON Lines."""
    if filename.endswith((".jsonl", ".ndjson")) and not text.lstrip().startswith("["):
        return None
    try:
        return Document(text, _DECODER.decode(text))
    except RecursionError:
        raise TooLargeError(f"the JSON is {_TOO_DEEP}") from None
    except ValueError as error:
        first, _, rest = text.strip().partition("\n")
        if first.startswith("{") and rest.lstrip().startswith("{") and not first.rstrip().endswith(("[", ":")):
            return None
        at = getattr(error, "pos", 0)
        near = quoted(text[max(0, at - 20) : at + 20])
        raise InvalidError(f"the file is not valid JSON: {error}, near {near}") from None


def read(document: Document, options: ImportOptions) -> Entries:
    lists = {".".join(map(str, path)): (path, members) for path, members in _lists(document.value, ())}
    if not lists:
        if not _is_one_item(document.value):
            raise InvalidError(f"the JSON holds no list of items: {quoted(document.text.strip())}")
        return collect([record(document.text.count("\n", 0, document.text.index("{")) + 1, document.value)])
    likely = [name for name, (_, members) in lists.items() if not members or any(map(_may_be_item, members[:100]))]
    name = choose("lists", lists, likely, options.items, "--items")
    entries = collect(record(line, value) for line, value in document.members(lists[name][0]))
    entries.paging = json_paging(document.value, lists[name][0])
    if len(lists) > 1 and not options.items:
        entries.notes.append(f"Read the list {quoted(name)}, as no other has ids or titles. --items chooses another.")
    return entries


def read_lines(text: str, _: ImportOptions) -> Entries:
    return collect(_line(number, line) for number, line in enumerate(io.StringIO(text, None), 1) if line.strip())


def record(line: int, value: Any) -> Record | BadRow:
    if not isinstance(value, dict):
        return BadRow(line, f"an item must be an object, not {type(value).__name__}")
    if is_exported(value):
        return Record(line, value)
    for wrapper in _WRAPPERS:
        if isinstance(value.get(wrapper), dict):
            value = value.pop(wrapper) | value
    trimmed = ((name, member.strip() if isinstance(member, str) else member) for name, member in value.items())
    fields = {name: member for name, member in trimmed if member is not None and member != ""}
    return Record(line, fields, tuple(name for name in value if name not in fields))


def _lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    """Every list of objects, and every object of items by their ids, that is not inside an item."""
    is_expected = not path or path[-1] in _USUAL_LISTS
    if isinstance(value, list) and (is_expected or (value and isinstance(value[0], dict))):
        yield path, value
    if not isinstance(value, dict) or len(path) == limits.NESTING or is_exported(value):
        return
    inner = [found for key in value if key not in _SIDE_LISTS for found in _lists(value[key], (*path, key))]
    if not any(found[len(path)] in _USUAL_LISTS for found, _ in inner):
        if _is_one_item(value) or value.get("error") or value.get("errors"):
            return
        is_by_id = is_expected and len(value) > 1 and all(isinstance(member, dict) for member in value.values())
        if is_by_id and (not inner or any(map(_may_be_item, value.values()))):
            inner = [(path, list(value.values()))]
    yield from inner


def _is_one_item(value: Any) -> bool:
    # An API's error may have an `id` too, and must not pass for a catalogue of one.
    if not isinstance(value, dict):
        return False
    names = [name for name in value if is_usual_name(name)]
    return is_exported(value) or (len(names) > 1 and any(map(is_id_name, names)))


def _may_be_item(member: Any) -> bool:
    parts = [member, *map(member.get, _WRAPPERS)] if isinstance(member, dict) else []
    return any(may_be_id_name(name) or is_usual_name(name) for part in parts if isinstance(part, dict) for name in part)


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


def _line(number: int, line: str) -> Record | BadRow:
    try:
        return record(number, _DECODER.decode(line.rstrip().removesuffix(",")))
    except RecursionError:
        return BadRow(number, _TOO_DEEP)
    except ValueError as error:
        return BadRow(number, f"not valid JSON: {getattr(error, 'msg', error)}")
