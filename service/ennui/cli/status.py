"""`ennui status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ennui.cli.printing import amount, plain

if TYPE_CHECKING:
    from rich.console import RenderableType

    from ennui.contract.reports import Overview, SlotReport


def status(
    slots: Annotated[list[str] | None, typer.Argument(help="By default, all of them.", show_default=False)] = None,
    top: Annotated[int, typer.Option(min=1, max=50, help="Items to list for each slot.")] = 5,
) -> None:
    """Show each slot, its leading items and what it has learned."""
    from rich.console import Console
    from rich.text import Text

    from ennui.cli.connect import connect
    from ennui.client import route
    from ennui.contract.reports import Overview, SlotReport

    console = Console(markup=False, emoji=False, highlight=False)
    with connect() as client:
        for name in slots or client.slots():
            slot = client.get(route("slots", name), SlotReport)
            overview = client.get(route("slots", name, "overview"), Overview)
            console.print(Text.assemble((plain(name), "bold"), f"  {_policies(slot)}"), soft_wrap=True)
            console.print(_totals(slot, overview), soft_wrap=True)
            for event, total in slot.events.items():
                goal = " (the goal)" if event == slot.settings.goal else ""
                console.print(f"{plain(event)}{goal}: {total.count:,}, worth {amount(total.value)}", soft_wrap=True)
            for warning in slot.warnings:
                console.print(f"Warning: {plain(warning)}", style="yellow", soft_wrap=True)
            console.print(_leaders(slot, overview, top))
            for line in _lessons(overview):
                console.print(line, soft_wrap=True)
            console.print()


def _policies(slot: "SlotReport") -> str:
    names = [plain(variant.name) for variant in slot.settings.variants]
    return f"experiment: {', '.join(names)}" if names else slot.settings.policy.name


def _totals(slot: "SlotReport", overview: "Overview") -> str:
    views = slot.views if slot.settings.confirm_views else slot.impressions
    return (
        f"Impressions {slot.impressions:,} | {_measure(slot)} {_rate(slot, slot.reward, views)} | "
        f"Never shown {overview.fresh:,} of {overview.eligible:,} | Retirements {overview.retirements:,}"
    )


def _leaders(slot: "SlotReport", overview: "Overview", top: int) -> "RenderableType":
    from rich.table import Column, Table

    if not overview.showing:
        return (
            "Nothing is showing yet." if overview.eligible else "No items to show: add some with `ennui import FILE`."
        )
    figures = (Column(heading, justify="right", no_wrap=True) for heading in ("Share", _measure(slot), "Views"))
    table = Table(*figures, Column("Item", no_wrap=True, ratio=1), box=None, pad_edge=False, expand=True)
    for item in overview.showing[:top]:
        rate, title = _rate(slot, item.reward, item.impressions), plain(str(item.data.get("title") or item.id))
        table.add_row(f"{item.share:.0%}", rate, f"{item.impressions:,}", title)
    return table


def _lessons(overview: "Overview") -> list[str]:
    lines = []
    for learner in overview.learners:
        if learner.learned.effects:
            name = ", ".join(filter(None, (learner.variant, learner.segment)))
            lines.append(f"Learned ({name}):" if name else "Learned:")
            lines += [f"  {effect.sentence}" for effect in learner.learned.effects]
    return [plain(line) for line in lines]


def _measure(slot: "SlotReport") -> str:
    return "Click rate" if slot.settings.reward_range == (0, 1) else "Mean reward"


def _rate(slot: "SlotReport", reward: float, views: int) -> str:
    return format(reward / views, ".1%" if slot.settings.reward_range == (0, 1) else ".3g") if views else "-"
