"""Turns `ENNUI_REDIS_URL` into a client for one server, a cluster, or the primary that Sentinels name.

No client resends on its own: `Link` decides when that is safe.
"""

from typing import Any, TypeAlias
from urllib.parse import urlsplit

from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from ennui.errors import InvalidError

Client: TypeAlias = Redis | RedisCluster

# Callers set their own deadlines, and the pool would raise at its default of 100 connections.
_OPTIONS: dict[str, Any] = {"protocol": 2, "socket_timeout": None, "socket_connect_timeout": 1, "max_connections": 4096}
_SENTINEL_TIMEOUT_SECONDS = 0.5
_SENTINEL_PORT = 26379


async def open_client(url: str) -> Client:
    try:
        if urlsplit(url).scheme.endswith("+sentinel"):
            return _through_sentinels(url)
        server = Redis.from_url(url, **_OPTIONS)
        server.connection_pool.make_connection()  # an unknown option is only noticed here
    except (ValueError, TypeError):
        raise InvalidError(  # the cause may quote a password
            "ENNUI_REDIS_URL must look like redis://[user:password@]host:6379/0, rediss://…, unix:///path "
            "or redis+sentinel://host:26379,host:26379/primary-name, with a password percent-encoded "
            "and only redis-py's options after a ?"
        ) from None
    try:
        clustered = (await server.info("cluster")).get("cluster_enabled")
    except BaseException:
        await server.aclose()
        raise
    if not clustered:
        return server
    await server.aclose()
    return RedisCluster.from_url(url, retry=Retry(NoBackoff(), 0), require_full_coverage=False, **_OPTIONS)


def _through_sentinels(url: str) -> Redis:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    primary, _, database = parts.path.strip("/").partition("/")
    if not primary:
        raise ValueError("no primary is named")
    options: dict[str, Any] = dict(parse_url(f"redis://{credentials}{at}/{database}?{parts.query}"))
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    tls["ssl"] = parts.scheme.startswith("rediss")
    sentinel_options = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    sentinel_options |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SENTINEL_TIMEOUT_SECONDS)
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinels = Sentinel(
        [(address.hostname or "", address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=sentinel_options | tls,
    )
    client: Redis = sentinels.master_for(primary, **(_OPTIONS | options | tls))
    client.connection_pool.make_connection()
    return client
