"""A graph as each node's neighbours, grouped by role.

A role is a relation with a direction: `2 * relation` for a node that is the head, and `2 * relation + 1`
for the tail. So `role ^ 1` is the role at the other end, and a node with a role is a question whose
answers are the neighbours in that group.
"""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Ints
from model.jit.compiling import inlined, int64, kernel


class Adjacency(NamedTuple):
    """Two levels of compressed rows, all int32 and sorted: nodes own groups, and groups own neighbours.

    node_start: `[num_nodes + 1]` into the groups.
    role: `[num_groups]`.
    group_start: `[num_groups + 1]` into `neighbour`.
    neighbour: `[2 * num_triples]`.
    """

    node_start: Ints
    role: Ints
    group_start: Ints
    neighbour: Ints

    @property
    def num_nodes(self) -> int:
        return len(self.node_start) - 1

    def degrees(self) -> Ints:
        return np.diff(self.group_start[self.node_start])

    def roles_of(self, node: int) -> Ints:
        return self.role[self.node_start[node] : self.node_start[node + 1]]

    def main_role(self, node: int) -> int:
        """The role in which the node has the most neighbours, or -1 if it has none."""
        first, last = self.node_start[node : node + 2]
        if first == last:
            return -1
        return int(self.role[first + np.diff(self.group_start[first : last + 1]).argmax()])

    def group_sizes(self) -> Ints:
        return np.diff(self.group_start)

    def group_nodes(self) -> Ints:
        return np.repeat(np.arange(self.num_nodes, dtype=np.int32), np.diff(self.node_start))


def build_adjacency(triples: Ints, num_nodes: int, num_relations: int) -> Adjacency:
    """`triples`: `[n, 3]`, in which those of one relation are sorted by head and tail."""
    return Adjacency(*_group_edges(np.ascontiguousarray(triples, np.int32), num_nodes, num_relations))


def as_questions(triples: Ints) -> Ints:
    """`[2 * n, 3]` rows of anchor, role and answer: each triple's tail question, then each head question."""
    forwards = triples * np.array([1, 2, 1], np.int32)
    return np.concatenate([forwards, forwards[:, ::-1] + np.array([0, 1, 0], np.int32)])


@inlined
def find_group(adjacency: Adjacency, node: int, role: int) -> int:
    """The group of `node` for `role`, or -1."""
    low, end = adjacency.node_start[node], adjacency.node_start[node + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if adjacency.role[middle] < role:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < end and adjacency.role[low] == role else -1


@kernel
def answers_of(adjacency: Adjacency, node: int, role: int) -> Ints:
    group = find_group(adjacency, node, role)
    if group < 0:
        return adjacency.neighbour[:0]
    return adjacency.neighbour[adjacency.group_start[group] : adjacency.group_start[group + 1]]


@kernel
def are_stated(adjacency: Adjacency, triples: Ints) -> np.typing.NDArray[np.bool_]:
    stated = np.zeros(len(triples), np.bool_)
    for row in range(len(triples)):
        tails = answers_of(adjacency, int64(triples[row, 0]), 2 * triples[row, 1])
        position = np.searchsorted(tails, triples[row, 2])
        stated[row] = position < len(tails) and tails[position] == triples[row, 2]
    return stated


@kernel
def _group_edges(triples: Ints, num_nodes: int, num_relations: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Two counting sorts, by relation and then by node."""
    count = len(triples)
    relation_start = np.zeros(num_relations + 2, np.int32)
    edge_start = np.zeros(num_nodes + 2, np.int32)
    for row in range(count):
        relation_start[triples[row, 1] + 2] += 1
        edge_start[triples[row, 0] + 2] += 1
        edge_start[triples[row, 2] + 2] += 1
    for relation in range(num_relations):
        relation_start[relation + 2] += relation_start[relation + 1]
    for node in range(num_nodes):
        edge_start[node + 2] += edge_start[node + 1]

    ends = np.empty((count, 2), np.int32)
    for row in range(count):
        slot = relation_start[triples[row, 1] + 1]
        relation_start[triples[row, 1] + 1] = slot + 1
        ends[slot, 0], ends[slot, 1] = triples[row, 0], triples[row, 2]

    neighbour = np.empty(2 * count, np.int32)
    role = np.empty(2 * count, np.int32)
    for edge_role in range(2 * num_relations):
        side = edge_role & 1
        for row in range(relation_start[edge_role >> 1], relation_start[(edge_role >> 1) + 1]):
            slot = edge_start[ends[row, side] + 1]
            edge_start[ends[row, side] + 1] = slot + 1
            neighbour[slot], role[slot] = ends[row, 1 - side], edge_role

    node_start = np.empty(num_nodes + 1, np.int32)
    group_start = np.empty(2 * count + 1, np.int32)
    groups = 0
    for node in range(num_nodes):
        node_start[node] = groups
        last = np.int32(-1)
        for edge in range(edge_start[node], edge_start[node + 1]):
            if role[edge] != last:
                last = role[edge]
                role[groups], group_start[groups] = last, edge
                groups += 1
    node_start[num_nodes], group_start[groups] = groups, 2 * count
    return node_start, role[:groups].copy(), group_start[: groups + 1].copy(), neighbour
