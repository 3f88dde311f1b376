"""Importing a catalogue file by upload."""

import asyncio
import sys
from asyncio.subprocess import PIPE
from typing import Annotated

from fastapi import Header, Query, Request, Response

from ennui import limits
from ennui.api import upload_job
from ennui.api.access import TheWorker, admin_router, refusal
from ennui.api.bodies import read_body
from ennui.api.changes import TheAuthor, without_query
from ennui.api.problems import problem
from ennui.contract.imports import ImportOptions, ImportReport
from ennui.errors import InvalidError, ReaderError
from ennui.serving.pace import Pace

_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_one_at_a_time = asyncio.Lock()  # An import may take many times its file's size in memory.

router = admin_router("items", "editor")


@router.post(
    "/items/import",
    response_model=ImportReport,
    openapi_extra={"requestBody": {"required": True, "content": _ANY_FILE}},
)
async def import_items(
    worker: TheWorker,
    author: TheAuthor,
    request: Request,
    options: Annotated[ImportOptions, Query()],
    x_ennui_cancel: Annotated[bool, Header(description="Stop if the caller hangs up. What is written stays.")] = False,
) -> ImportReport | Response:
    """Reads the body as `ennui import` reads a file. Good rows load even when others are bad."""
    if options.remove_missing and author.key.role != "admin":
        raise refusal(author.key, "remove items")
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidError("body: send the file itself, as `curl --data-binary @FILE` does, and not a form")
    data = await read_body(request.receive, request.headers.get("content-length"), limits.IMPORT_BYTES)
    job = upload_job.Job(redis_url=worker.link.url, size=len(data), options=options)
    running = asyncio.create_task(_run_in_turn(job, data, worker.recommender.pace))
    hanging_up = asyncio.ensure_future(request.receive() if x_ennui_cancel else asyncio.Event().wait())
    try:
        done, _ = await asyncio.wait([running, hanging_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hanging_up.cancel()
        running.cancel()
    if running not in done:
        if not options.dry_run:
            await author.did(
                "items.import", without_query(options.source or options.filename) or None, after={"cancelled": True}
            )
        raise InvalidError("the upload was cancelled")
    if (outcome := running.result()).report is None:
        return problem(outcome.status, outcome.detail, columns=outcome.columns)
    if not options.dry_run:
        report = outcome.report
        changed = report.changed + len(report.withheld)
        await author.wrote("items.import", report.source, added=report.added, changed=changed, removed=report.removed)
    await worker.cache.refresh()
    return outcome.report


async def _run_in_turn(job: upload_job.Job, data: bytes, pace: Pace) -> upload_job.Outcome:
    async with _one_at_a_time:
        return await _run_job(job, data, pace)


async def _run_job(job: upload_job.Job, data: bytes, pace: Pace) -> upload_job.Outcome:
    child = await asyncio.create_subprocess_exec(sys.executable, "-Pm", upload_job.__name__, stdin=PIPE, stdout=PIPE)
    assert child.stdin
    assert child.stdout
    try:
        child.stdin.write(b"%b\n%b" % (job.model_dump_json().encode(), data))
        while (first := await child.stdout.read(len(upload_job.TURN))) == upload_job.TURN:
            async with pace.one_at_a_time:
                await pace.rest()
            if not child.stdin.is_closing():
                child.stdin.write(upload_job.TURN)
        output = first + (await child.communicate())[0]
    finally:
        if child.returncode is None:
            child.kill()
    if child.returncode:
        raise ReaderError.because(f"its process ended with status {child.returncode}, as it does when memory runs out")
    return upload_job.Outcome.model_validate_json(output)
