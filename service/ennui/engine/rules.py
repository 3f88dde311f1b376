"""What the engine is told about a slot, and about who is asking."""

from functools import lru_cache
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ennui.compiled import digest_of
from ennui.evidence.events import UNCONFIRMED
from ennui.policies.base import NO_ITEM

Records: TypeAlias = NDArray[np.void]

SOURCE: Final = digest_of("engine", "evidence", "policies")
NO_MEMORY: Final = -1
REQUESTER: Final = np.dtype(
    [
        ("memory", "i4"),  # the viewer's row of `Memories`, or NO_MEMORY
        ("viewer", "u4"),  # these two go into the request's events
        ("flags", "u1"),
        ("about", "i4"),  # the item whose page this is, or NO_ITEM
    ],
    align=True,
)
_RULES: Final = np.dtype([("slot", "u2"), ("cap", "u1"), ("flags", "u1"), ("click_item", "i4")], align=True)
NO_CAP: Final = 0xFF  # more than a memory can count


class Rules:
    __slots__ = ("confirm_views", "frequency_cap", "record")

    def __init__(
        self, slot: int, frequency_cap: int | None = None, *, confirm_views: bool = False, first_item: int = 1
    ) -> None:
        """Items are numbered from `first_item`. In a viewer's memory, the number before it stands for a click."""
        self.frequency_cap = frequency_cap
        self.confirm_views = confirm_views
        fields = slot & 0xFFFF, frequency_cap or NO_CAP, UNCONFIRMED * confirm_views, first_item - 1
        self.record = np.array([fields], _RULES)  # for compiled code


@lru_cache(maxsize=1024)
def anonymous(requests: int) -> Records:
    return np.array([(NO_MEMORY, 0, 0, NO_ITEM)] * requests, REQUESTER)
