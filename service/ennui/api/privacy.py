"""The route that erases a viewer."""

from fastapi import Request
from pydantic import BaseModel, ConfigDict

from ennui.api.access import TheWorker, admin_router
from ennui.api.bodies import json_body, read_json, validated
from ennui.api.changes import TheAuthor
from ennui.contract.public import Viewer

router = admin_router("operations", "server")


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    viewer: Viewer


@router.post("/viewers/erase", status_code=204, openapi_extra=json_body(Erasure))
async def erase_viewer(worker: TheWorker, author: TheAuthor, request: Request) -> None:
    """Forgets what a viewer was shown and clicked, in every slot. The id is in the body to keep it out of logs."""
    viewer = validated(Erasure, await read_json(request)).viewer
    await worker.cache.refresh()
    assert worker.cache.keyring
    await worker.viewers.erase(worker.cache.keyring.hash_viewer(viewer))
    await author.wrote("viewers.erase", None, removed=1)
