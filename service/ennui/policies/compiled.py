"""Numba, with the wrapped function's types kept."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
