"""What a site says of an item: as the catalogue holds it, and as one slot's evidence does."""

import math
import zlib
from typing import Annotated, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import Float32, Record, Table, as_int, inner, table
from ennui.evidence.events import DESCRIBE, Event

LISTED_TAGS: Final = 8  # an item's first so many are read,
TAGS: Final = 6  # and so many kept of those that set it apart in the slot
PAST, ELSEWHERE, AGE = range(3)  # the hints
HINT_STEP: Final = 1 / 16
HINT_CLICKS: Final = 2.0  # a hint is half believed once so many clicks were to be expected
PRICE_STEP: Final = 1 / 64
COMMON_SHARE: Final = 0.9  # a tag on more of a slot's items sets none apart
SAMPLE: Final = 512

Tags: TypeAlias = NDArray[np.uint16]  # by `tag_number`; zeros pad the end


class Traits(Record):
    """The catalogue's row for an item. 0 is unknown."""

    published_at: float
    tags: Annotated[Tags, ("<u2", LISTED_TAGS)]
    past_impressions: Float32
    past_clicks: Float32
    rewards_elsewhere: Float32  # in the one body of evidence that knows it best,
    expected_elsewhere: Float32  # what a typical item would have had there,
    source: Annotated[int, "<u4"]  # and a number for that evidence
    looks: Annotated[int, "<u2"]  # a digest of its title and picture
    price: Annotated[int, "<i2"]  # see `price_number`


class Norms(Record):
    """What is usual among a slot's items."""

    common_tags: Annotated[Tags, ("<u2", LISTED_TAGS)]
    has_tags: int  # other than those
    past_rate: float
    newest: float  # two times of publication
    median: float


class Description(Record):
    tags: Annotated[Tags, ("<u2", TAGS)]
    looks: Annotated[int, "<u2"]
    # In HINT_STEPs: the logarithms of its rates over the usual, and of its age when it was first shown.
    hints: Annotated[NDArray[np.int8], ("i1", 3)]
    known: Annotated[NDArray[np.uint8], ("u1", 3)]  # how well each is measured, out of 255
    price: Annotated[int, "<i2"]


NO_TRAITS: Final = table(Traits, 0)


def tag_number(tag: str) -> int:
    """Two tags in 65,535 share one, and are then learned as one."""
    return zlib.crc32(tag.encode()) % 0xFFFF + 1


def price_number(price: float | None) -> int:
    """Its logarithm, in PRICE_STEPs. 0 is kept for no price, and for a price of 0."""
    return round(math.log(max(price, 1e-9)) / PRICE_STEP) or 1 if price else 0


def norms_of(traits: Table[Traits], items: NDArray[np.int32]) -> Table[Norms]:
    """From a sample, and from the latest arrivals."""
    norms = table(Norms, 1)
    if not len(traits) or not len(items):
        return norms
    rows = traits[items[:: 1 + len(items) // SAMPLE]]
    tags, counts = np.unique(rows["tags"][rows["tags"] > 0], return_counts=True)
    common = tags[counts > COMMON_SHARE * len(rows)][:LISTED_TAGS]
    norms["common_tags"][0, : len(common)], norms["has_tags"] = common, len(tags) > len(common)
    impressions, clicks = rows["past_impressions"].astype(float), rows["past_clicks"].astype(float)
    if clicks.any():  # an item with huge counts must not set the rate alone
        weights = 1 / (impressions + np.median(impressions[impressions > 0]))
        norms["past_rate"] = clicks @ weights / (impressions @ weights)
    if len(dates := rows["published_at"][rows["published_at"] > 0]):
        norms["newest"] = max(dates.max(), traits["published_at"][items[-SAMPLE:]].max())
        norms["median"] = np.median(dates)
    return norms


@inner
def holds(tags: Tags, tag: int) -> bool:
    found = False
    for place in range(len(tags)):
        found |= tags[place] == tag
    return found


@inner
def count_tags(tags: Tags) -> int:
    count = 0
    for place in range(len(tags)):
        count += tags[place] != 0
    return count


@inner
def copy_tags(traits: Traits, norms: Norms, tags: Tags) -> None:
    """Those that set the item apart."""
    count = 0
    for place in range(TAGS):
        tags[place] = 0
    for tag in traits.tags:
        if tag == 0 or count == TAGS:
            break
        if not holds(norms.common_tags, tag):
            tags[count], count = tag, count + 1


@inner
def _set_hint(description: Description, hint: int, ratio: float, known: float) -> None:
    description.hints[hint] = min(max(round(math.log(ratio) / HINT_STEP), -127), 127) if known else 0
    description.known[hint] = round(255 * known)


@inner
def _set_rate(description: Description, hint: int, clicks: float, expected: float) -> None:
    _set_hint(description, hint, (clicks + HINT_CLICKS) / (expected + HINT_CLICKS), expected / (expected + HINT_CLICKS))


@inner
def describe(traits: Traits, norms: Norms, source: int, now: float, description: Description) -> None:
    """For the evidence numbered `source`. Ages are on the scale of the slot's own, and that of its newest item is 0."""
    copy_tags(traits, norms, description.tags)
    description.looks, description.price = traits.looks, traits.price
    _set_rate(description, PAST, float(traits.past_clicks), traits.past_impressions * norms.past_rate)
    expected = traits.expected_elsewhere * (traits.source != source)
    _set_rate(description, ELSEWHERE, float(traits.rewards_elsewhere), float(expected))
    scale = max(now - norms.median, 0.0) / 4 + 1
    published_at = traits.published_at or norms.median
    ratio = (scale + max(now - published_at, 0.0)) / (scale + max(now - norms.newest, 0.0))
    _set_hint(description, AGE, ratio, 1.0 * (ratio > 1 + HINT_STEP))


@inner
def pack_description(description: Description, event: Event) -> None:
    first = last = hints = 0
    for place in range(4):
        first |= as_int(description.tags[place]) << 16 * place
    for place in range(2):
        last |= as_int(description.tags[4 + place]) << 16 * place
    for hint in range(3):
        hints |= (description.hints[hint] & 0xFF | as_int(description.known[hint]) << 8) << 16 * hint
    event.kind, event.step, event.viewer, event.signals, event.reward = DESCRIBE, first, last, description.looks, hints
    event.position, event.repeat = description.price & 0xFF, description.price >> 8 & 0xFF


@inner
def unpack_description(event: Event, description: Description) -> None:
    for place in range(TAGS):
        description.tags[place] = (event.step if place < 4 else as_int(event.viewer)) >> 16 * (place % 4) & 0xFFFF
    for hint in range(3):
        description.hints[hint] = (int(event.reward) >> 16 * hint & 0xFF ^ 0x80) - 0x80
        description.known[hint] = int(event.reward) >> 16 * hint + 8 & 0xFF
    description.looks, description.price = event.signals, as_int(event.repeat) << 8 | event.position
