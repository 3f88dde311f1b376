"""Running the manual's examples; and `ennui` in this process, which spares each call an interpreter's start-up."""

import gc
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ennui.cli import main

ROOT = Path(__file__).parents[1]


class RefusedError(Exception):
    """An import took nothing from its file."""


class Finished(NamedTuple):
    status: int
    out: str
    err: str


def run_ennui(env, capfd, *arguments):
    thresholds = gc.get_threshold()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in env.items():
            patch.setenv(name, value)
        patch.setattr(sys, "argv", ["ennui", *map(str, arguments)])
        patch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it.
        patch.setattr(os, "setpriority", lambda *_: None)  # It could not be raised again for the tests that follow.
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
    gc.set_threshold(*thresholds)
    return Finished(stop.value.code, *capfd.readouterr())


def run_example(service, page, holding):
    """The one shell example of a page of the manual that holds this text, run as written against the service."""
    (example,) = [
        block for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S) if holding in block
    ]
    script = example.replace("http://127.0.0.1:8000", service.url).replace(".venv", sys.prefix)
    env = service.env | {"PATH": f"{Path(sys.executable).parent}:{service.env['PATH']}"}
    return subprocess.run(["bash", "-ec", script], cwd=ROOT, env=env, check=True, capture_output=True, text=True).stdout
