"""One record of a source, made into a row: an item, and what it clears of a stored one."""

from itertools import chain
from typing import Any

from ennui.contract.imports import ImportOptions, Row
from ennui.contract.items import HINTS
from ennui.importer.availability import OUT_OF_STOCK, YES, Availability, mark
from ennui.importer.columns import UTC_DATES, Columns, Roles, plain
from ennui.importer.dates import DateReader
from ennui.importer.exported import OPTIONAL_FIELDS, is_exported, is_whole_export
from ennui.importer.hints import HintReader
from ennui.importer.records import Entries, Fields, Record, first_filled
from ennui.importer.values import UrlTemplate, as_text, composed, first_image, read_id, read_title, split_tags

_RELEASE_DATES = ("postdategmt", "dategmt", "publishedat", "publishdate", "datepublished", "postdate", "date")


class RowBuilder:
    """Raises ValueError, with the cause, for a record that makes no item."""

    def __init__(
        self, entries: Entries, columns: Columns, roles: Roles, availability: Availability, options: ImportOptions
    ) -> None:
        self._roles, self._options, self._availability = roles, options, availability
        self._template = UrlTemplate(options.url, columns, roles.id[-1]) if options.url else None
        self._published = columns.among(_RELEASE_DATES)
        self._hidden = columns.among(["hidden", "ishidden"])
        dated = (*roles.starts_at, *roles.ends_at, *roles.published_at, *self._published)
        in_utc = dated if entries.layout.in_utc else columns.among(UTC_DATES)
        self.dates = DateReader(options, lambda: chain.from_iterable(map(entries.values, dated)), in_utc)
        self.hints = HintReader(entries, columns, roles, self.dates, options)
        # A single category stays in `data` as well, for a page that wants to print it.
        lists = [name for name in roles.tags if plain(name).endswith("s")]
        self._used_up = [*lists, *roles.starts_at, *roles.ends_at, *self._hidden]
        self._used_up += (*roles.impressions, *roles.clicks) if entries.layout.by_link else ()
        self._shown = [
            ("title", roles.title, read_title),
            ("url", roles.url, as_text),
            ("image", roles.image, first_image),
        ]
        self._tags_seen: dict[str, list[str]] = {}
        # By column: what it clears in a stored item, for the row to fill again. Others clear their own place in `data`.
        self._clears = {
            name: f"data.{field}"
            for field, names, _ in self._shown
            for name in names
            if not plain(name).startswith("variant")
        }
        self._clears |= {name: field for field in ("tags", "starts_at", "ends_at") for name in getattr(roles, field)}

    def id_of(self, fields: Fields) -> str:
        name = first_filled(fields, self._roles.id)
        if name is None or fields[name] == "":
            raise ValueError(f"{self._roles.id[-1]} is empty")
        value = fields[name]
        as_written = isinstance(value, str) and is_exported(fields)
        return self._options.id_prefix + str(value if as_written else read_id(value, name))

    def build_skipped(self, item_id: str, fields: Fields, reason: str) -> Row:
        """Its title and link tell whether a stored item with its id is the same one."""
        data = {
            field: read(fields[name]) for field, names, read in self._shown[:2] if (name := first_filled(fields, names))
        }
        by_count = reason == OUT_OF_STOCK and self._availability.only_counts(fields)
        return Row(id=item_id, data=data, skipped=reason, by_count=by_count or None)

    def build(self, item_id: str, record: Record) -> Row:
        fields = record.fields
        item = self._as_exported(record) if is_exported(fields) else self._as_meant(record)
        item["id"] = item_id
        if self._template:
            item["data"]["url"] = self._template.fill(item["data"] | fields)
        if self._options.tag and isinstance(item["tags"], list):
            item["tags"] = item["tags"] + [tag for tag in self._options.tag if tag not in item["tags"]]
        item["hidden"] = (self._hidden and any(mark(fields.get(name)) in YES for name in self._hidden)) or None
        return Row.model_validate(item)

    def _as_exported(self, record: Record) -> Fields:
        fields = record.fields
        clears: list[str] = [name for name in ("tags", "starts_at", "ends_at") if name in fields]
        clears += [name for name in HINTS if fields.get(name, "") is None]
        clears += ["data", *OPTIONAL_FIELDS] * is_whole_export(fields)
        hints = dict.fromkeys(HINTS) | self.hints.read(record)[0]
        return {"tags": [], **fields, **self._schedule(fields), **hints, "clears": clears}

    def _as_meant(self, record: Record) -> Fields:
        fields = record.fields
        roles, data, rest = self._roles, {}, fields.copy()
        rest.pop(first_filled(fields, roles.id) or "", None)
        for field, names, read in self._shown:
            for name in names:
                if name in fields and (value := read(fields[name])):
                    data[field] = value
                    if field != "image" or value == fields[name]:  # A list of pictures is kept whole as well.
                        rest.pop(name, None)
                    break
        for name in self._used_up:
            rest.pop(name, None)
        tags = [tag for name in roles.tags if name in fields for tag in self._split(fields[name])]
        for name in sorted(rest):  # So that moving a column changes no item.
            value = rest[name]
            data.setdefault(name, composed(value) if isinstance(value, str) else value)
        affirms = self._availability.affirms(fields)
        if affirms and first_filled(fields, self._published):
            affirms.append("dated")
        schedule, (hints, emptied) = self._schedule(fields), self.hints.read(record)
        said = {"clears": self._cleared(record, data) + emptied, "affirms": affirms}
        return {"data": data, "tags": list(dict.fromkeys(tags)), **schedule, **hints, **said}

    def _cleared(self, record: Record, data: Fields) -> list[str]:
        """The fields of the record's columns, less those in `data`, which need no clearing first."""
        empty = [name for name in record.named if name not in record.fields]
        clears = {self._clears[name] for name in (*record.fields, *empty) if name in self._clears}
        pictures = record.fields.keys() & self._roles.image  # a list of them was kept whole
        clears.update(f"data.{name}" for name in (*empty, *pictures))
        clears.difference_update(f"data.{name}" for name in data)
        return list(clears)

    def _split(self, value: Any) -> list[str]:
        if not isinstance(value, str):
            return split_tags(value)
        if value not in self._tags_seen:
            self._tags_seen[value] = split_tags(value)
        return self._tags_seen[value]

    def _schedule(self, fields: Fields) -> Fields:
        starts, ends = first_filled(fields, self._roles.starts_at), first_filled(fields, self._roles.ends_at)
        if starts is None and self._availability.is_scheduled(fields):
            starts = first_filled(fields, self._published)
            if starts is None:
                raise ValueError("it is scheduled, but has no date; name its column with --column starts_at=COLUMN")
        schedule = {}
        for field, name in (("starts_at", starts), ("ends_at", ends)):
            if name is not None:
                schedule[field] = self.dates.read(fields[name], name)
        return schedule
