"""Items as the admin routes take and give them."""

import re
from typing import Annotated, Any, Literal, Self, TypeAlias, cast
from zlib import crc32

import orjson
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ennui import limits
from ennui.contract.names import Name

ItemId = Annotated[str, StringConstraints(min_length=1, max_length=limits.ID_LENGTH)]
Tag = Annotated[str, StringConstraints(min_length=1, max_length=limits.TAG_LENGTH)]
Count = Annotated[int, Field(ge=0, le=limits.PAST_COUNT)]

# As stored: when it was published, in Unix microseconds; its past impressions and clicks; its price; and if it has
# versions, the number and name of each.
Hints: TypeAlias = tuple[int | None, tuple[int, int] | None, float | None, *tuple[tuple[int, str | None], ...]]
# An item without its data, as stored: id, tags, start and end in Unix microseconds, link, withheld, hidden, source,
# and then what `extras_of` reads.
Listing: TypeAlias = tuple[
    str, list[str], int | None, int | None, str, str | None, bool, str | None, *tuple[Hints | int, ...]
]

NO_HINTS: Hints = (None, None, None)
PRIVATE_TAG_PREFIX = "only:"
SHOWN_FIELDS = ("title", "url", "image")  # of `data`
HINTS = ("published_at", "past", "price")

_WEB_ADDRESS = re.compile(r"(?i)https?://|/")


def unless_null(description: str, **bounds: Any) -> Any:
    """Left out of answers while unset, since 0.1.0's client refuses fields that it does not know."""
    return Field(default=None, exclude_if=lambda value: value is None, description=description, **bounds)


class Past(BaseModel):
    model_config = ConfigDict(extra="forbid")

    impressions: Count
    clicks: Count

    @model_validator(mode="after")
    def _is_a_rate(self) -> Self:
        if self.clicks > self.impressions:
            raise ValueError(f"more clicks ({self.clicks:,}) than impressions ({self.impressions:,})")
        return self


class Version(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    data: dict[str, Any] = Field(description="Another headline or picture, laid over the item's `data`.")


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: ItemId
    data: dict[str, Any] = Field(default_factory=dict, description="Private, but for the fields that a slot lists.")
    tags: list[Tag] = Field(default_factory=list, max_length=limits.ITEM_TAGS)
    starts_at: AwareDatetime | None = None
    ends_at: AwareDatetime | None = None
    hidden: bool | None = Field(default=None, description="Left out, it keeps its stored value.")
    source: ItemId | None = Field(default=None, description="The file or feed it came from. Left out, it is kept.")
    withheld: Tag | None = unless_null("Why its source does not offer it now, such as `draft`. It is not shown.")
    published_at: AwareDatetime | None = unless_null("When it came out. It hides nothing.")
    past: Past | None = unless_null("Counted somewhere else, and never part of a slot's totals.")
    price: float | None = unless_null("What one purchase brings.", ge=0, le=limits.REWARD_MAGNITUDE)
    versions: list[Version] | None = unless_null("They compete with the original.", max_length=limits.VERSIONS)

    @model_validator(mode="after")
    def _fits_limits(self) -> Self:
        for moment in (self.starts_at, self.ends_at, self.published_at):
            if moment and not 1 < moment.year < 9999 and moment.utcoffset():
                raise ValueError("a time in the year 1 or 9999 must be given in UTC")
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValueError("ends_at must be after starts_at")
        parts = [self.data]
        if self.versions:
            if len({version.name for version in self.versions}) < len(self.versions):
                raise ValueError("versions: each needs a name of its own")
            parts += [version.data for version in self.versions]
        try:
            stored = b"".join(map(orjson.dumps, parts))
        except orjson.JSONEncodeError as error:
            raise ValueError(f"data cannot be stored: {error}") from error
        if len(stored) > limits.ITEM_BYTES:
            raise ValueError(f"data is over the limit of {limits.ITEM_BYTES:,} bytes an item")
        if stored.count(b"{") + stored.count(b"[") > limits.NESTING and _deeper_than(parts, limits.NESTING + 1):
            raise ValueError(f"data is nested deeper than the limit of {limits.NESTING} levels")
        return self


def link_of(data: dict[str, Any]) -> str:
    """Where `/click` leads; empty if the item's `url` is no web address."""
    url = data.get("url")
    link = url.strip() if isinstance(url, str) else ""
    return link if _WEB_ADDRESS.match(link) and len(link) <= limits.LINK_LENGTH else ""


def looks_of(data: dict[str, Any]) -> int:
    """A digest of the title and picture, never 0. A picture's query may be a signature, new in each export."""
    image = data.get("image")
    shown = data.get("title"), image.partition("?")[0] if isinstance(image, str) else image
    return crc32(orjson.dumps(shown, option=orjson.OPT_SORT_KEYS)) % 0xFFFF + 1


def numbered_versions(item: Item) -> list[tuple[int, str | None]]:
    """The original and each version, under a byte that follows what is tested. So one that is edited starts afresh."""
    if not item.versions:
        return []
    numbers: dict[int, str | None] = {}
    tested = "title" if any("title" in each.data for each in item.versions) else "image"
    shown: list[tuple[str | None, object]] = [(None, item.data.get(tested))]
    for name, own in shown + [(each.name, each.data) for each in item.versions]:
        number = crc32(orjson.dumps(own, option=orjson.OPT_SORT_KEYS)) % 255 + 1
        while number in numbers:
            number = number % 255 + 1
        numbers[number] = name
    return list(numbers.items())


def extras_of(listing: Listing) -> tuple[Hints, int, int]:
    """Its hints, its looks, and when it was added, in Unix milliseconds. Older listings lack the last two."""
    extras = listing[8:]
    hints = extras[0] if len(extras) % 2 else NO_HINTS
    return cast("tuple[Hints, int, int]", (hints, extras[-2], extras[-1]) if len(extras) > 1 else (hints, 0, 0))


def _deeper_than(value: dict[str, Any] | list[Any], levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(child, levels - 1) for child in children if isinstance(child, dict | list))


class ItemsWritten(BaseModel):
    added: int = 0
    changed: int = 0
    unchanged: int = 0

    def count(self, more: "ItemsWritten") -> None:
        self.added += more.added
        self.changed += more.changed
        self.unchanged += more.unchanged


class ItemsRemoved(BaseModel):
    removed: int


class Performance(BaseModel):
    views: int
    reward: float


class ItemPage(BaseModel):
    items: list[Item]
    total: int = Field(description="Items in the whole catalogue.")
    next: str | None = Field(description="The next page's `cursor`; null on the last page.")
    matching: int | None = unless_null("Items that pass the filters, if `count` was asked for.")
    performance: dict[str, Performance] | None = unless_null("Of these items, by id, if a `slot` was named.")


class ItemQuery(BaseModel):
    cursor: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=100, ge=1, le=1000)
    q: str = Field(
        default="", max_length=limits.ID_LENGTH, description="Words of an id or a title, in any order, case or accents."
    )
    source: str | None = None
    tag: str | None = None
    state: Literal["live", "taken-down", "withheld", "scheduled", "ended", "testing"] | None = None
    published_from: AwareDatetime | None = None
    published_to: AwareDatetime | None = None
    slot: str | None = Field(default=None, description="Whose views and rewards to give, and to sort and filter by.")
    least_views: int = Field(default=0, ge=0)
    sort: Literal["added", "newest", "oldest", "views", "reward", "rate", "lowest-rate"] = "added"
    count: bool = Field(default=False, description="Count the matches too. With `q` or `source`, that reads them all.")
