"""Dense matrices in kernels, small enough to stay in the cache."""

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

from kgserve.arrays import Floats, Ints
from model.jit.compiling import inlined, int64, kernel
from model.jit.simd import SIMD_WIDTH, load, multiply_add, splat, store

LINE = 16  # floats in a cache line
# As many rows of sums as the registers hold, and as many rows of a factor as stay in the cache.
_ROWS = 4 if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else 2
_DEPTH = 160


@kernel
def empty_matrix(rows: int, columns: int) -> Floats:
    """It starts on a cache line, as torch's do. In Numba's own, half of the widest loads would straddle two."""
    spare = np.empty(rows * columns + LINE, np.float32)
    start = -int64(spare.ctypes.data) // 4 % LINE
    return spare[start : start + rows * columns].reshape(rows, columns)


@inlined
def add_product(left: Floats, right: Floats, sums: Floats) -> None:
    """`sums += left @ right`, rounded alike for every row. `left` may be transposed."""
    end = len(left) - 1
    for start in range(0, len(right), _DEPTH):
        for column in range(0, right.shape[1], SIMD_WIDTH):
            for row in range(0, len(left), _ROWS):
                rows = (row, min(row + 1, end), min(row + 2, end), min(row + 3, end))
                a, b = load(sums, rows[0], column), load(sums, rows[1], column)
                c, d = load(sums, rows[2], column), load(sums, rows[3], column)
                for inner in range(start, min(start + _DEPTH, len(right))):
                    factor, at = load(right, inner, column), np.uint64(inner)
                    a = multiply_add(splat(left[np.uint64(rows[0]), at]), factor, a)
                    b = multiply_add(splat(left[np.uint64(rows[1]), at]), factor, b)
                    c = multiply_add(splat(left[np.uint64(rows[2]), at]), factor, c)
                    d = multiply_add(splat(left[np.uint64(rows[3]), at]), factor, d)
                store(sums, rows[0], column, a)
                store(sums, rows[1], column, b)
                if _ROWS == 4:  # else the compiler drops `c` and `d`
                    store(sums, rows[2], column, c)
                    store(sums, rows[3], column, d)


@inlined
def clear(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(0, matrix.shape[1], SIMD_WIDTH):
            store(matrix, row, column, splat(0))


@inlined
def copy_into(target: Floats | Ints, source: Floats | Ints) -> None:
    """`target[:] = source`, whose error message alone takes seconds to compile."""
    for position in range(len(source)):
        target[position] = source[position]
