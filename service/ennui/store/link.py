"""The connection to Redis. Whatever goes wrong there comes out as `UnavailableError`, within a deadline."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import Redis, RedisCluster

from ennui.errors import StoreUnavailableError, UnavailableError
from ennui.store.addresses import Client, open_client
from ennui.store.failover import follow_failovers
from ennui.store.scripts import Call

TIMEOUT_SECONDS = 2.0
_LAST_LOOK_SECONDS = 0.005
_FAULTS = (exceptions.RedisError, exceptions.RedisClusterException, OSError)  # TimeoutError is an OSError
_SECONDS_BETWEEN_COMPLAINTS = 10

logger = logging.getLogger(__name__)


class Link:
    def __init__(self, url: str) -> None:
        self.url = url
        self._client: Client | None = None
        self._opening = asyncio.Lock()
        self._silence = asyncio.Event()
        self._following: asyncio.Task[None] | None = None
        self._quiet_until = 0.0
        self.round_trips = 0

    @property
    def clustered(self) -> bool:
        return isinstance(self._client, RedisCluster)

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """For plain commands, off the hot path."""
        self.round_trips += 1
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                yield self._client or await self._open()
        except _FAULTS as fault:
            raise self._unavailable(fault) from fault

    async def run(self, call: Call) -> Any:
        (reply,) = await self.run_all([call])
        if isinstance(reply, UnavailableError):
            raise reply
        return reply

    async def run_all(self, calls: Sequence[Call], timeout_seconds: float = TIMEOUT_SECONDS) -> list[Any]:
        """Run scripts in one round trip. Each has its reply or an `UnavailableError`, and must be safe to repeat."""
        self.round_trips += 1
        loop = asyncio.get_running_loop()
        replies: list[Any] = [None] * len(calls)
        answered = [False] * len(calls)
        try:
            async with asyncio.timeout(None) as timeout:
                # A busy loop runs timers before it reads sockets, so look once more before blaming Redis.
                timer = loop.call_later(timeout_seconds, lambda: timeout.reschedule(loop.time() + _LAST_LOOK_SECONDS))
                try:
                    await self._exchange(calls, replies, answered)
                finally:
                    timer.cancel()
        except _FAULTS as fault:
            replies = [reply if done else fault for reply, done in zip(replies, answered, strict=True)]
        return [self._unavailable(reply) if isinstance(reply, Exception) else reply for reply in replies]

    async def close(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        if self._client:
            await self._client.aclose()

    async def _open(self) -> Client:
        async with self._opening:
            if self._client is None:
                self._client = await open_client(self.url)
                self._following = asyncio.create_task(follow_failovers(self._client, self._silence))
            return self._client

    def _unavailable(self, fault: Exception) -> UnavailableError:
        if isinstance(fault, TimeoutError):
            self._silence.set()
        # A full or read-only Redis still answers reads, so nothing else would tell why answers are degraded.
        if isinstance(fault, exceptions.ResponseError) and monotonic() >= self._quiet_until:
            self._quiet_until = monotonic() + _SECONDS_BETWEEN_COMPLAINTS
            logger.error("Redis refused a command: %s", fault)
        return StoreUnavailableError(f"Redis is unavailable: {str(fault) or 'it did not answer in time'}")

    async def _exchange(self, calls: Sequence[Call], replies: list[Any], answered: list[bool]) -> None:
        """Send by hash, then once more in full for calls that met a forgotten script or a dropped connection."""
        client = self._client or await self._open()
        commands = {index: ("EVALSHA", script.sha, *arguments) for index, (script, arguments) in enumerate(calls)}
        for _ in range(2):
            if isinstance(client, RedisCluster):
                await asyncio.gather(*(_route(client, *entry, replies, answered) for entry in commands.items()))
            else:
                await _pipeline(client, commands, replies, answered)
            commands = {
                index: ("EVAL", calls[index].script.source, *calls[index].arguments)
                for index in commands
                if isinstance(replies[index], exceptions.NoScriptError | exceptions.ConnectionError)
            }
            if not commands:
                return


async def _route(
    cluster: RedisCluster, index: int, command: tuple[Any, ...], replies: list[Any], answered: list[bool]
) -> None:
    try:
        replies[index] = await cluster.execute_command(*command)
    except _FAULTS as fault:
        replies[index] = fault
    answered[index] = True


async def _pipeline(server: Redis, commands: dict[int, Any], replies: list[Any], answered: list[bool]) -> None:
    # redis-py's own pipeline packs commands in Python, which costs more than running them.
    pool = server.connection_pool
    connection = await pool.get_connection()
    unanswered = list(reversed(commands))
    try:
        await connection.send_packed_command([pack_command(command) for command in commands.values()])
        demoted = False
        while unanswered:
            try:
                reply = await connection.read_response()
            except exceptions.ResponseError as fault:
                reply = fault
                demoted |= isinstance(fault, exceptions.ReadOnlyError)
            index = unanswered.pop()
            replies[index], answered[index] = reply, True
        if demoted:
            await connection.disconnect()  # after a failover, the same name leads to the new primary
    except exceptions.ConnectionError as fault:
        for index in unanswered:
            replies[index] = fault
    finally:
        await pool.release(connection)
