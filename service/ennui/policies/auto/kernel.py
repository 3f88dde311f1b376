"""How the rule's functions are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from ennui.policies.compiled import Function

# Numba compiles a function again for each literal or narrower type that it is called with. These prevent that.
as_int = cast(Callable[[Any], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)


def inner(function: Function) -> Function:
    """For functions that only compiled code calls. They may not allocate, and so count no references."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def array(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> Any:
    """An argument's type. A read-only one accepts writable arrays too."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


def entry(function: Callable[..., Any], *types: Any) -> Callable[..., Any]:
    """Compile for these types alone, and keep the result on disk until any of the rule's files changes.

    Numba watches only a function's own file, so the digest of the others goes into the name that it is cached under.
    """
    sources = sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    function.__qualname__ = f"{function.__name__}_{digest}"
    return cast(Callable[..., Any], numba.njit(types, cache=True, error_model="numpy")(function))
