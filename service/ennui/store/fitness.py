"""Whether a Redis is set up to keep what it is given."""

from typing import Any

from redis.asyncio import RedisCluster

from ennui.errors import InvalidError
from ennui.store.link import Link

_OLDEST_MAJOR_VERSION = 7


async def risks(link: Link) -> list[str]:
    """Read from INFO, since managed services forbid CONFIG."""
    async with link.client() as redis:
        if isinstance(redis, RedisCluster):
            await redis.initialize()
            servers = [await redis.info(target_nodes=node) for node in redis.get_primaries()]
        else:
            servers = [await redis.info()]
    return list(dict.fromkeys(risk for server in servers for risk in _risks(server)))


def _risks(info: dict[str, Any]) -> list[str]:
    if int(str(info["redis_version"]).partition(".")[0]) < _OLDEST_MAJOR_VERSION:
        raise InvalidError(f"ENNUI_REDIS_URL leads to Redis {info['redis_version']}; Ennui needs 7.0 or later")
    found = []
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        found.append(
            f"Redis may evict Ennui's keys (maxmemory-policy is {info.get('maxmemory_policy')}), which loses histories "
            "and lets clicks count twice. Set maxmemory-policy to noeviction."
        )
    if not info.get("aof_enabled"):
        found.append("Redis keeps no append-only file, so a crash loses acknowledged clicks. Set appendonly to yes.")
    return found
