"""The Lua scripts in `lua/`, and calls to them."""

import hashlib
from importlib.resources import files
from typing import NamedTuple, TypeAlias

from ennui.store.keys import FORMAT_VERSION

Argument: TypeAlias = bytes | str | int | float

EVENTS_PER_READ = 25_000  # 1.4 MB of a log

_FOLDER = files("ennui.store") / "lua"


class Call(NamedTuple):
    script: "Script"
    arguments: tuple[Argument, ...]  # as EVAL takes them: the number of keys, the keys, then the rest


class Script:
    def __init__(self, name: str, *, even_when_full: bool = False) -> None:
        text = (_FOLDER / f"{name}.lua").read_text()
        if even_when_full:
            text = text.replace("#!lua\n", "#!lua flags=allow-oom\n")
        text = text.replace("--include log", (_FOLDER / "log.lua").read_text())
        self.source = text.replace("FORMAT_VERSION", str(FORMAT_VERSION)).replace(
            "EVENTS_PER_READ", str(EVENTS_PER_READ)
        )
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, keys: tuple[str, ...], *arguments: Argument) -> Call:
        return Call(self, (len(keys), *keys, *arguments))
