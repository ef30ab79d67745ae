"""The ways in which kernels are compiled."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np

_P = ParamSpec("_P")
_R = TypeVar("_R")

prange = cast(Callable[[int], range], numba.prange)

# Casts inside kernels. A kernel is compiled once for each set of argument types, so integers are passed wide.
int64 = cast(Callable[[Any], int], np.int64)
float32 = cast(Callable[[Any], float], np.float32)


_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (model[\w.]*) import ([\w, ]*)", re.MULTILINE)


@cache
def _digest(module: str) -> str:
    """Of a module's source, and of all that it imports from this package."""
    path = _ROOT / f"{module.replace('.', '/')}.py"
    if not path.is_file():
        return ""
    source = path.read_text(encoding="utf-8")
    imported = (
        _digest(package) or "".join(_digest(f"{package}.{name}") for name in names.split(", "))
        for package, names in _IMPORT.findall(source)
    )
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:8]


def _compile(function: Callable[_P, _R], **options: object) -> Callable[_P, _R]:
    # Numba's cache does not notice a change to a kernel that this one calls from another file.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    return cast(
        Callable[_P, _R], numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    )


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Serial and free of the GIL, so any thread of any process may call it."""
    return _compile(function)


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A step of an inner loop, which neither makes nor returns an array.

    Without `_nrt=False` each call would count references to its arguments, atomically, at more than its own cost.
    """
    return _compile(function, forceinline=True, _nrt=False)


def parallel_kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Multi-threaded. Not for the gateway: without OpenMP, two concurrent calls abort the process."""
    # Only `prange` loops are worth threads, and parallelising the rest costs compile time.
    others = ("comprehension", "reduction", "setitem", "numpy", "stencil", "fusion")
    return _compile(function, parallel=dict.fromkeys(others, False))
