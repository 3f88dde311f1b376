"""The JSON of an `Answer`. What recurs is encoded once: an answer's opening, and an item's public data."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import get_args

import orjson

from ennui.contract.public import Decision
from ennui.serving.cards import Card
from ennui.serving.draft import Draft
from ennui.serving.pending import PendingRequest

_ANSWER = b'%b,"items":[%b]%b}'
_SERVED = {word: b'%%b,"impression":"%%b","decision":"%b"}' % word.encode() for word in get_args(Decision)}
_UNCOUNTED = b'%b,"impression":null,"decision":"%b"}'


def answers(
    draft: Draft, cards: Mapping[int, Card], over_cap: Collection[tuple[bytes, int]] = ()
) -> Iterator[tuple[PendingRequest, bytes]]:
    """An item without a card was deleted a moment ago. `over_cap` holds viewers, with an item to leave out."""
    name, fields, tokens, decisions = draft.config.name, draft.config.fields, draft.tokens, draft.decisions
    impression = 0
    for request, route, items in draft.rows:
        served, barred = [], () if route.is_baseline else over_cap
        for item in items:
            if (card := cards.get(item)) and not (barred and (request.viewer, item) in barred):
                version = draft.versions[impression][1] if draft.versions else None
                opening = (not version and card.rendered.get(fields)) or _item_opening(card, fields, version)
                served.append(_SERVED[decisions[impression]] % (opening, tokens[impression]))
            impression += 1
        opening = _answer_opening(name, route.variant, route.segment, False)
        missing = _missing(request.missing) if request.missing or (not served and route.is_baseline) else b""
        yield request, _ANSWER % (opening, b",".join(served), missing)


def degraded(
    slot: str,
    segment: str | None = None,
    fields: tuple[str, ...] = (),
    items: Iterable[tuple[Card, Decision]] = (),
    missing: Sequence[str] = (),
) -> bytes:
    served = (_UNCOUNTED % (_item_opening(card, fields), decision.encode()) for card, decision in items)
    return _ANSWER % (
        _answer_opening(slot, None, segment, True),
        b",".join(served),
        _missing(missing) if missing else b"",
    )


def _missing(ids: Sequence[str]) -> bytes:
    return b',"missing":' + orjson.dumps(ids)


@lru_cache(maxsize=4096)
def _answer_opening(slot: str, variant: str | None, segment: str | None, is_degraded: bool) -> bytes:
    return orjson.dumps({"slot": slot, "variant": variant, "segment": segment, "degraded": is_degraded})[:-1]


def _item_opening(card: Card, fields: tuple[str, ...], version: str | None = None) -> bytes:
    if (key := (fields, version) if version else fields) not in card.rendered:
        data, has_versions = card.as_version(version)
        served = {"id": card.id, "data": {field: data[field] for field in fields if field in data}}
        card.rendered[key] = orjson.dumps(served | {"version": version} if has_versions else served)[:-1]
    return card.rendered[key]
