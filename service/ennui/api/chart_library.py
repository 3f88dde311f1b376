"""Vega-Lite for the browser, bundled by vl-convert. That takes a JavaScript engine, so a child process does it."""

import asyncio
import sys
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from ennui.errors import UnavailableError

_BUNDLE = "import sys, vl_convert; open(sys.argv[1], 'wb').write(vl_convert.javascript_bundle().encode())"


class ChartLibrary:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._path: Path | None = None

    async def path(self) -> Path:
        async with self._lock:
            if self._path is None or not self._path.exists():
                try:
                    self._path = await _bundle_in(user_cache_path("ennui"))
                except OSError:  # the cache is read-only
                    self._path = await _bundle_in(Path(self._spare_folder.name))
            return self._path

    @cached_property
    def _spare_folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="ennui-charts-")


async def _bundle_in(folder: Path) -> Path:
    path = folder / f"charts-{version('vl-convert-python')}.js"
    if not path.exists():
        await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:  # another worker must never see half a file
            draft = Path(scratch) / path.name
            child = await asyncio.create_subprocess_exec(sys.executable, "-Pc", _BUNDLE, draft)
            if await child.wait():
                raise UnavailableError(f"the chart library could not be bundled (status {child.returncode})")
            draft.replace(path)
    return path
