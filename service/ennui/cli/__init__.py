"""The `ennui` command. Each command imports what is slow to load only when it runs."""

import sys

import typer

from ennui.cli.backup import backup, restore
from ennui.cli.demo import demo
from ennui.cli.experiment import experiment
from ennui.cli.export import export
from ennui.cli.import_items import import_items
from ennui.cli.report import report
from ennui.cli.serve import key, serve
from ennui.cli.simulate import simulate
from ennui.cli.status import status
from ennui.errors import EnnuiError

app = typer.Typer(
    help="A recommendation service that knows when people are bored.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(serve)
app.command()(key)
app.command()(status)
app.command("import")(import_items)
app.command()(export)
app.command()(experiment)
app.command()(report)
app.command()(backup)
app.command()(restore)
app.command()(simulate)


def main() -> None:
    try:
        app()
    except EnnuiError as error:
        print(f"ennui: {error}", file=sys.stderr)
        sys.exit(1)
