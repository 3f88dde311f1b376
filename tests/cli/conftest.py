import json

import pytest

from tests.calls import ok
from tests.commands import RefusedError, run_ennui


@pytest.fixture(params=["command", "upload"])
def load(request, service, capfd, tmp_path):
    """Imports text or bytes, and gives the report."""

    def by_command(content, name="news.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        flags = [
            f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()
        ]
        status, out, err = run_ennui(service.env, capfd, "import", tmp_path / name, "--json", *flags)
        if status and "ennui: " in err:
            raise RefusedError(err)
        return json.loads(err if "dry_run" in options else out)

    def by_upload(content, name="news.csv", **options):
        response = service.http.post("/items/import", content=content, params={"filename": name, **options})
        if response.status_code == 422:
            raise RefusedError(response.json()["detail"])
        return ok(response)

    return by_command if request.param == "command" else by_upload
