"""Fused message passing on the CPU. Widths are multiples of `LANES`.

Neighbours of one role share their weights, so each group is summed first and weighted once. Every edge has
its inverse in an `Adjacency`, so a backward pass is the forward pass with the roles of the other end.
"""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.adjacency import Adjacency
from model.compiled import inlined, kernel, parallel_kernel, prange
from model.lanes import LANES, add, load, multiply_add, splat, store

# Fixed, so that sums are taken in the same order whatever the number of threads.
_CHUNKS = 16


@kernel
def node_chunks(adjacency: Adjacency) -> Ints:
    """`[chunks + 1]` node boundaries that share the edges evenly."""
    num_nodes = len(adjacency.node_start) - 1
    bounds = np.full(_CHUNKS + 1, num_nodes, np.int64)
    chunk = 0
    for node in range(num_nodes):
        edges_before = adjacency.group_start[adjacency.node_start[node]]
        while chunk < _CHUNKS and edges_before * _CHUNKS >= chunk * len(adjacency.neighbour):
            bounds[chunk] = node
            chunk += 1
    return bounds


@inlined
def _sum_group(group_start: Ints, neighbour: Ints, group: int, features: Floats, column: int) -> object:
    total = load(features, neighbour[group_start[group]], column)
    for edge in range(group_start[group] + 1, group_start[group + 1]):
        total = add(total, load(features, neighbour[edge], column))
    return total


@parallel_kernel
def basis_blocks(
    adjacency: Adjacency, chunks: Ints, features: Floats, coefficients: Floats, scale: Floats, blocks: Floats
) -> None:
    """`blocks[node, basis, :] = scale[node] * sum(coefficients[role, basis] * features[neighbour])`."""
    node_start, role, group_start, neighbour = adjacency
    width, bases = features.shape[1], coefficients.shape[1]
    for chunk in prange(len(chunks) - 1):
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for column in range(0, bases * width, LANES):
                store(blocks, node, column, splat(0))
            for column in range(0, width, LANES):
                for group in range(node_start[node], node_start[node + 1]):
                    total = _sum_group(group_start, neighbour, group, features, column)
                    for basis in range(bases):
                        weight = splat(coefficients[role[group], basis] * scale[node])
                        at = basis * width + column
                        store(blocks, node, at, multiply_add(weight, total, load(blocks, node, at)))


@parallel_kernel
def gated_sums(
    adjacency: Adjacency, chunks: Ints, features: Floats, gates: Floats, scale: Floats, sums: Floats
) -> None:
    """`sums[node] = scale[node] * sum(gates[role] * features[neighbour])`."""
    node_start, role, group_start, neighbour = adjacency
    for chunk in prange(len(chunks) - 1):
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for column in range(0, features.shape[1], LANES):
                result = splat(0)
                for group in range(node_start[node], node_start[node + 1]):
                    total = _sum_group(group_start, neighbour, group, features, column)
                    result = multiply_add(load(gates, role[group], column), total, result)
                store(sums, node, column, multiply_add(splat(scale[node]), result, splat(0)))


@parallel_kernel
def role_products(
    adjacency: Adjacency, chunks: Ints, features: Floats, own: Floats, products: Floats
) -> None:
    """The gradient for weights that belong to roles, for each chunk of nodes.

    `products[chunk * num_roles + role, block, :] += own[node, block, :] * features[neighbour]`.
    """
    node_start, role, group_start, neighbour = adjacency
    width, num_roles = features.shape[1], len(products) // (len(chunks) - 1)
    for chunk in prange(len(chunks) - 1):
        for node in range(chunks[chunk], chunks[chunk + 1]):
            for group in range(node_start[node], node_start[node + 1]):
                row = np.int64(chunk) * num_roles + role[group]
                for column in range(0, width, LANES):
                    total = _sum_group(group_start, neighbour, group, features, column)
                    for at in range(column, own.shape[1], width):
                        store(
                            products,
                            row,
                            at,
                            multiply_add(load(own, node, at), total, load(products, row, at)),
                        )
