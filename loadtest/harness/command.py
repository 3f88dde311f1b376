"""Run a function as one of `loadtest`'s commands."""

import sys
from collections.abc import Callable

import typer

from ennui.errors import EnnuiError


def run(command: Callable[..., None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(command)
    try:
        app()
    except EnnuiError as error:
        sys.exit(f"loadtest: {error}")
