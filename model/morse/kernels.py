"""Fused message passing on the CPU. Widths are multiples of `SIMD_WIDTH`.

Neighbours of one role share their weights, so each group is summed first and weighted once. Every edge has
its inverse in an `Adjacency`, so a backward pass gathers as the forward pass does, with the roles of the other end.
Gradients of weights are summed for each chunk of nodes apart, as `[num_chunks, ...]`.
"""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, int64, kernel, parallel_kernel, prange
from model.jit.dense import LINE, add_product, clear, empty_matrix
from model.jit.prefetch import prefetch
from model.jit.simd import SIMD_WIDTH, add, load, multiply, multiply_add, splat, store, total

# Nodes whose mixed neighbours are multiplied by the bases while they are still in the cache.
_TILE = 32
_EDGES_PER_NODE, _EDGES_AHEAD = 8, 16


@kernel
def node_chunks(adjacency: Adjacency, count: int) -> Ints:
    """`[count + 1]` node boundaries that share the work evenly, a node costing as much as a few edges."""
    num_nodes = len(adjacency.node_start) - 1
    work = len(adjacency.neighbour) + _EDGES_PER_NODE * num_nodes
    bounds = np.full(count + 1, num_nodes, np.int64)
    chunk = 0
    for node in range(num_nodes):
        before = adjacency.group_start[adjacency.node_start[node]] + _EDGES_PER_NODE * node
        while chunk < count and before * count >= chunk * work:
            bounds[chunk] = node
            chunk += 1
    return bounds


@inlined
def _fetch(neighbour: Ints, edge: int, features: Floats, column: int) -> object:
    """The CPU cannot foresee where a group ends, so unasked it would wait for one row at a time."""
    later = neighbour[np.uint64(min(edge + _EDGES_AHEAD, len(neighbour) - 1))] * features.shape[1] + column
    prefetch(features, later)
    prefetch(features, later + LINE)
    return load(features, neighbour[np.uint64(edge)], column)


@inlined
def _sum_group(group_start: Ints, neighbour: Ints, group: int, features: Floats, column: int) -> object:
    sums = _fetch(neighbour, group_start[group], features, column)
    for edge in range(group_start[group] + 1, group_start[group + 1]):
        sums = add(sums, _fetch(neighbour, edge, features, column))
    return sums


@inlined
def _sum_scaled(
    group_start: Ints, neighbour: Ints, group: int, features: Floats, scale: Floats, column: int
) -> object:
    node = np.uint32(neighbour[group_start[group]])
    sums = multiply(splat(scale[node]), _fetch(neighbour, group_start[group], features, column))
    for edge in range(group_start[group] + 1, group_start[group + 1]):
        node = np.uint32(neighbour[edge])
        sums = multiply_add(splat(scale[node]), _fetch(neighbour, edge, features, column), sums)
    return sums


@inlined
def _accumulate(sums: Floats, row: int, column: int, left: object, right: object) -> None:
    store(sums, row, column, multiply_add(left, right, load(sums, row, column)))


@parallel_kernel
def convolve(
    adjacency: Adjacency,
    chunks: Ints,
    features: Floats,
    coefficients: Floats,
    scale: Floats,
    weights: Floats,
    result: Floats,
) -> None:
    """`result = blocks @ weights`, where `weights` is the bases and then the self-loop, one above another.

    A node's block for a basis is `scale[node] * sum(coefficients[role, basis] * features[neighbour])`.
    """
    node_start, role, group_start, neighbour = adjacency
    width, bases = features.shape[1], coefficients.shape[1]
    for chunk in prange(len(chunks) - 1):
        blocks = empty_matrix(int64(_TILE), len(weights))
        for first in range(chunks[chunk], chunks[chunk + 1], _TILE):
            last = min(first + _TILE, chunks[chunk + 1])
            clear(blocks)
            for node in range(first, last):
                for column in range(0, width, SIMD_WIDTH):
                    store(blocks, node - first, bases * width + column, load(features, node, column))
                    for group in range(node_start[node], node_start[node + 1]):
                        sums = multiply(
                            splat(scale[node]), _sum_group(group_start, neighbour, group, features, column)
                        )
                        for basis in range(bases):
                            share = splat(coefficients[np.uint32(role[group]), basis])
                            _accumulate(blocks, node - first, basis * width + column, share, sums)
            clear(result[first:last])
            add_product(blocks[: last - first], weights, result[first:last])


@parallel_kernel
def convolve_backward(
    adjacency: Adjacency,
    chunks: Ints,
    features: Floats,
    coefficients: Floats,
    scale: Floats,
    bases_abreast: Floats,
    transposed_weights: Floats,
    gradient: Floats,
    by_features: Floats,
    by_coefficients: Floats,
    by_weights_abreast: Floats,
) -> None:
    """Matrices abreast stand side by side. `transposed_weights` are each transposed, one above another."""
    node_start, role, group_start, neighbour = adjacency
    width, bases = features.shape[1], coefficients.shape[1]
    for chunk in prange(len(chunks) - 1):
        blocks = empty_matrix(int64(_TILE), len(transposed_weights))
        sent = empty_matrix(int64(_TILE), bases * width)
        for first in range(chunks[chunk], chunks[chunk + 1], _TILE):
            last = min(first + _TILE, chunks[chunk + 1])
            clear(blocks)
            clear(sent)
            add_product(features[first:last], bases_abreast, sent)
            for node in range(first, last):
                for column in range(0, width, SIMD_WIDTH):
                    store(blocks, node - first, bases * width + column, load(gradient, node, column))
                    for group in range(node_start[node], node_start[node + 1]):
                        other = np.uint32(role[group] ^ 1)
                        sums = _sum_scaled(group_start, neighbour, group, gradient, scale, column)
                        for basis in range(bases):
                            at = basis * width + column
                            _accumulate(blocks, node - first, at, splat(coefficients[other, basis]), sums)
                            product = total(multiply(load(sent, node - first, at), sums))
                            by_coefficients[chunk, other, basis] += product
            clear(by_features[first:last])
            add_product(blocks[: last - first], transposed_weights, by_features[first:last])
            add_product(features[first:last].T, blocks[: last - first], by_weights_abreast[chunk])


@parallel_kernel
def gated_sums(
    adjacency: Adjacency, chunks: Ints, features: Floats, gates: Floats, scale: Floats, result: Floats
) -> None:
    """`result[node] = scale[node] * sum(gates[role] * features[neighbour])`."""
    node_start, role, group_start, neighbour = adjacency
    for chunk in prange(len(chunks) - 1):
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for column in range(0, features.shape[1], SIMD_WIDTH):
                gated = splat(0)
                for group in range(node_start[node], node_start[node + 1]):
                    sums = _sum_group(group_start, neighbour, group, features, column)
                    gated = multiply_add(load(gates, role[group], column), sums, gated)
                store(result, node, column, multiply(splat(scale[node]), gated))


@parallel_kernel
def gated_sums_backward(
    adjacency: Adjacency,
    chunks: Ints,
    features: Floats,
    gates: Floats,
    scale: Floats,
    gradient: Floats,
    by_features: Floats,
    by_gates: Floats,
) -> None:
    """`by_features` has no rows if it is not wanted."""
    node_start, role, group_start, neighbour = adjacency
    for chunk in prange(len(chunks) - 1):
        table = by_gates[chunk]
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for column in range(0, features.shape[1], SIMD_WIDTH):
                own, gated = load(features, node, column), splat(0)
                for group in range(node_start[node], node_start[node + 1]):
                    sums = _sum_scaled(group_start, neighbour, group, gradient, scale, column)
                    gated = multiply_add(load(gates, role[group] ^ 1, column), sums, gated)
                    _accumulate(table, role[group] ^ 1, column, own, sums)
                if len(by_features):
                    store(by_features, node, column, gated)


@kernel
def role_means_backward(adjacency: Adjacency, gradient: Floats, by_table: Floats) -> None:
    """For the mean of a table's rows over each node's distinct roles."""
    node_start, role, _, _ = adjacency
    for node in range(len(gradient)):
        share = splat(1 / np.float32(node_start[node + 1] - node_start[node]))
        for column in range(0, gradient.shape[1], SIMD_WIDTH):
            for group in range(node_start[node], node_start[node + 1]):
                _accumulate(by_table, role[group], column, share, load(gradient, node, column))
