"""One timed run of wrk."""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Timing:
    answered: int
    faults: int
    seconds: float
    median_ms: float
    p99_ms: float
    redis_us: float = 0

    @property
    def rate(self) -> float:
        return self.answered / self.seconds


def wrk(url: str, bodies: Iterable[object], expected: str, connections: int, seconds: int, key: str) -> Timing:
    """Only replies that hold `expected` count as answered. Clicks sent along the way are extra."""
    with tempfile.NamedTemporaryFile("w") as lines:
        lines.writelines(f"{json.dumps(body)}\n" for body in bodies)
        lines.flush()
        script = Path(__file__).with_name("traffic.lua")
        command = [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{seconds}",
            f"-s{script}",
            url,
            "--",
            lines.name,
            expected,
            key,
        ]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return Timing(**json.loads(output.splitlines()[-1]))
