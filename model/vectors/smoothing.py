"""Sums over each node's neighbours, whatever their relation. Only workers call these."""

import numba
import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import kernel, parallel_kernel, prange
from model.jit.dense import LINE, empty_matrix
from model.jit.prefetch import prefetch
from model.jit.simd import SIMD_WIDTH, add, load, multiply, multiply_add, splat, store
from model.morse.kernels import node_chunks

_EDGES_AHEAD = 8


class Smoother:
    """Its matrices are `[num_nodes, width]`, as `padded` makes them."""

    def __init__(self, adjacency: Adjacency) -> None:
        self._edges = adjacency.group_start[adjacency.node_start], adjacency.neighbour
        self._chunks = node_chunks(adjacency, numba.get_num_threads())
        self.degrees = adjacency.degrees().astype(np.float32)

    def mix(
        self, rows: Floats, into: Floats, *, neighbours: Floats, own: Floats | float = 0, keep: float = 0
    ) -> Floats:
        """`into = neighbours * (the sum of the neighbours' rows) + own * rows + keep * into`, by node."""
        shares = np.empty((2, len(rows)), np.float32)
        shares[0], shares[1] = neighbours, own
        _mix(*self._edges, self._chunks, rows, shares, float(keep), into)
        return into

    def mean(self, rows: Floats) -> Floats:
        """Of each node's neighbours, as a new matrix."""
        return self.mix(rows, padded(rows), neighbours=1 / self.degrees.clip(min=1))


def padded(rows: Floats) -> Floats:
    """A copy as float32, with columns of zeros up to a width that the kernel takes."""
    width = rows.shape[1]
    matrix = empty_matrix(len(rows), width + -width % SIMD_WIDTH)
    matrix[:, :width], matrix[:, width:] = rows, 0
    return matrix


@kernel
def normalise(rows: Floats) -> Floats:
    """Give each row length 1, in place. A row of zeros stays."""
    for row in rows:
        squares = 1e-300
        for value in row:
            squares += np.float64(value) ** 2
        for column in range(len(row)):
            row[column] *= 1 / np.sqrt(squares)
    return rows


@parallel_kernel
def _mix(
    edge_start: Ints, neighbour: Ints, chunks: Ints, rows: Floats, shares: Floats, keep: float, into: Floats
) -> None:
    width = rows.shape[1]
    for chunk in prange(len(chunks) - 1):
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for column in range(0, width, SIMD_WIDTH):
                sums = splat(0)
                for edge in range(edge_start[node], edge_start[node + 1]):
                    if column == 0:
                        later = np.int64(neighbour[min(edge + _EDGES_AHEAD, len(neighbour) - 1)]) * width
                        for line in range(0, width, LINE):
                            prefetch(rows, later + line)
                    sums = add(sums, load(rows, neighbour[np.uint64(edge)], column))
                result = multiply(splat(keep), load(into, node, column))
                result = multiply_add(splat(shares[1, node]), load(rows, node, column), result)
                store(into, node, column, multiply_add(splat(shares[0, node]), sums, result))
