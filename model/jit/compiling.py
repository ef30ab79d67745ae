"""The ways in which kernels are compiled."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np

_P = ParamSpec("_P")
_R = TypeVar("_R")

prange = cast(Callable[[int], range], numba.prange)

# Casts inside kernels. A kernel is compiled once for each set of argument types, so integers are passed wide.
int64 = cast(Callable[[Any], int], np.int64)
float32 = cast(Callable[[Any], float], np.float32)


@cache
def _digest(name: str) -> str:
    """Of a module's source, of the constants that it has imported, and of its own imports from `model`."""
    module = sys.modules[name]
    parts = [Path(module.__file__ or "").read_text(encoding="utf-8")]
    for key, value in vars(module).items():
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        if isinstance(value, int | float):
            parts.append(f"{key}={value}")
        elif isinstance(home, str) and home.startswith("model.") and not f"{home}.".startswith(f"{name}."):
            parts.append(_digest(home))
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:8]


def _compile(function: Callable[_P, _R], **options: object) -> Callable[_P, _R]:
    # Numba's cache does not notice a change to a kernel that this one calls from another file.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiler = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Callable[_P, _R], compiler(function))


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Serial and free of the GIL, so any thread of any process may call it."""
    return _compile(function, cache=True)


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A step of an inner loop, which neither makes nor returns an array.

    Without `_nrt=False` each call would count references to its arguments, atomically, at more than its own cost.
    It is cached only as part of its callers: two processes that save it for different types could mix them up.
    """
    return _compile(function, forceinline=True, _nrt=False)


def parallel_kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Multi-threaded. Not for the gateway: without OpenMP, two concurrent calls abort the process."""
    # Only `prange` loops are worth threads, and parallelising the rest costs compile time.
    others = ("comprehension", "reduction", "setitem", "numpy", "stencil", "fusion")
    return _compile(function, cache=True, parallel=dict.fromkeys(others, False))
