"""`ennui backup` and `ennui restore`."""

from pathlib import Path
from typing import Annotated

import typer


def backup(
    file: Path, replace: Annotated[bool, typer.Option("--replace", help="Overwrite FILE if it exists.")] = False
) -> None:
    """Save the embedded store to FILE. The service may be running."""
    from ennui.settings import Settings
    from ennui.store.backup import back_up

    back_up(Settings(), file, replace=replace)
    print(f"Saved {file.stat().st_size:,} bytes to {file}. It holds the service's keys, so keep it private.")


def restore(
    file: Path, replace: Annotated[bool, typer.Option("--replace", help="Set aside the data that is there.")] = False
) -> None:
    """Load a backup into the embedded store. The service must be stopped."""
    from ennui.settings import Settings
    from ennui.store import backup

    kept = backup.restore(Settings(), file, replace=replace)
    print(f"Restored {file}." + (f" The data that it replaced is in {kept}." if kept else ""))
