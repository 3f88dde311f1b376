"""The items that carry each tag."""

from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ennui.policies.base import Items


class Postings:
    """Changes are appended, a removal as the negated number, and sorted in when the tag is next asked for."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._unsorted: set[str] = set()
        self._removals: defaultdict[str, int] = defaultdict(int)

    def add(self, number: int, tags: Iterable[str]) -> None:
        for tag in tags:
            self._numbers[tag].append(number)
            self._unsorted.add(tag)

    def remove(self, number: int, tags: Iterable[str]) -> None:
        for tag in tags:
            self.add(-number, [tag])
            self._removals[tag] += 1
            if 3 * self._removals[tag] >= len(self._numbers[tag]):
                self._sort(tag)

    def with_all(self, tags: Iterable[str]) -> Items:
        """Rising. The cost follows the rarest tag."""
        found, *others = sorted(map(self._with, tags), key=len)
        for other in others:
            found = found[other.take(np.searchsorted(other, found), mode="clip") == found]
        return found.copy()  # a view would stop the array from growing

    def mask_of_any(self, tags: Iterable[str], size: int) -> NDArray[np.bool_]:
        mask = np.zeros(size, np.bool_)
        for tag in tags:
            mask[self._with(tag)] = True
        return mask

    def _with(self, tag: str) -> Items:
        if tag in self._unsorted:
            self._sort(tag)
        return np.frombuffer(self._numbers.get(tag, b""), np.int32)

    def _sort(self, tag: str) -> None:
        changes = np.frombuffer(self._numbers.pop(tag), np.int32)
        self._unsorted.discard(tag)
        if self._removals.pop(tag, 0):
            numbers, times = np.unique(np.abs(changes), return_counts=True)
            kept = numbers[times % 2 == 1]  # adding and removing alternate
        else:
            kept = np.sort(changes)
        if len(kept):
            self._numbers[tag].frombytes(kept.tobytes())
