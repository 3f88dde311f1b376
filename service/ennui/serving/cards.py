"""The data of recently served items, fetched when first needed."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import Any

from ennui.catalogue.index import Index
from ennui.store import items
from ennui.store.link import Link

_CACHE_BYTES = 48 * 1024 * 1024
_BYTES_PER_CARD = 500


class Card:
    __slots__ = ("_data", "id", "rendered")

    def __init__(self, item_id: str, data: bytes) -> None:
        self.id = item_id
        self._data = data
        self.rendered: dict[object, bytes] = {}  # by the fields shown, and any version; see rendering.py

    @property
    def data(self) -> dict[str, Any]:
        return items.parsed(self._data)[0]

    def as_version(self, name: str | None) -> tuple[dict[str, Any], bool]:
        """Its data with that version laid over it, and whether it has any versions."""
        data, versions, _ = items.parsed(self._data)
        return data | next((each["data"] for each in versions if each["name"] == name), {}), bool(versions)

    @property
    def size(self) -> int:
        return _BYTES_PER_CARD + 2 * len(self._data)


class Cards:
    def __init__(self) -> None:
        self.held: OrderedDict[int, Card] = OrderedDict()
        self.generation = 0
        self.has_overflowed = False
        self._bytes = 0

    def look_up(self, numbers: Iterable[int]) -> tuple[dict[int, Card], list[int]]:
        """The cards that are held, and the numbers of the rest."""
        held, cards, missing = self.held, {}, []
        for number in set(numbers):
            if number in held:
                held.move_to_end(number)
                cards[number] = held[number]
            else:
                missing.append(number)
        return cards, missing

    def take(
        self, numbers: Sequence[int], data: Sequence[bytes | None], index: Index, generation: int
    ) -> dict[int, Card]:
        """Cards from a reply. They are kept only if nothing was dropped since `generation`, as they might be old."""
        cards = {
            number: Card(item_id, value)
            for number, value in zip(numbers, data, strict=True)
            if value and (item_id := index.id_of(number)) is not None
        }
        if generation == self.generation:
            for number in [number for number in cards if number not in self.held]:
                self.held[number] = cards[number]
                self._bytes += cards[number].size
            while self._bytes > _CACHE_BYTES:
                self._bytes -= self.held.popitem(last=False)[1].size
                self.has_overflowed = True
        return cards

    async def fetch(self, link: Link, index: Index, numbers: Iterable[int]) -> dict[int, Card]:
        """The cards of those that still exist."""
        cards, missing = self.look_up(numbers)
        if missing:
            generation = self.generation
            cards |= self.take(missing, await link.run(items.data_call(missing)), index, generation)
        return cards

    def drop(self, numbers: Iterable[int]) -> None:
        self.generation += 1
        for number in numbers:
            if card := self.held.pop(number, None):
                self._bytes -= card.size
