"""Programs from conda-forge, installed into the user's cache on first use."""

import asyncio
import fcntl
import re
from pathlib import Path

from platformdirs import user_cache_path

from ennui.errors import UnavailableError


def program(package: str, executable: str) -> Path:
    """The path of `executable` from the package that the match spec `package` names."""
    prefix = user_cache_path("ennui", ensure_exists=True) / re.sub(r"[^\w.]+", "-", package)
    complete = prefix / ".complete"
    with Path(f"{prefix}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            try:
                asyncio.run(_install(package, prefix))
            except Exception as error:  # rattler's errors share no base class
                raise UnavailableError(f"{package} could not be installed from conda-forge: {error}") from error
            complete.touch()
    return prefix / "bin" / executable


async def _install(package: str, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
