"""`python -m loadtest.schema`: Schemathesis against a service of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ennui.errors import EnnuiError
from loadtest.harness.command import run
from loadtest.harness.processes import Service

_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Names that exist, or most requests would get no further than a 404.
_CONFIGURATION = """
[dictionaries]
slots.values = ["default", "trial"]
items.values = ["a", "b"]

[parameters]
"path.name" = { dictionary = "slots", probability = 0.8 }
"path.item_id" = { dictionary = "items", probability = 0.8 }
"query.slot" = { dictionary = "slots", probability = 0.8 }
"""


def check_schema(
    service: Service, folder: Path, *, examples: int, seed: int, thorough: bool
) -> subprocess.CompletedProcess[str]:
    """Unless `thorough`, it leaves out boundary values, chains of calls, and the upload, which starts a process."""
    http = service.http
    http.put("/items", json=[{"id": "a"}, {"id": "b"}]).raise_for_status()
    http.put("/slots/trial", json={"variants": [{"name": "x"}, {"name": "y"}]}).raise_for_status()
    for answer in http.post("/recommend", json=[{}, {"slot": "trial"}] * 10).json():
        http.post("/feedback", json={"impression": answer["items"][0]["impression"]}).raise_for_status()
    (folder / "schemathesis.toml").write_text(_CONFIGURATION)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {service.key}", "--checks", _CHECKS, "--max-redirects", "0"),
        *("--max-examples", str(examples), "--seed", str(seed), "--suppress-health-check", "all"),
        *(() if thorough else ("--phases", "fuzzing", "--exclude-path", "/items/import")),
    ]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def schema(examples: int = 100, seed: int = 1) -> None:
    """Send made-up requests to every route, and check each reply against the OpenAPI document."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), ENNUI_REDIS_PATIENCE_SECONDS="10") as service,
    ):
        finished = check_schema(service, Path(folder), examples=examples, seed=seed, thorough=True)
        errors = [line for line in service.log.read_text().splitlines() if "Traceback" in line]
    print(finished.stdout, *errors, sep="\n")
    if finished.returncode or errors:
        raise EnnuiError("the service broke its schema")


if __name__ == "__main__":
    run(schema)
