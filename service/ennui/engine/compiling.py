"""How the engine's functions, and those that call them, are compiled. None may allocate, so none counts references."""

import hashlib
from pathlib import Path
from typing import Any, cast

import numba

from ennui.compiled import Function
from ennui.evidence import events
from ennui.policies import base

_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(base.__file__), Path(events.__file__)]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def inner(function: Function) -> Function:
    """For functions that only compiled code calls."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """For those that Python calls. Numba's cache watches only a function's own file, so the name covers the rest."""
    function.__qualname__ += f"_{_DIGEST}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
