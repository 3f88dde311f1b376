"""Jobs that arrive while a call to Redis is out go together in the next. With no timer, a lone job never waits."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from ennui import limits
from ennui.errors import EnnuiError, UnavailableError

_TURNS_BETWEEN_FULL_BATCHES = 16

logger = logging.getLogger(__name__)


class Job(Protocol):
    reply: asyncio.Future[Any]


J = TypeVar("J", bound=Job)


class Batcher(Generic[J]):
    def __init__(self, handle: Callable[[list[J]], Awaitable[None]], batch_size: int) -> None:
        self._handle = handle
        self._batch_size = batch_size
        self._waiting: deque[J] = deque()
        self._aside = 0
        self._running: asyncio.Task[None] | None = None
        self._detours: set[asyncio.Task[None]] = set()

    def require_room(self, jobs: int) -> None:
        if len(self._waiting) + self._aside + jobs > limits.WAITING_REQUESTS:
            raise UnavailableError(f"this worker has its limit of {limits.WAITING_REQUESTS:,} requests waiting")

    def submit(self, jobs: Sequence[J]) -> None:
        self.require_room(len(jobs))
        self._waiting.extend(jobs)
        self._start()

    def put_back(self, jobs: Sequence[J]) -> None:
        """Return jobs to the front of the queue."""
        self._waiting.extendleft(reversed(jobs))
        self._start()

    def postpone(self, jobs: Sequence[J]) -> None:
        """Send jobs to the back, so that a list that must go one at a time holds up nobody else."""
        self._waiting.extend(jobs)

    def take_waiting(self) -> list[J]:
        jobs = list(self._waiting)
        self._waiting.clear()
        return jobs

    def set_aside(self, jobs: Sequence[J], detour: Awaitable[None]) -> None:
        """Let a slow path see to some jobs while the rest go on."""

        async def run() -> None:
            await _guarded(jobs, detour)
            self._aside -= len(jobs)

        self._aside += len(jobs)
        task = asyncio.create_task(run())
        self._detours.add(task)
        task.add_done_callback(self._detours.discard)

    def _start(self) -> None:
        if self._running is None:
            self._running = asyncio.get_running_loop().create_task(self._run())

    async def _run(self) -> None:
        waiting = self._waiting
        try:
            while waiting:
                jobs = [waiting.popleft() for _ in range(min(len(waiting), self._batch_size))]
                await _guarded(jobs, self._handle(jobs))
                if len(waiting) >= self._batch_size:
                    # uvloop accepts one connection a turn, and those left waiting could not even be refused.
                    for _ in range(_TURNS_BETWEEN_FULL_BATCHES):
                        await asyncio.sleep(0)
        finally:
            self._running = None


def answer(job: Job, result: object) -> None:
    if not job.reply.done():  # its caller may have given up
        job.reply.set_result(result)


def refuse(jobs: Sequence[Job], error: EnnuiError) -> None:
    """The error is the reply, and the caller raises it."""
    for job in jobs:
        answer(job, error)


async def _guarded(jobs: Sequence[Job], work: Awaitable[None]) -> None:
    try:
        await work
    except Exception:
        logger.exception("A batch failed")
        refuse(jobs, EnnuiError("the request failed; the service's log has the cause"))
