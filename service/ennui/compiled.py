"""Numba, with types that mypy checks: of functions, and of the records that compiled code works on."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Generic, TypeAlias, TypeVar, cast, get_args, get_type_hints, overload

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., object])
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Int32: TypeAlias = Annotated[int, "<i4"]
Float32: TypeAlias = Annotated[float, "<f4"]

# Numba compiles a function again for each literal or narrower type that it is called with. These prevent that.
as_int = cast(Callable[[Any], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)

_REORDERING = {"reassoc", "contract", "arcp", "nsz"}  # sums may use vectors; infinities keep their meaning
_INNER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


class Record:
    """Never instantiated. A subclass's annotations lay out one row of a `Table`.

    A field is an int, a float, another record, or `Annotated` with NumPy's name for its type.
    """


R = TypeVar("R", bound=Record)


class Table(np.ndarray[Any, Any], Generic[R]):
    """What mypy is told of a structured array."""

    @overload  # type: ignore[override]
    def __getitem__(self, key: int) -> R: ...
    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | NDArray[Any]) -> "Table[R]": ...
    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError


class _Row(np.record):  # type: ignore[misc]
    """In Python, as in compiled code, a field such as `item` or `mean` comes before NumPy's method of that name."""

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in super().__getattribute__("dtype").fields else super().__getattribute__(name)


_DTYPES: dict[type, np.dtype[np.void]] = {}


def dtype_of(record: type) -> np.dtype[np.void]:
    def layout(hint: Any) -> Any:
        if isinstance(hint, type):
            return dtype_of(hint) if issubclass(hint, Record) else {int: "<i8", float: "<f8"}[hint]
        return get_args(hint)[1]

    if record not in _DTYPES:
        fields = [(name, layout(hint)) for name, hint in get_type_hints(record, include_extras=True).items()]
        _DTYPES[record] = np.dtype((_Row, np.dtype(fields, align=True)))
    return _DTYPES[record]


def table(record: type[R], length: int) -> Table[R]:
    return cast(Table[R], np.zeros(length, dtype_of(record)))


def _jit(function: Function, **options: Any) -> Function:
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def compiled(function: Function) -> Function:
    """Compile on first use and keep the result on disk."""
    return _jit(function, cache=True)


def inner(function: Function) -> Function:
    """For functions that only compiled code may call; Python must call their `py_func`. They may not allocate."""
    return _jit(function, fastmath=_REORDERING, **_INNER)


def inlined(function: Function) -> Function:
    """`inner`, for a function whose arguments would cost more to pass than its work does."""
    return _jit(function, fastmath=_REORDERING, forceinline=True, **_INNER)


def strict_inner(function: Function) -> Function:
    """`inner`, with arithmetic done as it is written."""
    return _jit(function, **_INNER)


def digest_of(*packages: str) -> str:
    """Of the source of these packages of Ennui, and of this file."""
    here = Path(__file__)
    sources = [here, *(path for package in packages for path in sorted((here.parent / package).glob("*.py")))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def entry(digest: str, *, allocates: bool = True) -> Callable[[Function], Function]:
    """`compiled`, for a function that calls into other files. Numba watches only its own, so a digest names it.

    One that allocates nothing need not count references, which makes it quicker to call.
    """

    def decorate(function: Function) -> Function:
        function.__qualname__ = f"{function.__name__}_{digest}"
        return _jit(function, cache=True, _nrt=allocates)

    return decorate
