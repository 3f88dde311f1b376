"""Random numbers and sets of integers for compiled code."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import compiled

EMPTY: Final = -1


@compiled
def uniform_at(counter: int) -> float:
    """SplitMix64's draw number `counter`. Handing over a NumPy generator would cost more than a whole decision."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@compiled
def cell_of(keys: NDArray[np.signedinteger[Any]], key: int) -> int:
    """Where the key is, or would go, in an open-addressed table whose size is a power of two."""
    cell = (key * 2654435761 >> 8) & (len(keys) - 1)
    while keys[cell] != EMPTY and keys[cell] != key:
        cell = (cell + 1) & (len(keys) - 1)
    return cell


def cells_for(keys: int) -> int:
    """The size of a table that so many keys leave at least half empty."""
    return 2 << keys.bit_length()
