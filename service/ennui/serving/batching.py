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
    has_refreshed: bool  # whether the worker has brought itself up to date for this job


J = TypeVar("J", bound=Job)
Refresh = Callable[[], Awaitable[object]]


class Batcher(Generic[J]):
    def __init__(
        self, handle: Callable[[list[J]], Awaitable[None]], fail: Callable[[list[J], EnnuiError], None], batch_size: int
    ) -> None:
        """`fail` answers jobs that cannot go on."""
        self._handle = handle
        self._fail = fail
        self._batch_size = batch_size
        self._waiting: deque[J] = deque()
        self._aside = 0
        self.taken = 0  # jobs, ever
        self._running: asyncio.Task[None] | None = None
        self._idle: asyncio.Future[None] | None = None
        self._side_tasks: set[asyncio.Task[None]] = set()

    def require_room(self, jobs: int) -> None:
        if len(self._waiting) + self._aside + jobs > limits.WAITING_REQUESTS:
            raise UnavailableError(f"this worker has its limit of {limits.WAITING_REQUESTS:,} requests waiting")

    def submit(self, jobs: Sequence[J]) -> None:
        self.require_room(len(jobs))
        self._waiting.extend(jobs)
        self._start()

    def requeue(self, jobs: list[J], after: Refresh | None = None, timeout_seconds: float | None = None) -> None:
        """The one way back into the queue.

        With nothing to wait for, jobs go to the back, so that a list that must go one at a time holds up nobody else.
        Those that wait `after` a refresh come back to the front, or fail with it.
        """
        if jobs and after:
            self.set_aside(jobs, self._refresh(jobs, after, timeout_seconds))
        elif jobs:
            self._waiting.extend(jobs)
            self._start()

    def fail_waiting(self, fault: EnnuiError, which: Callable[[J], bool] = lambda job: True) -> None:
        """Or each batch would wait out the same silence in turn."""
        failed, kept = [job for job in self._waiting if which(job)], [job for job in self._waiting if not which(job)]
        self._waiting.clear()
        self._waiting.extend(kept)
        self._fail(failed, fault)

    def set_aside(self, jobs: Sequence[J], work: Awaitable[None]) -> None:
        """Let a slow path see to some jobs while the rest go on."""

        async def run() -> None:
            await _guarded(jobs, work)
            self._aside -= len(jobs)

        self._aside += len(jobs)
        task = asyncio.create_task(run())
        self._side_tasks.add(task)
        task.add_done_callback(self._side_tasks.discard)

    async def _refresh(self, jobs: list[J], refresh: Refresh, timeout_seconds: float | None) -> None:
        refreshing = asyncio.ensure_future(refresh())  # it goes on even if these jobs cannot wait
        refreshing.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([refreshing], timeout=timeout_seconds)
        fault = refreshing.exception() if refreshing.done() else UnavailableError()
        if isinstance(fault, EnnuiError):
            return self._fail(jobs, fault)
        if fault:
            raise fault
        for job in jobs:
            job.has_refreshed = True
        self._waiting.extendleft(reversed(jobs))
        return self._start()

    def _start(self) -> None:
        if self._running is None:
            self._running = asyncio.get_running_loop().create_task(self._run())
        elif self._idle and not self._idle.done():
            self._idle.set_result(None)

    async def _run(self) -> None:
        """It lasts as long as the event loop, since a task for each lone job would cost more than waking this one."""
        waiting, loop = self._waiting, asyncio.get_running_loop()
        try:
            while True:
                while not waiting:
                    self._idle = loop.create_future()
                    await self._idle
                jobs = [waiting.popleft() for _ in range(min(len(waiting), self._batch_size))]
                self.taken += len(jobs)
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
