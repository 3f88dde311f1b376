"""Progress and results on a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from ennui.simulation.study import Advance, Result
from ennui.simulation.world import World


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Advance]:
    """On standard error, so that results can be piped."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total))


def plus_minus(value: float, error: float | None, style: str) -> str:
    return format(value, style) + ("" if error is None else f" ± {error:{style}}")


def results_table(results: list[Result], name: str, world: World) -> Table:
    seeds = len(results[0].earned)
    spread = f"mean of {seeds} seeds ± standard error" if seeds > 1 else "one seed"
    table = Table("Policy", title=Text(f"{name}: {world.requests:,} requests, {spread}"))
    scale, style = (1, ".4f") if world.is_paper else (100, ".2f")
    for heading in ("Reward a request" if world.is_paper else "Clicks per 100", "Range of seeds", "Regret"):
        table.add_column(heading, justify="right")
    for result in results:
        row = result.summary()
        table.add_row(
            Text(result.policy, overflow="fold"),
            plus_minus(scale * row["reward_per_request"], row["reward_stderr"] and scale * row["reward_stderr"], style),
            f"{scale * row['reward_min']:{style}} to {scale * row['reward_max']:{style}}",
            plus_minus(row["regret"], row["regret_stderr"], ",.0f"),
        )
    return table
