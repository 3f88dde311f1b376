import asyncio

from ennui.store.link import Link


def on_link(url, work):
    """What `work` returns, given a link of its own to that Redis."""

    async def run(link):
        try:
            return await work(link)
        finally:
            await link.close()
            if url.startswith("rediss"):  # after an error, redis-py does not wait for TLS to close
                await asyncio.sleep(0.3)

    return asyncio.run(run(Link(url)))
