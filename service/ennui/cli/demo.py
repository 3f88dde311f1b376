"""`ennui demo`."""

from typing import Annotated

import typer


def demo(
    policy: Annotated[
        str, typer.Option(metavar="NAME", help="What to test against random rotation: a name, or settings as JSON.")
    ] = "auto",
    host: Annotated[str, typer.Option(help="Use 0.0.0.0 to take calls from other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
) -> None:
    """See it work: sample stories, a simulated audience and the dashboard, on a throwaway store."""
    from ennui.demo.run import run

    run(policy, host, port)
