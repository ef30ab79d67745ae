"""The entities on short paths between a question's topics, as in QA-GNN's retrieval.

Half paths grow from each topic and are joined where they meet. A path weighs the product of
`1 / sqrt(degree(a) * degree(b))` over its edges, and an entity's relevance is the weight of its paths.
"""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, int64, kernel
from model.jit.tables import affordable, largest, position_in

MAX_HOPS = 4
# A path within the question, or within the answer, says little about whether the two belong together.
_SAME_SIDE = 0.01
_MOST_REACHED, _MOST_SECOND_STEPS = 32_768, 32_768
_KEEP, _JOIN = range(2)


class _Search(NamedTuple):
    """Each reached entity has a slot in a sparse set, the topics first.

    weight, topic, via: `[slots, 8]`, the half paths that end there: for lengths 1 and 2, and for each side,
    the best two from different topics. That is enough to find a partner for any other half path.
    companions: `[slots, 2]`, the other inner slots of its best whole path, or -1.
    """

    slots: Ints
    nodes: Ints
    size: Ints
    degree: Ints
    weight: Floats
    topic: Ints
    via: Ints
    relevance: Floats
    best: Floats
    companions: Ints


@kernel
def bridged_nodes(adjacency: Adjacency, topics: Ints, num_question: int, hops: int, max_nodes: int) -> Ints:
    """The distinct `topics`, of which the first `num_question` are the question's, and then the best bridges."""
    count = len(topics)
    if count < 2 or hops < 2 or count >= max_nodes:
        return topics.copy()
    search = _new_search(len(adjacency.node_start) - 1, count + _MOST_REACHED)
    for slot in range(count):
        _reach(adjacency, search, topics[slot])
        column = 2 * (slot >= num_question)
        search.weight[slot, column], search.topic[slot, column] = np.sqrt(search.degree[slot]), slot
    rarest_first = largest(np.float32(1) / (search.degree[:count].astype(np.float32) + np.float32(1)), count)
    _reach_shared(adjacency, search, rarest_first)
    _spread(adjacency, search, rarest_first, count, int64(1), hops, int64(_KEEP))
    _spread(adjacency, search, rarest_first, count, int64(1), hops, int64(_JOIN))
    if hops > 2:
        near = search.size[0]
        worth = np.empty(near - count, np.float32)
        for slot in range(count, near):
            worth[slot - count] = max(search.weight[slot, 0], search.weight[slot, 2]) / search.degree[slot]
        sources = affordable(worth, search.degree[count:near], int64(_MOST_SECOND_STEPS)) + np.int32(count)
        if hops > 3:
            _spread(adjacency, search, sources, count, int64(2), hops, int64(_KEEP))
        _spread(adjacency, search, sources, count, int64(2), hops, int64(_JOIN))
    return _choose(search, count, max_nodes)


@kernel
def _new_search(num_nodes: int, capacity: int) -> _Search:
    capacity = min(capacity, num_nodes)
    return _Search(
        np.empty(num_nodes, np.int32),
        np.empty(capacity, np.int32),
        np.zeros(1, np.int32),
        np.empty(capacity, np.int32),
        np.empty((capacity, 8), np.float32),
        np.empty((capacity, 8), np.int32),
        np.empty((capacity, 8), np.int32),
        np.empty(capacity, np.float32),
        np.empty(capacity, np.float32),
        np.empty((capacity, 2), np.int32),
    )


@inlined
def _first_edge(adjacency: Adjacency, node: int) -> int:
    return int(adjacency.group_start[adjacency.node_start[node]])


@inlined
def _reach(adjacency: Adjacency, search: _Search, node: int) -> int:
    """The slot of `node`, which gets one if there is room; else -1."""
    slot = position_in(search.slots, search.nodes, 0, search.size[0], node)
    if slot < 0 and search.size[0] < len(search.nodes):
        slot = search.slots[node] = search.size[0]
        search.size[0] += 1
        search.nodes[slot] = node
        search.degree[slot] = _first_edge(adjacency, node + 1) - _first_edge(adjacency, node)
        search.relevance[slot] = search.best[slot] = 0
        for column in range(8):
            search.weight[slot, column], search.topic[slot, column], search.via[slot, column] = 0, -1, -1
    return slot


@kernel
def _reach_shared(adjacency: Adjacency, search: _Search, topics: Ints) -> None:
    """Neighbours of two topics come first, so that a hub's other neighbours cannot crowd them out."""
    seen = np.zeros((len(search.slots) >> 6) + 1, np.int64)
    for topic in topics:
        node = search.nodes[topic]
        neighbours = adjacency.neighbour[_first_edge(adjacency, node) : _first_edge(adjacency, node + 1)]
        for neighbour in neighbours:
            if seen[neighbour >> 6] >> (neighbour & 63) & 1:
                _reach(adjacency, search, neighbour)
        for neighbour in neighbours:
            seen[neighbour >> 6] |= 1 << (neighbour & 63)


@kernel
def _spread(
    adjacency: Adjacency, search: _Search, sources: Ints, num_topics: int, length: int, hops: int, task: int
) -> None:
    """Extend the half paths at `sources` by a step, to `length`, and keep them or join them to the kept ones."""
    for source in sources:
        node, via = search.nodes[source], source if length == 2 else -1
        for edge in range(_first_edge(adjacency, node), _first_edge(adjacency, node + 1)):
            neighbour = adjacency.neighbour[edge]
            if task == _KEEP and hops > 2:
                slot = _reach(adjacency, search, neighbour)
            else:
                slot = position_in(search.slots, search.nodes, 0, search.size[0], neighbour)
            if slot < num_topics or slot == source:
                continue
            for column in range(4):
                topic, side = search.topic[source, column], column & 2
                if topic < 0:
                    continue
                weight = search.weight[source, column] / search.degree[source]
                if task == _KEEP:
                    _keep(search, slot, 4 * (length - 1) + side, weight, topic, via)
                else:
                    _join(search, slot, 4 * min(length, hops - length), side, weight, topic, via)


@inlined
def _keep(search: _Search, slot: int, first: int, weight: float, topic: int, via: int) -> None:
    weights, topics, vias = search.weight, search.topic, search.via
    column = first if topic == topics[slot, first] or weight > weights[slot, first] else first + 1
    if weight > weights[slot, column]:
        if column == first and topic != topics[slot, first]:
            weights[slot, first + 1], topics[slot, first + 1] = weights[slot, first], topics[slot, first]
            vias[slot, first + 1] = vias[slot, first]
        weights[slot, column], topics[slot, column], vias[slot, column] = weight, topic, via


@inlined
def _join(search: _Search, slot: int, columns: int, side: int, weight: float, topic: int, via: int) -> None:
    for column in range(columns):
        other_topic, other_via = search.topic[slot, column], search.via[slot, column]
        if other_topic >= 0 and other_topic != topic and (via < 0 or other_via != via):
            whole = weight * search.weight[slot, column] / search.degree[slot]
            if column & 2 == side:
                whole *= _SAME_SIDE
            _credit(search, slot, whole, via, other_via)
            _credit(search, via, whole, slot, other_via)
            _credit(search, other_via, whole, slot, via)


@inlined
def _credit(search: _Search, slot: int, weight: float, first: int, second: int) -> None:
    if slot >= 0:
        search.relevance[slot] += weight
        if weight > search.best[slot]:
            search.best[slot], search.companions[slot, 0], search.companions[slot, 1] = weight, first, second


@kernel
def _choose(search: _Search, num_topics: int, max_nodes: int) -> Ints:
    """An entity comes with the rest of its best path or not at all, so that each still bridges."""
    bridges = np.flatnonzero(search.relevance[: search.size[0]])
    chosen, taken = np.empty(max_nodes, np.int32), np.zeros(search.size[0], np.bool_)
    for count in range(num_topics):
        chosen[count] = search.nodes[count]
    count = num_topics
    for position in largest(search.relevance[bridges], 2 * max_nodes):
        slot = bridges[position]
        path = (slot, int64(search.companions[slot, 0]), int64(search.companions[slot, 1]))
        needed = 0
        for each in path:
            needed += each >= 0 and not taken[each]
        if taken[slot] or count + needed > max_nodes:
            continue
        for each in path:
            if each >= 0 and not taken[each]:
                taken[each], chosen[count] = True, search.nodes[each]
                count += 1
    return chosen[:count]
