"""Contentful: a space's export, and the entries of its delivery, preview and management APIs."""

import re
from typing import Any

from ennui.contract.imports import ImportOptions
from ennui.importer.availability import mark
from ennui.importer.columns import USUAL_NAMES, Columns, is_id_name
from ennui.importer.documents import Document, record
from ennui.importer.paging import json_paging
from ennui.importer.records import BadRow, Entries, Fields, Record, choose, collect, listed, quoted
from ennui.importer.values import as_text

_ID, _TYPE, _EDITED = "sys.id", "sys.contentType", "sys.edited"
_TITLES = [*(name for name in USUAL_NAMES["title"] if name != "name"), "heading"]
_OF_AN_ITEM = ("slug", "sku", "price", "author", "category", "categories", "publishdate", "publisheddate")
_LOCALE = re.compile(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}")


def read(document: Document, options: ImportOptions) -> Entries | None:
    top = document.value
    name = next((name for name in ("entries", "items") if any(map(_is_entry, _objects(top, name)))), None)
    if name is None and not _is_entry(top):
        return None
    space = _Space(top, _objects(top, name) if name else [top], options.locale)
    entries = collect(space.read(line, entry) for line, entry in (document.members([name]) if name else [(1, top)]))
    entries.notes += space.notes
    # 0.1.0 could read only the delivery API, and knew its entries by their slugs.
    if space.locales or not any(map(is_id_name, entries.columns)):
        entries.layout.roles["id"] = [_ID]
    entries.paging = json_paging(top, [name] if name else [])
    if type(skip := top.get("skip")) is int and entries.records:
        entries.paging.has_previous = skip > 0
        if (reached := skip + len(_objects(top, name or ""))) < entries.paging.total:
            entries.paging.next = {"skip": reached}
    return entries


def adapt(entries: Entries, options: ImportOptions) -> None:
    """A space holds authors, menus and settings too. A slug alone does not tell, as a category may have one."""
    if _TYPE not in entries.columns:
        return
    types = dict.fromkeys(map(str, entries.values(_TYPE))) or {"": None}
    marks = Columns(entries.columns).among(_OF_AN_ITEM)
    likely = dict.fromkeys(str(each.fields.get(_TYPE)) for each in entries.records if each.fields.keys() & marks)
    chosen = choose("content types", types, likely, options.items, "--items")
    if len(types) > 1 and not options.items:
        entries.notes.append(f"Read {quoted(chosen)}, of the content types {listed(types)}. --items chooses another.")
    entries.records = [each for each in entries.records if str(each.fields.get(_TYPE, chosen)) == chosen]
    if edited := [each.fields.get(_ID) for each in entries.records if each.fields.pop(_EDITED, False)]:
        entries.notes.append(f"{listed(edited, 5)} had edits that were not yet published, and were read with them.")
    entries.columns = collect(entries.records).columns


class _Space:
    def __init__(self, top: Fields, entries: list[Fields], wanted: str | None) -> None:
        included = [each for kind in ("Entry", "Asset") for each in _objects(top.get("includes"), kind)]
        linked = (*entries, *included, *_objects(top, "assets"), *_objects(top, "tags"))
        self._linked = {(str(_at(each, "sys", "type")), str(_at(each, "sys", "id"))): each for each in linked}
        self._titles = {str(_at(each, "sys", "id")): each.get("displayField") for each in _objects(top, "contentTypes")}
        self.notes: list[str] = []
        self.locales: list[str] = []
        """In the order to try them; none if fields are not wrapped in locales."""
        values = [value for each in entries if _is_entry(each) for value in each["fields"].values()]
        wrapped = [value for value in values if isinstance(value, dict) and all(map(_is_locale, value))]
        if wrapped and 2 * len(wrapped) >= len(values) and not _at(entries[0], "sys", "locale"):
            self._choose_locale(
                dict.fromkeys(code for value in wrapped for code in value), _objects(top, "locales"), wanted
            )

    def _choose_locale(self, used: dict[str, None], declared: list[Fields], wanted: str | None) -> None:
        fallbacks = {str(each.get("code")): each.get("fallbackCode") for each in declared}
        defaults = [str(each.get("code")) for each in declared if each.get("default")]
        code: Any = choose("locales", used | fallbacks, defaults, wanted, "--locale")
        if len(used) > 1 and not wanted:
            self.notes.append(f"Read the default locale, {quoted(code)}, of {listed(used)}. --locale chooses another.")
        while isinstance(code, str) and code not in self.locales:
            self.locales.append(code)
            code = fallbacks.get(code)
        self.locales += defaults or used  # A field that is not localised is in the default one alone.

    def read(self, line: int, entry: Any) -> Record | BadRow:
        if not _is_entry(entry):
            return Record(line, {}, skipped="not a post") if isinstance(entry, dict) else record(line, entry)
        sys, written = entry["sys"], self._fields(entry)
        fields = {name: self._follow(value) for name, value in written.items()}
        picture = next(filter(None, map(self._picture, written.values())), None)
        if picture and not Columns(list(fields)).among(USUAL_NAMES["image"]):
            fields["image"] = picture
        if "title" not in fields and (title := self._title(entry)):
            fields["title"] = title
        if tags := _at(entry, "metadata", "tags"):
            fields["topics" if "tags" in fields else "tags"] = self._follow(tags)
        # The delivery API counts an entry as created when it is first published.
        published = sys.get("firstPublishedAt") if "version" in sys else sys.get("createdAt")
        # Publishing adds one to the version, and so does each edit.
        if type(version := sys.get("publishedVersion")) is int and sys.get("version") not in (
            None,
            version,
            version + 1,
        ):
            fields[_EDITED] = True
        row = record(line, {_ID: sys.get("id"), _TYPE: _type_of(entry), "firstPublishedAt": published} | fields)
        is_draft = ("version" in sys and "publishedVersion" not in sys) or sys.get("revision") == 0
        reason = "archived" if "archivedVersion" in sys else "draft" if is_draft else None
        return row._replace(skipped=reason) if isinstance(row, Record) else row

    def _fields(self, thing: Any) -> Fields:
        fields = _at(thing, "fields")
        if not isinstance(fields, dict):
            return {}
        return {name: self._localised(value) for name, value in fields.items()} if self.locales else fields

    def _localised(self, value: Any) -> Any:
        return next((value[code] for code in self.locales if _at(value, code) is not None), None)

    def _title(self, entry: Any) -> str:
        """The display field comes late, since it is often a label for editors, such as `internalName`."""
        fields = self._fields(entry)
        names = [*Columns(list(fields)).among(_TITLES), str(self._titles.get(str(_type_of(entry)))), "name"]
        return as_text(next(filter(None, map(fields.get, names)), None))

    def _target(self, link: Any) -> Any:
        return self._linked.get((str(_at(link, "sys", "linkType")), str(_at(link, "sys", "id")))) or link

    def _picture(self, value: Any) -> str | None:
        link = value[0] if isinstance(value, list) and value else value
        is_picture = str(_at(self._fields(self._target(link)), "file", "contentType")).startswith("image/")
        return as_text(self._follow(link)) if is_picture else None

    def _follow(self, value: Any) -> Any:
        """In place of a link: an asset's address, an entry's title, or a tag's name."""
        if isinstance(value, list):
            return [each for each in map(self._follow, value) if each is not None]
        if not _at(value, "sys"):
            return value
        target = self._target(value)
        if address := as_text(_at(self._fields(target), "file", "url")):
            return f"https:{address}" if address.startswith("//") else address
        if _at(value, "sys", "linkType") == "Tag":
            return target.get("name") or _at(value, "sys", "id")
        return self._title(target) or None


def _is_entry(value: Any) -> bool:
    return (
        isinstance(_at(value, "fields"), dict)
        and bool(_at(value, "sys", "id"))
        and mark(value["sys"].get("type", "Entry")) == "entry"
    )


def _is_locale(key: str) -> bool:
    return key not in ("sys", "lat", "lon", "url") and bool(_LOCALE.fullmatch(key))


def _type_of(entry: Any) -> Any:
    return _at(entry, "sys", "contentType", "sys", "id")


def _objects(holder: Any, name: str) -> list[Fields]:
    values = _at(holder, name)
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
