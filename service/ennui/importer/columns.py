"""Which columns hold each of an item's fields."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from ennui.contract.imports import ImportOptions
from ennui.errors import InvalidError
from ennui.importer.records import Entries, listed, quoted


def _names(names: str) -> tuple[str, ...]:
    return tuple(names.split())


HANDLES = _names("handle urlhandle")
_URLS = _names("url link permalink producturl productlink articleurl pageurl canonicalurl canonicallink weburl href")
_THINGS = _names(
    "item product article post story content entry page asset news movie film book video show episode track song"
    " album podcast recipe listing job course game event offer"
)
# Best first. Within a rank no name is better than another, so two of them make the id unclear.
# Stored items are known by what this finds, so a new name may only go last.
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

UTC_DATES = _names("postdategmt dategmt datecreatedgmt")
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
    "starts_at": _names(
        "startsat startat publishat showfrom visiblefrom validfrom availablefrom embargo embargountil golive golivedate"
    ),
    "ends_at": _names(
        "endsat endat unpublishat showuntil visibleuntil validuntil validto availableuntil expiresat expires expiry"
        " expirydate expirationdate"
    ),
}
# These say nothing of whether a row is a header, or an object an item.
_HINT_NAMES = {
    "published_at": (
        *UTC_DATES,
        *_names(
            "publishedat publishdate publisheddate datepublished publicationdate pubdate publishedon publishedtime"
            " published postdate firstpublishedat releasedate date datecreated createdat"
        ),
    ),
    "price": _names(
        "saleprice specialprice price variantprice productprice sellingprice currentprice unitprice regularprice"
        " preis verkaufspreis prix precio prezzo preço prijs pris cena hinta цена 価格"
    ),
    "impressions": _names("impressions pastimpressions itemsviewedinlist"),
    "clicks": _names("clicks pastclicks itemsclickedinlist"),
}
_MARKS = ("status", "stock")  # which `Availability` reads
_KNOWN = {name for names in (*_ID_RANKS, *USUAL_NAMES.values()) for name in names}
_NOT_A_LETTER = re.compile(r"[\W_]+")
_CURRENCY = re.compile(r"\s*\(\S{1,4}\)$|[ _](?i:usd|eur|gbp|chf|cad|aud|jpy|inr|brl|sek|nok|dkk|pln)$")
_A_DATE = re.compile(r"\d{4}|\d[/.-]\d+[/.-]\d")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Image Src`, `image_src` and `imageSrc` are one name."""
    return _NOT_A_LETTER.sub("", normalize("NFC", name).casefold())


def is_usual_name(cell: str) -> bool:
    return len(cell) < 40 and plain(cell) in _KNOWN


def is_id_name(cell: str) -> bool:
    return any(plain(cell) in rank for rank in _ID_RANKS)


def may_be_id_name(cell: str) -> bool:
    return is_id_name(cell) or bool(_SOME_ID.search(cell))


def looks_like_date(value: object) -> bool:
    return bool(_A_DATE.search(str(value)))


class Columns:
    """A source's columns, found by any spelling of their names, or of the names that they stand for."""

    def __init__(self, names: list[str], meanings: Mapping[str, str] | None = None) -> None:
        self.names = names
        self._spellings: dict[str, list[str]] = {}
        for name in names:
            self._spellings.setdefault(plain(meanings.get(name, name) if meanings else name), []).append(name)

    def among(self, plain_names: Iterable[str]) -> list[str]:
        return [name for wanted in plain_names for name in self._spellings.get(wanted, ())]

    def named(self, name: str, option: str) -> str:
        found = [name] if name in self.names else [each for each in self.names if plain(each) == plain(name)]
        if not found:
            raise InvalidError(f"{option} names {quoted(name)}, but the columns are {listed(self.names)}")
        return found[0]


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
    published_at: list[str]
    price: list[str]
    impressions: list[str]
    clicks: list[str]


def chosen_columns(columns: Columns, options: ImportOptions) -> dict[str, list[str]]:
    """By field, what `--column` names."""
    chosen, fields = dict[str, list[str]](), (*USUAL_NAMES, *_HINT_NAMES, *_MARKS)
    for choice in options.column:
        field, equals, name = choice.partition("=")
        if not equals or field not in fields:
            raise InvalidError(f"--column takes FIELD=COLUMN, not {quoted(choice)}; the fields are {', '.join(fields)}")
        chosen.setdefault(field, []).extend([columns.named(name, "--column")] if name else [])
    return chosen


def find_roles(entries: Entries, columns: Columns, options: ImportOptions) -> Roles:
    roles = {field: columns.among(names) for field, names in (USUAL_NAMES | _HINT_NAMES).items()}
    for name in columns.among(["published", "publishedon"]):
        if not any(map(looks_like_date, entries.values(name))):  # it says whether, not when
            roles["published_at"].remove(name)
    roles["price"] = roles["price"] or _priced_in_one_currency(columns)
    roles |= entries.layout.roles
    roles |= {field: names for field, names in chosen_columns(columns, options).items() if field not in _MARKS}
    if not (roles["impressions"] and roles["clicks"]):
        roles["impressions"] = roles["clicks"] = []
    roles["id"] = [columns.named(options.id, "--id")] if options.id else roles.get("id") or find_id(entries, columns)
    return Roles(**roles)


def _priced_in_one_currency(columns: Columns) -> list[str]:
    """Such as `Price (EUR)`."""
    found = [name for name in columns.names if plain(_CURRENCY.sub("", name[:80])) in _HINT_NAMES["price"]]
    return found if len(found) == 1 else []


def find_id(entries: Entries, columns: Columns) -> list[str]:
    filled = {name for record in entries.records for name in record.fields}
    others = [name for name in columns.names if _SOME_ID.search(name) and not _NOT_THE_ITEM.search(name.lower())]
    ranks = (*map(columns.among, _ID_RANKS), others)
    for rank in ranks:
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
                f" The columns are {listed(columns.names)}"
            )
    empty = next((name for rank in ranks for name in rank), None)
    fault = (
        f"{quoted(empty)} is empty in every row; fill it, or name another"
        if empty
        else "no column looks like an id; name one"
    )
    raise InvalidError(f"{fault} with --id. The columns are {listed(columns.names)}")


def _tells_rows_apart(entries: Entries, name: str) -> bool:
    return len({str(record.fields.get(name)) for record in entries.records}) == len(entries.records)
