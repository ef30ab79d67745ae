"""The triples among a few entities."""

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import kernel
from model.jit.tables import position_in

# A binary search costs about as much as reading this many neighbours.
_SEARCH_COST = 16


@kernel
def induced_edges(adjacency: Adjacency, nodes: Ints) -> Ints:
    """`[num_edges, 3]`: the head's position in the distinct `nodes`, the relation, and the tail's position."""
    node_start, role, group_start, neighbour = adjacency
    positions = np.empty(len(node_start) - 1, np.int32)
    for position in range(len(nodes)):
        positions[nodes[position]] = position
    edges, count = np.empty((4 * len(nodes), 3), np.int32), 0
    for head in range(len(nodes)):
        for group in range(node_start[nodes[head]], node_start[nodes[head] + 1]):
            if role[group] & 1:
                continue
            if count + len(nodes) > len(edges):
                edges = np.concatenate((edges, np.empty_like(edges)))
            tails = neighbour[group_start[group] : group_start[group + 1]]
            if len(tails) > _SEARCH_COST * len(nodes):
                tails = tails[np.minimum(np.searchsorted(tails, nodes), len(tails) - 1)]
                tails = tails[tails == nodes]
            for node in tails:
                tail = position_in(positions, nodes, 0, len(nodes), node)
                if tail >= 0:
                    edges[count, 0], edges[count, 1], edges[count, 2] = head, role[group] >> 1, tail
                    count += 1
    return edges[:count].copy()
