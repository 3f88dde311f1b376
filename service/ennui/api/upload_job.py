"""The process that imports an uploaded file, so that no worker's event loop waits on it.

Standard input holds a line of JSON (a `Job`) and then the file. Standard output gets an `Outcome`.
"""

import asyncio
import sys

from pydantic import BaseModel

from ennui.contract.imports import ImportOptions, ImportReport
from ennui.errors import EnnuiError
from ennui.store import items
from ennui.store.link import Link


class Job(BaseModel):
    redis_url: str
    size: int
    options: ImportOptions


class Outcome(BaseModel):
    report: ImportReport | None = None
    status: int = 200
    detail: str = ""


async def _run(job: Job, data: bytes) -> ImportReport:
    # Imported here, since the workers import this module and have no use for the readers.
    from ennui.catalogue.loading import chunks, collect_garbage_seldom, has_left, may_remove
    from ennui.catalogue.reading import Reading, read_catalogue

    collect_garbage_seldom()
    if job.options.dry_run:
        return read_catalogue(data, job.options)[1]
    reading, link = Reading(data, job.options), Link(job.redis_url)
    report = reading.report
    try:
        for chunk in chunks(reading):
            report.count(await items.write(link, chunk))
        if may_remove(reading):
            left = {
                listing[0]
                async for _, listings in items.scan_listings(link)
                for listing in filter(None, listings)
                if listing[5] == report.source and has_left(reading, listing[0], hidden=listing[4])
            }
            report.removed = await items.remove(link, list(left))
    finally:
        await link.close()
    return report


def main() -> None:
    job = Job.model_validate_json(sys.stdin.buffer.readline())
    data = sys.stdin.buffer.read()
    if len(data) != job.size:  # The worker died while sending it, and half a file must not pass for the whole.
        sys.exit(1)
    try:
        outcome = Outcome(report=asyncio.run(_run(job, data)))
    except EnnuiError as error:
        outcome = Outcome(status=error.status, detail=str(error))
    sys.stdout.buffer.write(outcome.model_dump_json().encode())


if __name__ == "__main__":
    main()
