"""The nginx gateway in deploy/, run on this machine."""

import grp
import os
import pwd
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import httpx

from ennui.errors import UnavailableError
from ennui.programs import program
from loadtest.harness.processes import Process, free_port

Routing: TypeAlias = Literal["balance", "split"]

DEPLOY = Path(__file__).parents[2] / "deploy"
NGINX = "nginx=1.30"  # as in docker-compose.yml
COMPOSE_INSTANCES = ("172.29.84.11:8000", "172.29.84.12:8000")


class Gateway(Process):
    """Listens on loopback. Only addresses, and the rate limit if one is given, differ from the compose stack."""

    def __init__(
        self,
        folder: Path,
        instance_ports: Sequence[int],
        routing: Routing = "balance",
        rate: int | None = None,
        port: int | None = None,
    ) -> None:
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        _require_free(self.port)
        edits = {old: f"127.0.0.1:{new}" for old, new in zip(COMPOSE_INSTANCES, instance_ports, strict=True)}
        edits["listen 8080"] = f"listen 127.0.0.1:{self.port}"
        if rate:
            edits |= {"rate=100r/s": f"rate={rate}r/s", "burst=200": f"burst={2 * rate}"}

        # Not in `folder`, which the workers may be unable to enter.
        self._prefix = tempfile.TemporaryDirectory(prefix="ennui-gateway-")
        prefix = Path(self._prefix.name)
        for source, target in (("nginx.conf", "nginx.conf"), (f"{routing}.conf", "routing.conf")):
            text = (DEPLOY / source).read_text()
            for old, new in edits.items():
                text = text.replace(old, new)
            (prefix / target).write_text(text)

        command = [str(program(NGINX, "nginx")), "-p", str(prefix), "-e", "stderr", "-c", str(prefix / "nginx.conf")]
        if os.geteuid() == 0:  # the workers then run as nobody, whose group has a different name on each system
            command += ["-g", f"user nobody {grp.getgrgid(pwd.getpwnam('nobody').pw_gid).gr_name};"]
            prefix.chmod(0o755)
        super().__init__(command, folder / "nginx.log")

    def ready(self) -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(self.url, trust_env=False).status_code == 404
        return False

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._prefix.cleanup()


def _require_free(port: int) -> None:
    """Otherwise, whatever holds the port could be taken for nginx."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UnavailableError(f"port {port} cannot be used: {error.strerror}") from error
