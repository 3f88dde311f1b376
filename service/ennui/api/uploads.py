"""Importing a catalogue file by upload."""

import asyncio
import sys
from asyncio.subprocess import PIPE
from typing import Annotated

from fastapi import HTTPException, Query, Request

from ennui import limits
from ennui.api import upload_job
from ennui.api.access import TheWorker, admin_router
from ennui.api.bodies import read_body
from ennui.contract.imports import ImportOptions, ImportReport
from ennui.errors import InvalidError, ReaderError
from ennui.serving.pace import Pace

_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_one_at_a_time = asyncio.Lock()  # An import may take many times its file's size in memory.

router = admin_router("items")


@router.post("/items/import", openapi_extra={"requestBody": {"required": True, "content": _ANY_FILE}})
async def import_items(worker: TheWorker, request: Request, options: Annotated[ImportOptions, Query()]) -> ImportReport:
    """Reads the body as `ennui import` reads a file. Good rows load even when others are bad."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidError("body: send the file itself, as `curl --data-binary @FILE` does, and not a form")
    data = await read_body(request.receive, request.headers.get("content-length"), limits.IMPORT_BYTES)
    async with _one_at_a_time:
        job = upload_job.Job(redis_url=worker.link.url, size=len(data), options=options)
        outcome = await _run_job(job, data, worker.recommender.pace)
    if outcome.report is None:
        raise HTTPException(outcome.status, outcome.detail)
    await worker.cache.refresh()
    return outcome.report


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
