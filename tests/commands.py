"""Running `ennui` in this process, which spares each call an interpreter's start-up."""

import gc
import os
import sys
from typing import NamedTuple

import pytest

from ennui.cli import main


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
