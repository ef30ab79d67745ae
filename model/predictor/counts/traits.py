"""Traits, by which entities are compared.

A trait is a role together with a neighbour, such as "born in Lyon". The entities that have it are one
group of the adjacency, so that group's index names the trait.
"""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import float32, inlined, int64, kernel
from model.jit.tables import rough_log2


class Traits(NamedTuple):
    """`of_edge`: `[num_edges]` the trait that an edge gives its node. `inverse_norm`: `[num_nodes]`, for cosines."""

    of_edge: Ints
    inverse_norm: Floats


@inlined
def rarity_of(num_nodes: int, holders: int) -> float:
    """A trait's squared inverse document frequency."""
    return rough_log2(float32(1) + float32(num_nodes) / float32(holders)) ** 2


@kernel
def build_traits(adjacency: Adjacency, inverse: Ints) -> Traits:
    node_start, role, group_start, neighbour = adjacency
    num_nodes = len(node_start) - 1
    of_edge, inverse_norm = np.empty(len(neighbour), np.int32), np.empty(num_nodes, np.float32)
    for node in range(num_nodes):
        total = 1e-9
        for group in range(node_start[node], node_start[node + 1]):
            for edge in range(group_start[group], group_start[group + 1]):
                trait = of_edge[edge] = find_group(
                    adjacency, int64(neighbour[edge]), int64(inverse[role[group]])
                )
                total += rarity_of(num_nodes, group_start[trait + 1] - group_start[trait])
        inverse_norm[node] = total**-0.5
    return Traits(of_edge, inverse_norm)
