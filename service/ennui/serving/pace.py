"""Bulk writes give way to readers. With none about, they run at full speed."""

import asyncio
from collections.abc import Callable

_REST_PER_REQUEST = 100e-6  # about what one takes to answer, so that readers keep most of a busy worker
_LONGEST_REST = 0.01


class Pace:
    def __init__(self, requests_so_far: Callable[[], int]) -> None:
        self._requests_so_far = requests_so_far
        self._seen = 0
        self.one_at_a_time = asyncio.Lock()  # or each request would wait behind a turn of every call

    async def rest(self) -> None:
        """Between two turns: the longer, the more requests were answered during the last."""
        await asyncio.sleep(min((self._requests_so_far() - self._seen) * _REST_PER_REQUEST, _LONGEST_REST))
        self._seen = self._requests_so_far()
