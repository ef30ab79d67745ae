"""The facts nearest to some entities."""

import heapq

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import int64, kernel
from model.jit.tables import position_in

# A further hop is worth this share of the fact that leads to it, and less from an entity with many facts.
_PER_HOP = 0.25


@kernel
def nearest_facts(
    adjacency: Adjacency, topics: Ints, hops: int, most_facts: int, most_entities: int
) -> tuple[Ints, Ints]:
    """`[n, 3]` triples, each joined to the distinct `topics` by those before it, and the entities as they were met.

    An entity's relations take turns, so a hub's thousand links of one kind do not crowd out the others, and are
    not even read. A triple may come twice, once from each end.
    """
    node_start, role, group_start, neighbour = adjacency
    facts, entities = np.empty((most_facts, 3), np.int32), np.empty(max(most_entities, len(topics)), np.int32)
    positions, depth = np.empty(len(node_start) - 1, np.int32), np.zeros(len(entities), np.int64)
    worth = np.ones(len(entities))
    # Each entry: minus the worth of a group's next link, the position of its entity, the group, and that link.
    waiting = [(0.0, int64(0), int64(0), int64(0))][:0]
    num_facts, count, opened = 0, len(topics), 0
    for at in range(count):
        entities[at], positions[topics[at]] = topics[at], at
    while num_facts < most_facts and count < most_entities:
        for at in range(opened, count):
            for group in range(
                node_start[entities[at]], node_start[entities[at] + 1] if depth[at] < hops else 0
            ):
                heapq.heappush(waiting, (-worth[at], int64(at), int64(group), int64(group_start[group])))
        opened = count
        if not waiting:
            break
        cost, at, group, edge = heapq.heappop(waiting)
        if edge + 1 < group_start[group + 1]:
            heapq.heappush(
                waiting, (-worth[at] / np.sqrt(edge + 2 - group_start[group]), at, group, edge + 1)
            )
        near, far = entities[at], neighbour[edge]
        head, tail = (far, near) if role[group] & 1 else (near, far)
        facts[num_facts, 0], facts[num_facts, 1], facts[num_facts, 2] = head, role[group] >> 1, tail
        num_facts += 1
        if position_in(positions, entities, 0, count, far) < 0:
            degree = group_start[node_start[far + 1]] - group_start[node_start[far]]
            entities[count], positions[far], depth[count] = far, count, depth[at] + 1
            worth[count] = -cost * _PER_HOP / np.log2(2 + degree / 8)
            count += 1
    return facts[:num_facts], entities[:count]
