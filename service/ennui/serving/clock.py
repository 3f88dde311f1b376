"""Redis's time, as last heard. Instances' own clocks are never consulted, so they need not agree."""

from time import monotonic

_STEP_BACK_SECONDS = 0.1


class Clock:
    def __init__(self, now: float = 0) -> None:
        self._ahead = now - monotonic()

    def now(self) -> float:
        return monotonic() + self._ahead

    def hear(self, redis_time: float) -> None:
        # A reply is always a little old, so the latest reading is the best, unless the clock was set back.
        ahead = redis_time - monotonic()
        if not self._ahead - _STEP_BACK_SECONDS < ahead < self._ahead:
            self._ahead = ahead
