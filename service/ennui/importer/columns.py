"""Which columns hold an item's id, title, link, picture, tags and schedule."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.records import Entries, quoted


def _names(names: str) -> tuple[str, ...]:
    return tuple(names.split())


HANDLES = _names("handle urlhandle")
_URLS = _names("url link permalink producturl productlink articleurl pageurl canonicalurl canonicallink weburl href")
_THINGS = _names(
    "item product article post story content entry page asset news movie film book video show episode track song"
    " album podcast recipe listing job course game event offer"
)
# Best first. Within a rank no name is better than another, so two of them make the id unclear.
_ID_RANKS = (
    ("id",),
    HANDLES,
    ("itemid", "productid"),
    tuple(f"{thing}id" for thing in _THINGS),
    *((name,) for name in _names("guid uuid uid sku productsku variantsku slug postname isbn13 isbn asin gtin ean")),
    *((name,) for name in _URLS),
    _names("identifier key code productcode itemcode itemnumber articlenumber"),
)
_SOME_ID = re.compile(r"(?:[\W_][Ii][Dd]|[a-z]I[Dd])$")
_NOT_THE_ITEM = re.compile(r"user|author|customer|owner|parent|category|brand|vendor|seller|store|shop|site|order")

USUAL_NAMES = {
    "title": _names(
        "title headline posttitle producttitle productname itemtitle itemname articletitle movietitle booktitle name"
        " titel titre título titulo titolo"
    ),
    "url": (*_URLS, "externalurl"),
    "image": _names(
        "image imageurl imagelink imagesrc productimageurl productimage featuredimage featureimage featuredimageurl"
        " jetpackfeaturedmediaurl mainimage baseimage images thumbnail thumbnailurl bannerimage coverimage coverurl"
        " cover poster posterurl photo photourl picture pictureurl img imgurl variantimage variantimageurl"
    ),
    "tags": _names("tags tag posttags categories category genres genre keywords topics topic section producttype"),
    "starts_at": _names("startsat startat publishat showfrom visiblefrom validfrom availablefrom embargo embargountil"),
    "ends_at": _names(
        "endsat endat unpublishat showuntil visibleuntil validuntil validto availableuntil expiresat expires expiry"
        " expirydate expirationdate"
    ),
}
_KNOWN = {name for names in (*_ID_RANKS, *USUAL_NAMES.values()) for name in names}
_NOT_A_LETTER = re.compile(r"[\W_]+")


def plain(name: str) -> str:
    """`Image Src`, `image_src` and `imageSrc` are one name."""
    return _NOT_A_LETTER.sub("", name.casefold())


def is_usual_name(cell: str) -> bool:
    return len(cell) < 40 and plain(cell) in _KNOWN


def is_id_name(cell: str) -> bool:
    return any(plain(cell) in rank for rank in _ID_RANKS)


class Columns:
    """A source's columns, found by any spelling of their names."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(plain(name), []).append(name)

    def among(self, plain_names: Iterable[str]) -> list[str]:
        return [name for wanted in plain_names for name in self._spellings.get(wanted, ())]

    def named(self, name: str, option: str) -> str:
        found = [name] if name in self.names else self.among([plain(name)])
        if not found:
            raise InvalidError(f"{option} names {quoted(name)}, but the columns are {self.listed()}")
        return found[0]

    def listed(self) -> str:
        more = f" and {len(self.names) - 100} more" if len(self.names) > 100 else ""
        return (", ".join(map(quoted, self.names[:100])) or "none") + more


@dataclass
class Roles:
    """For each field, its columns. A row takes the first that it fills, and tags from them all."""

    id: list[str]
    title: list[str]
    url: list[str]
    image: list[str]
    tags: list[str]
    starts_at: list[str]
    ends_at: list[str]


def find_roles(entries: Entries, columns: Columns, options: ImportOptions) -> Roles:
    roles = {field: columns.among(names) for field, names in USUAL_NAMES.items()}
    chosen: dict[str, list[str]] = {}
    for choice in options.column:
        field, equals, name = choice.partition("=")
        if not equals or field not in roles:
            raise InvalidError(f"--column takes FIELD=COLUMN, not {quoted(choice)}; the fields are {', '.join(roles)}")
        chosen.setdefault(field, []).extend([columns.named(name, "--column")] if name else [])
    ids = [columns.named(options.id, "--id")] if options.id else _find_id(entries, columns)
    return Roles(id=ids, **(roles | chosen))


def _find_id(entries: Entries, columns: Columns) -> list[str]:
    filled = {name for record in entries.records for name in record.fields}
    others = [name for name in columns.names if _SOME_ID.search(name) and not _NOT_THE_ITEM.search(name.lower())]
    for rank in (*map(columns.among, _ID_RANKS), others):
        found = [name for name in rank if name in filled]
        if len(found) > 1 and len({plain(name) for name in found}) == 1:
            return sorted(found, key=lambda name: name.casefold() != plain(name))
        if len(found) > 1 or rank is others:
            found = [name for name in found[:20] if _tells_rows_apart(entries, name)] or found
        if len(found) == 1:
            return found
        if found:
            raise InvalidError(
                f"the id could be {' or '.join(map(quoted, found[:20]))}; choose with --id."
                f" The columns are {columns.listed()}"
            )
    raise InvalidError(f"no column looks like an id; name one with --id. The columns are {columns.listed()}")


def _tells_rows_apart(entries: Entries, name: str) -> bool:
    return len({str(record.fields.get(name)) for record in entries.records}) == len(entries.records)
