"""Runs a command, and stops it when standard input closes. After a byte there, it starts it again if it dies.

A pipe closes however its other end dies, so even `kill -9` of the service leaves no server behind.
"""

import logging
import logging.config
import os
import select
import signal
import subprocess
import sys

from ennui.logs import log_config

_LOOK_EVERY_SECONDS = 0.2
_STOP_WITHIN_SECONDS = 8

logger = logging.getLogger("ennui.store.keeper")


def keep(command: list[str]) -> None:
    # A service manager signals every process at once, and the store must outlast the workers' draining.
    signal.signal(signal.SIGTERM, lambda *_: None)
    server, has_worked = _start(command), False
    while True:
        if select.select([sys.stdin], [], [], _LOOK_EVERY_SECONDS)[0]:
            if not os.read(sys.stdin.fileno(), 1):
                return _stop(server)
            has_worked = True
        if server.poll() is not None:
            if not has_worked:
                return None
            logger.error("The embedded server ended with status %d, and is being started again", server.returncode)
            server = _start(command)


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    # Python ignores SIGXFSZ. So must the server, to meet a limit on file size as it would a full disk.
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, restore_signals=False)


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(_STOP_WITHIN_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


if __name__ == "__main__":
    logging.config.dictConfig(log_config("info"))
    keep(sys.argv[1:])
