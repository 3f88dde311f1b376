"""Watches requests for the text of a slot's common context values, and for proof that it names no one person."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from ennui.replica.crowds import is_placeholder
from ennui.serving.contexts import ContextHasher
from ennui.serving.pending import PendingRequest
from ennui.store.context_names import Named

LEAST_REQUESTS = 200
LEAST_VIEWERS = 50
_LONGEST_WORD = 32
_MOST_DIGITS = 4
_PUNCTUATION = " ._-+&'"
_DOTTED_NUMBER = re.compile(r"\d\.\d+\.\d")


@dataclass(slots=True)
class _Sightings:
    text: Named = ("", "")
    requests: int = 0
    viewers: set[bytes] = field(default_factory=set)


class ContextWatch:
    def __init__(self) -> None:
        self.proven: dict[int, Named] = {}  # and not yet stored
        self._settled: set[int] = set()  # values that are stored, or whose text never will be
        self.watched: dict[int, _Sightings] = {}

    def watch(self, common: set[int]) -> None:
        self._settled &= common
        self.watched = {
            value: self.watched.get(value) or _Sightings() for value in common - self._settled - self.proven.keys()
        }

    def settle(self, stored: Iterable[int]) -> None:
        for value in stored:
            del self.proven[value]
            self._settled.add(value)

    def note(self, requests: Iterable[PendingRequest], hasher: ContextHasher) -> None:
        for request in requests:
            for text in (request.ask.context or {}).items():
                if (value := hasher.hash_value(*text)) in self.watched:
                    self._sight(value, text, request)

    def _sight(self, value: int, text: Named, request: PendingRequest) -> None:
        seen = self.watched[value]
        if seen.text != text:  # the first, or another with the same hash
            if not all(map(is_word_like, text)):
                self._settled.add(value)
                del self.watched[value]
                return
            seen = self.watched[value] = _Sightings(text)
        seen.requests += 1
        if len(seen.viewers) < LEAST_VIEWERS and not is_placeholder(request.viewer_id or ""):
            seen.viewers.add(request.viewer or request.crowd)
        if seen.requests >= LEAST_REQUESTS and len(seen.viewers) in (0, LEAST_VIEWERS):
            self.proven[value] = self.watched.pop(value).text


def is_word_like(text: str) -> bool:
    """Unlike an email address, a phone number, an IP address, a path or a generated id."""
    return (
        len(text) <= _LONGEST_WORD
        and all(each in _PUNCTUATION or unicodedata.category(each)[0] in "LMN" for each in text)
        and sum(map(str.isdigit, text)) <= _MOST_DIGITS
        and not _DOTTED_NUMBER.search(text)
    )
