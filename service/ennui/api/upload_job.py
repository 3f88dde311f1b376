"""The process that imports an uploaded file, so that no worker's event loop waits on it.

Standard input holds a line of JSON (a `Job`) and then the file. Standard output gets an `Outcome`.
Before that, the job sends `TURN` after each write to Redis, and goes on once the worker sends it back.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel

from ennui.api.merging import merge_rows
from ennui.contract.imports import ImportOptions, ImportReport, Merged, Row
from ennui.contract.items import Item
from ennui.errors import EnnuiError, blaming_the_reader
from ennui.store import items
from ennui.store.link import Link

TURN = b"\n"
_ITEMS_PER_READ = 250

T = TypeVar("T")


class Job(BaseModel):
    redis_url: str
    size: int
    options: ImportOptions


class Outcome(BaseModel):
    report: ImportReport | None = None
    status: int = 200
    detail: str = ""
    columns: list[str] | None = None


class _StoredCatalogue:
    """What `loading.load` needs, straight from Redis. It is called from other threads than the loop's."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._loop = asyncio.get_running_loop()
        self._one_at_a_time = threading.Lock()

    def merge_items(self, rows: Sequence[Row], *, overwrite: bool, update_only: bool, dry_run: bool) -> Merged:
        with self._one_at_a_time:  # or one call would write through another's rest
            return self._wait(
                merge_rows(self._link, rows, overwrite=overwrite, update_only=update_only, dry_run=dry_run, rest=_rest)
            )

    def items(self, *, source: str | None = None) -> Iterator[Item]:
        numbers = self._wait(items.numbers_from(self._link, source))
        for start in range(0, len(numbers), _ITEMS_PER_READ):
            yield from self._wait(items.read(self._link, numbers[start : start + _ITEMS_PER_READ])).values()

    def remove_items(self, ids: Sequence[str]) -> int:
        return self._wait(items.remove(self._link, ids))

    def _wait(self, work: Coroutine[None, None, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


async def _rest() -> None:
    with suppress(BrokenPipeError):  # if the worker has died, the import still finishes
        os.write(sys.stdout.fileno(), TURN)
        sys.stdin.buffer.read(len(TURN))


async def _run(job: Job, data: bytes, columns: list[str]) -> ImportReport:
    """`columns` gets the file's, so that a refusal can offer them."""
    # Imported here, since the workers import this module and have no use for the readers.
    from ennui.importer.formats import read_file
    from ennui.importer.loading import load, prepare_process
    from ennui.importer.reading import Reading, column_names

    prepare_process()
    entries = read_file(data, job.options)
    columns += column_names(entries)
    reading, link = Reading(entries, job.options), Link(job.redis_url)
    try:
        return await asyncio.to_thread(load, reading, reading.rows(shuffled=True), _StoredCatalogue(link))
    finally:
        await link.close()


def main() -> None:
    job = Job.model_validate_json(sys.stdin.buffer.readline())
    data = sys.stdin.buffer.read(job.size)
    if len(data) != job.size:  # The worker died while sending it, and half a file must not pass for the whole.
        sys.exit(1)
    columns: list[str] = []
    try:
        with blaming_the_reader():
            outcome = Outcome(report=asyncio.run(_run(job, data, columns)))
    except EnnuiError as error:
        outcome = Outcome(status=error.status, detail=str(error), columns=columns or None)
    sys.stdout.buffer.write(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
