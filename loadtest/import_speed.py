"""Times `ennui import` of 100,000 rows, while asking `/recommend` twenty times a second."""

import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from loadtest.harness.processes import Service

ROWS = 100_000


def write_catalogue(path: Path) -> None:
    rows = (
        f'a{n},"Story {n}, with some words",https://x.example/{n},https://x.example/{n}.jpg,t{n % 50}|u{n % 7},'
        f"{n % 9973 / 100:.2f},{datetime.fromtimestamp(1.7e9 + 601 * n, UTC).isoformat()}"
        for n in range(ROWS)
    )
    path.write_text("\n".join(["id,title,url,image,tags,price,published_at", *rows, ""]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder), 1) as service:
        write_catalogue(catalogue := Path(folder, "catalogue.csv"))
        service.http.put("/items", json=[{"id": "first"}])
        started, waits, degraded = time.monotonic(), [], 0
        with subprocess.Popen([sys.executable, "-m", "ennui", "import", catalogue], env=service.env) as importing:
            while importing.poll() is None:
                answer = service.http.get("/recommend").raise_for_status()
                waits.append(answer.elapsed.total_seconds())
                degraded += answer.json()["degraded"]
                time.sleep(0.05)
        print(f"{ROWS:,} rows in {time.monotonic() - started:.1f} s")
        print(f"/recommend: {len(waits)} answers, {degraded} degraded, the slowest in {1000 * max(waits):.0f} ms")
    sys.exit(importing.returncode)


if __name__ == "__main__":
    main()
