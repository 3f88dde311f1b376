"""Runs a command, starts it again if it dies, and stops it when standard input closes.

A pipe closes however its other end dies, so even `kill -9` of the service leaves no server behind.
"""

import select
import signal
import subprocess
import sys

_LOOK_EVERY_SECONDS = 0.2
_STOP_WITHIN_SECONDS = 8


def keep(command: list[str]) -> None:
    # A service manager signals every process at once, and the store must outlast the workers' draining.
    signal.signal(signal.SIGTERM, lambda *_: None)
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while not select.select([sys.stdin], [], [], _LOOK_EVERY_SECONDS)[0]:
        if server.poll() is not None:
            server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    server.terminate()
    try:
        server.wait(_STOP_WITHIN_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
        server.wait()


if __name__ == "__main__":
    keep(sys.argv[1:])
