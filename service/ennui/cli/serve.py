"""`ennui serve` and `ennui key`."""

from typing import Annotated

import typer

from ennui.errors import InvalidError


def serve(
    host: Annotated[str, typer.Option(help="Use 0.0.0.0 to take calls from other machines.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Processes. One for each core is enough.")] = 1,
) -> None:
    """Run the service, on ENNUI_REDIS_URL or else on an embedded server."""
    from ennui.api import server
    from ennui.settings import Settings

    server.serve(Settings(), host, port, workers)


def key(rotate: Annotated[bool, typer.Option("--rotate", help="Replace it first.")] = False) -> None:
    """Print the admin key."""
    from ennui.settings import Settings
    from ennui.store.admin_key import find_admin_key

    settings = Settings()
    if rotate and settings.admin_key:
        raise InvalidError("the key comes from ENNUI_ADMIN_KEY, so change it there and restart the service")
    print(find_admin_key(settings, rotate=rotate))
