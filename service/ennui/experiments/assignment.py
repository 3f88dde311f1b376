"""Which variant a request gets. Viewers keep theirs across releases, so the arithmetic here must never change."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from hashlib import blake2b
from itertools import accumulate

from ennui.errors import InvalidError

_64_BITS = 2**64 - 1


class Split:
    """Weighted rendezvous hashing: each variant draws a waiting time for the viewer, and the shortest wins.

    A draw depends only on the viewer, the experiment's `seed` and the variant's name. Raising a weight shortens only
    that variant's times, so it takes viewers from the others and nobody else moves.
    """

    def __init__(self, seed: str, names: Sequence[str], weights: Sequence[float]) -> None:
        if not any(weights) or not all(0 <= weight < math.inf for weight in weights):
            raise InvalidError("variants: weights must be finite and not negative, and one must be above 0")
        scaled = [weight / max(weights) for weight in weights]
        self._entrants = [
            (index, _salt(seed, name), weight)
            for index, (name, weight) in enumerate(zip(names, scaled, strict=True))
            if weight > 0
        ]
        total = sum(scaled)
        self._edges = list(accumulate(weight / total for _, _, weight in self._entrants[:-1]))

    def of_viewer(self, viewer_hash: int) -> int:
        """The variant's index for a viewer's 64-bit keyed hash."""
        winner, shortest = 0, math.inf
        for index, salt, weight in self._entrants:
            bits = viewer_hash ^ salt  # then SplitMix64's mixing steps
            bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _64_BITS
            bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _64_BITS
            wait = -math.log(((bits >> 12) + 0.5) * 2.0**-52) / weight
            if wait < shortest:
                winner, shortest = index, wait
        return winner

    def at_random(self, u: float) -> int:
        """The variant's index for a request with no viewer, given a uniform draw from [0, 1)."""
        return self._entrants[bisect_right(self._edges, u)][0]


def _salt(seed: str, name: str) -> int:
    return int.from_bytes(blake2b(f"{len(seed)}:{seed}{name}".encode(), digest_size=8).digest(), "little")
