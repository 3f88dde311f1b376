"""Stands between an instance and Redis. From SIGUSR1 to SIGUSR2, it hangs up in place of some replies to writes."""

import asyncio
import itertools
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

DROPPED = "dropped a reply"
_DROP_EVERY = 4
_MARK_OF_A_WRITE = b"receipt:"


async def relay(port: int, redis_port: int) -> None:
    dropping, writes = asyncio.Event(), itertools.count()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, dropping.set)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR2, dropping.clear)

    async def connect(from_worker: asyncio.StreamReader, to_worker: asyncio.StreamWriter) -> None:
        doomed = False

        def pass_request(data: bytes) -> bool:
            nonlocal doomed
            doomed |= dropping.is_set() and _MARK_OF_A_WRITE in data and next(writes) % _DROP_EVERY == 0
            return True

        def pass_reply(_: bytes) -> bool:
            if doomed:
                print(DROPPED, flush=True)
            return not doomed

        try:
            from_redis, to_redis = await asyncio.open_connection("127.0.0.1", redis_port)
        except OSError:
            return to_worker.close()
        await asyncio.gather(_copy(from_worker, to_redis, pass_request), _copy(from_redis, to_worker, pass_reply))
        return None

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, passes: Callable[[bytes], bool]) -> None:
    with suppress(OSError):
        while (data := await reader.read(1 << 16)) and passes(data):
            writer.write(data)
            await writer.drain()
    writer.close()


if __name__ == "__main__":
    asyncio.run(relay(*map(int, sys.argv[1:])))
