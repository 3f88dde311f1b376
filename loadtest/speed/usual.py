"""The baseline: a typed FastAPI route that makes one Redis script call a request and runs no policy."""

import os

from fastapi import FastAPI
from pydantic import BaseModel
from redis.asyncio import Redis

SCRIPT = """
redis.call('HINCRBY', KEYS[1], ARGV[1], 1)
return {redis.call('GET', KEYS[2]), redis.call('INCR', KEYS[3])}
"""


class Query(BaseModel):
    slot: str = "default"
    viewer: str | None = None
    count: int = 1


class Entry(BaseModel):
    id: str
    impression: str
    data: dict[str, str]


class Reply(BaseModel):
    slot: str
    items: list[Entry]


app = FastAPI()
tally = Redis.from_url(os.environ["BASELINE_REDIS_URL"], max_connections=500).register_script(SCRIPT)


@app.post("/scripted")
async def scripted(query: Query) -> Reply:
    _, number = await tally(["usual:impressions", "usual:leader", "usual:number"], ["story"])
    return Reply(slot=query.slot, items=[Entry(id="story", impression=str(number).zfill(40), data={"title": "News"})])
