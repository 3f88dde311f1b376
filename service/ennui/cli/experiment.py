"""`ennui experiment`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ennui.cli.printing import amount, plain
from ennui.errors import InvalidError

if TYPE_CHECKING:
    from ennui.contract.reports import ExperimentReport


def experiment(
    slot: Annotated[str, typer.Argument()] = "default",
    number: Annotated[int | None, typer.Option(min=1, help="An earlier experiment; the first is 1.")] = None,
    every: Annotated[bool, typer.Option("--all", help="All of the slot's experiments, newest first.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each experiment.")] = False,
    promote: Annotated[
        str | None, typer.Option(metavar="VARIANT", help="End the experiment and give this variant all the traffic.")
    ] = None,
) -> None:
    """Show a slot's A/B results. It is safe to look as often as you like."""
    from ennui.cli.connect import connect
    from ennui.client import route
    from ennui.contract.reports import ExperimentReport, Experiments

    if (number is not None) + every + (promote is not None) > 1:
        raise InvalidError("give only one of --number, --all and --promote")
    with connect() as client:
        if promote is not None:
            client.promote(slot, promote)
            typer.echo(f"{promote} now gets all the traffic of {slot}.", err=True)
        if every:
            reports = client.get(route("slots", slot, "experiments"), Experiments).experiments
        else:
            reports = [client.get(route("slots", slot, "experiment"), ExperimentReport, number=number)]
    if not reports:
        typer.echo(f"{slot} has had no experiment.", err=True)
    for report in reports:
        if as_json:
            print(report.model_dump_json())
        else:
            show_experiment(slot, report)


def show_experiment(slot: str, report: "ExperimentReport") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    unit = "impression" if report.variants[0].requests is None else "request"
    figures = ("Share", f"{unit.title()}s", plain(report.goal or "Reward"), f"Per {unit}", "Lift", "95% interval")
    table = Table(
        Column("Variant", overflow="fold"),
        *(Column(heading, justify="right", no_wrap=True) for heading in figures),
        box=None,
        pad_edge=False,
    )
    for variant in report.variants:
        trials = variant.impressions if variant.requests is None else variant.requests
        table.add_row(
            variant.name,
            f"{variant.share:.1%}",
            f"{trials:,}",
            amount(variant.reward),
            f"{variant.reward / trials:.4g}" if trials else "-",
            "-" if variant.lift is None or variant is report.variants[0] else f"{variant.lift:+.1%}",
            "{:+.1%} to {:+.1%}".format(*variant.lift_interval) if variant.lift_interval else "-",
        )
    end = "now" if report.ended_at is None else _time(report.ended_at)
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"Experiment {report.number} of {slot}, from {_time(report.started_at)} to {end}", soft_wrap=True)
    console.print(table)
    for variant in report.variants:
        others = [f"{name} {each.count:,}, worth {amount(each.value)}" for name, each in variant.events.items()]
        if report.goal or others:
            console.print(
                plain("; ".join([f"{variant.name}: clicks {amount(variant.clicks)}", *others])), soft_wrap=True
            )
    console.print(report.verdict, soft_wrap=True, end="\n\n")


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
