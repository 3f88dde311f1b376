"""What the columns that no field took may have been meant for, and the option that would take each."""

import re
from collections.abc import Collection, Iterator

from ennui.contract.imports import ImportOptions
from ennui.importer.availability import YES, mark
from ennui.importer.columns import Roles, looks_like_date, plain
from ennui.importer.exported import is_exported
from ennui.importer.records import Entries, first_filled, listed, quoted
from ennui.importer.values import PICTURE_FILE, are_addresses, is_address

_ROWS_LOOKED_AT = 200
_WORD = re.compile(r"[^\W\d_]{2}")
_NEVER_TITLES = re.compile(r"(is)?hidden|.*(id|sku|slug|handle|currency|location)|option\d.*")
# These are only offered, since a concert's start date is not the day to begin showing it.
_SCHEDULE = {
    "starts_at": re.compile(r"start|live|launch|embargo|schedul", re.IGNORECASE),
    "ends_at": re.compile(r"(?<![a-z])end|until|expir", re.IGNORECASE),
}


def doubt_about_title(entries: Entries, roles: Roles, marks: Collection[str], options: ImportOptions) -> str | None:
    is_settled = not entries.layout.needs_title or any(choice.startswith("title=") for choice in options.column)
    if roles.title or is_settled or options.update_only or is_exported(entries.records[0].fields):
        return None
    others = {name: values for name, values in _untaken(entries, roles) if name not in marks}
    texts = [name for name in others if not _NEVER_TITLES.fullmatch(plain(name)) and any(map(_is_text, others[name]))]
    if not texts:
        return None
    return (
        f"no column is known to be the title; it could be {listed(texts, 20)}. Give --column title={quoted(texts[0])}"
        f" or the like, or --column title= for none. No field was taken from {listed(others, 40)}"
    )


def advice(entries: Entries, roles: Roles, options: ImportOptions) -> list[str]:
    if is_exported(entries.records[0].fields):
        return []
    # Exports have columns for the odd link to another site, such as WooCommerce's `External URL`.
    top = [record.fields for record in entries.records if not record.skipped][:_ROWS_LOOKED_AT]
    linked = sum(first_filled(fields, roles.url) is not None for fields in top)
    notes, has_link = [], bool(options.url or (roles.url and 2 * linked >= len(top)))
    for name, values in _untaken(entries, roles):
        if (field := _likely_field(name, values)) and not getattr(roles, field) and not (field == "url" and has_link):
            notes.append(f"{quoted(name)} is kept as data. To take {field} from it: --column {field}={quoted(name)}")
    if not has_link:
        example = f"https://example.com/{{{'slug' if 'slug' in entries.columns else roles.id[-1]}}}"
        lack = "Most rows have no link" if roles.url else "No column is known to hold a link"
        notes.append(f"{lack}. --url {quoted(example)} would make one.")
    return notes


def _likely_field(name: str, values: list[str]) -> str | None:
    if are_addresses(values):
        return "image" if PICTURE_FILE.search(values[0]) else "url"
    if field := next((field for field, names in _SCHEDULE.items() if names.search(name)), None):
        return field if any(map(looks_like_date, values)) and "sale" not in name.lower() else None
    return None


def _untaken(entries: Entries, roles: Roles) -> Iterator[tuple[str, list[str]]]:
    taken, top = set(entries.layout.meanings).union(*vars(roles).values()), entries.records[:_ROWS_LOOKED_AT]
    for name in entries.columns:
        if name not in taken:
            yield name, [value for record in top if isinstance(value := record.fields.get(name), str)]


def _is_text(value: str) -> bool:
    is_date = len(value) < 36 and value[:1].isdigit() and looks_like_date(value)
    return bool(_WORD.search(value)) and not (is_address(value) or is_date or mark(value) in (*YES, "false", "no"))
