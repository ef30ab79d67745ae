"""The two ways in which kernels are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")

prange = cast(Callable[[int], range], numba.prange)


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Serial and free of the GIL, so any thread of any process may call it."""
    return cast(Callable[_P, _R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def parallel_kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Multi-threaded. Not for the gateway: without OpenMP, two concurrent calls abort the process."""
    # Only `prange` loops are worth threads, and parallelising the rest costs compile time.
    loops_only = dict.fromkeys(("comprehension", "reduction", "setitem", "numpy", "stencil", "fusion"), False)
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", parallel=loops_only)(function)
    return cast(Callable[_P, _R], compiled)
