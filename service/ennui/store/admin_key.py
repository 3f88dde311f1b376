"""The admin key, for commands."""

import asyncio

from ennui.settings import Settings
from ennui.store import embedded, meta
from ennui.store.link import Link


def find_admin_key(settings: Settings, *, rotate: bool = False) -> str:
    if settings.admin_key:
        return settings.admin_key
    with embedded.redis_url(settings, share=True) as url:
        return asyncio.run(_stored_key(Link(url), rotate))


async def _stored_key(link: Link, rotate: bool) -> str:
    try:
        if rotate:
            await meta.rotate_admin_key(link)
        return (await meta.read_secrets(link)).admin_key
    finally:
        await link.close()
