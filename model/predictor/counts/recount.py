"""Counting one rule afresh, for a version of the graph whose rules were kept from an earlier one."""

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import Adjacency, answers_of
from model.jit.compiling import kernel
from model.predictor.counts.index import Index

# Paths walked for one rule. Past it, the rule is counted from some of the entities.
_WORK = 500_000


def count_rule(index: Index, body: tuple[int, ...], role: int) -> tuple[int, int]:
    """Of the pairs that simple paths with the roles of `body` join: those that `role` joins too, and all."""
    adjacency, roles = index.adjacency, np.array([index.own_role(step) for step in body], np.int64)
    groups = np.flatnonzero(adjacency.role == roles[0])
    starts = np.searchsorted(adjacency.node_start, groups, side="right") - 1
    return _count(adjacency, np.random.default_rng(0).permutation(starts), roles, index.own_role(role))


@kernel
def _count(adjacency: Adjacency, starts: Ints, body: Ints, role: int) -> tuple[int, int]:
    reached_from = np.full(len(adjacency.node_start) - 1, -1, np.int32)
    node, parent = np.empty(_WORK, np.int64), np.empty(_WORK, np.int64)
    support = pairs = last = 0
    for start in starts:
        if last == _WORK:
            break
        node[last], parent[last] = start, -1
        first, last = last, last + 1
        for step in body:
            frontier = last
            for path in range(first, frontier):
                for neighbour in answers_of(adjacency, node[path], step)[: _WORK - last]:
                    earlier = path
                    while earlier >= 0 and node[earlier] != neighbour:
                        earlier = parent[earlier]
                    if earlier < 0:
                        node[last], parent[last] = neighbour, path
                        last += 1
            first = frontier
        for end in node[first:last]:
            pairs += reached_from[end] != start
            reached_from[end] = start
        for answer in answers_of(adjacency, start, role):
            support += reached_from[answer] == start
    return support, pairs
