"""The stack of docker-compose.yml, without Docker: `python -m loadtest.stack`."""

import os
import secrets
import shlex
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness.command import run
from loadtest.harness.gateway import Gateway, Routing
from loadtest.harness.processes import RedisServer, Service


@dataclass
class Stack:
    gateway: Gateway
    instances: list[Service]
    redis: RedisServer


@contextmanager
def running_stack(
    folder: Path, routing: Routing = "balance", rate: int | None = None, port: int | None = None, **settings: str
) -> Iterator[Stack]:
    """A gateway, two instances and a durable Redis, with their files and logs in `folder`."""
    with ExitStack() as running:
        redis = running.enter_context(RedisServer(folder / "redis", appendfsync="always"))
        settings["ENNUI_ADMIN_KEY"] = settings.get("ENNUI_ADMIN_KEY") or secrets.token_hex(16)
        settings |= {"ENNUI_REDIS_URL": redis.url, "ENNUI_TRUSTED_PROXIES": "127.0.0.1/32"}
        instances = [running.enter_context(Service(folder / name, 1, **settings)) for name in ("ennui-a", "ennui-b")]
        gateway = Gateway(folder, [instance.port for instance in instances], routing, rate, port)
        yield Stack(running.enter_context(gateway), instances, redis)


def main(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The gateway's port.")] = 8080,
    routing: Annotated[Routing, typer.Option(help="With `split`, the gateway chooses variants.")] = "balance",
    rate: Annotated[int | None, typer.Option(min=1, help="Calls a second from one address, if not 100.")] = None,
    folder: Annotated[Path | None, typer.Option(file_okay=False, help="Keep the data and logs here.")] = None,
) -> None:
    """Run nginx in front of two instances and a Redis, all on loopback, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings = {name: value for name, value in os.environ.items() if name.startswith("ENNUI_")}
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="ennui-stack-") as scratch:
        folder = (folder or Path(scratch)).resolve()
        with running_stack(folder, routing, rate, port, **settings) as stack:
            first, second = stack.instances
            print(f"Public routes: {stack.gateway.url}")
            print(f"Dashboard and admin routes: {first.url} and {second.url}")
            print(f"Data and logs: {folder}")
            print("For commands in another shell:")
            print(f"export ENNUI_URL={first.url} ENNUI_ADMIN_KEY={shlex.quote(first.key)}", flush=True)
            signal.pause()


if __name__ == "__main__":
    run(main)
