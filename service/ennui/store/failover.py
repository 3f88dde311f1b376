"""Finds the new primary where redis-py would not: it looks for one only after a connection has failed."""

import asyncio
from contextlib import suppress

from redis.asyncio import RedisCluster, SentinelConnectionPool
from redis.exceptions import RedisClusterException, RedisError

from ennui.store.addresses import Client

_EVERY_SECONDS = 0.25
_CLUSTER_MAP_SECONDS = 0.5  # the node that is asked may be the silent one


async def follow_failovers(client: Client, silence: asyncio.Event) -> None:
    """Runs until cancelled. `silence` is set whenever a call times out."""
    if isinstance(client, RedisCluster):
        await _follow_cluster(client, silence)
    elif isinstance(client.connection_pool, SentinelConnectionPool):
        await _follow_sentinels(client.connection_pool)


async def _follow_cluster(cluster: RedisCluster, silence: asyncio.Event) -> None:
    """A host that hangs or vanishes closes no connection."""
    while await silence.wait():
        silence.clear()
        with suppress(RedisError, RedisClusterException, OSError):
            async with asyncio.timeout(_CLUSTER_MAP_SECONDS):
                await cluster.nodes_manager.initialize()
        await asyncio.sleep(_EVERY_SECONDS)


async def _follow_sentinels(pool: SentinelConnectionPool) -> None:
    """A primary that was replaced goes on taking writes for some seconds, and they are all lost."""
    known = None
    try:
        while True:
            with suppress(RedisError, OSError):
                primary = await pool.get_master_address()
                if primary != known:  # the pool has closed its idle connections, but not those in use
                    await pool.update_active_connections_for_reconnect()
                known = primary
            await asyncio.sleep(_EVERY_SECONDS)
    finally:
        await pool.sentinel_manager.aclose()
