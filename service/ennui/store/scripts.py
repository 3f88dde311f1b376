"""The Lua scripts in `lua/`, and calls to them."""

import hashlib
import re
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
    def __init__(self, name: str, *, even_when_full: bool = False, **constants: int | str) -> None:
        """Each constant takes the place of its name in the script."""
        text = (_FOLDER / f"{name}.lua").read_text()
        if even_when_full:
            text = text.replace("#!lua\n", "#!lua flags=allow-oom\n")
        text = re.sub(r"--include (\w+)", lambda found: (_FOLDER / f"{found[1]}.lua").read_text(), text)
        for word, value in ({"FORMAT_VERSION": FORMAT_VERSION, "EVENTS_PER_READ": EVENTS_PER_READ} | constants).items():
            text = re.sub(rf"\b{word}\b", repr(value), text)
        self.source = text
        self.sha = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()

    def __call__(self, keys: tuple[str, ...], *arguments: Argument) -> Call:
        return Call(self, (len(keys), *keys, *arguments))
