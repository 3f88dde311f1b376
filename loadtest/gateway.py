"""The nginx gateway in deploy/, run on this machine."""

import grp
import os
import pwd
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal, TypeAlias

import httpx

from ennui.errors import UnavailableError
from ennui.programs import program

Routing: TypeAlias = Literal["balance", "split"]

DEPLOY = Path(__file__).parent.parent / "deploy"
NGINX = "nginx=1.30"  # as in docker-compose.yml
COMPOSE_INSTANCES = ("172.29.84.11:8000", "172.29.84.12:8000")


@contextmanager
def gateway(
    port: int,
    instance_ports: Sequence[int],
    routing: Routing = "balance",
    rate: int | None = None,
    log: IO[str] | None = None,
) -> Iterator[str]:
    """Run nginx on loopback and yield its URL. Only addresses, and the rate if given, differ from the compose stack."""
    edits = {old: f"127.0.0.1:{new}" for old, new in zip(COMPOSE_INSTANCES, instance_ports, strict=True)}
    edits["listen 8080"] = f"listen 127.0.0.1:{port}"
    if rate:
        edits |= {"rate=100r/s": f"rate={rate}r/s", "burst=200": f"burst={2 * rate}"}
    require_free(port)

    with tempfile.TemporaryDirectory(prefix="ennui-gateway-") as directory:
        prefix = Path(directory)
        for source, target in (("nginx.conf", "nginx.conf"), (f"{routing}.conf", "routing.conf")):
            text = (DEPLOY / source).read_text()
            for old, new in edits.items():
                text = text.replace(old, new)
            (prefix / target).write_text(text)

        command = [str(program(NGINX, "nginx")), "-p", directory, "-e", "stderr", "-c", f"{directory}/nginx.conf"]
        if os.geteuid() == 0:  # the workers then run as nobody, whose group has a different name on each system
            command += ["-g", f"user nobody {grp.getgrgid(pwd.getpwnam('nobody').pw_gid).gr_name};"]
            prefix.chmod(0o755)
        with subprocess.Popen(command, stdout=log or subprocess.DEVNULL, stderr=log) as nginx:
            try:
                url = f"http://127.0.0.1:{port}"
                _wait_until_listening(nginx, url)
                yield url
            finally:
                nginx.terminate()


def require_free(port: int) -> None:
    """Otherwise, whatever holds the port would be taken for the server that we are about to start."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UnavailableError(f"port {port} cannot be used: {error.strerror}") from error


def _wait_until_listening(nginx: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + 30
    while nginx.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(url, trust_env=False)
            return
        except httpx.TransportError:
            time.sleep(0.02)
    raise UnavailableError("nginx did not start; its messages say why")
