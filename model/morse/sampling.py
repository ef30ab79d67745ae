"""Compiled sampling for training: random walks, induced subgraphs, queries and negatives.

Each function draws from a SplitMix64 stream whose state is `random[0]`, so results follow from the seed alone.
"""

import numpy as np

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.adjacency import Adjacency, answers_of
from model.graph.hashing import mix
from model.jit.compiling import inlined, int64, kernel

_WALKS, _WALK_LENGTH = 10, 5  # the paper's n_rw and l_rw
_TRIES = 8
MASKED = -1e4


def stream(generator: np.random.Generator) -> Hashes:
    return generator.integers(0, 2**63, 1, dtype=np.uint64)


@inlined
def _below(random: Hashes, limit: int) -> int:
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    return int(int64(((mix(random[0]) >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@kernel
def walk_subgraphs(
    adjacency: Adjacency, count: int, rounds: int, restart_every: int, random: Hashes
) -> tuple[Ints, Ints, Ints]:
    """`count` subgraphs induced by random walks (section 4.1), as one disjoint graph.

    Each round of walks starts from an entity already reached, or from any entity every `restart_every` rounds.
    Gives each node's entity, `[count + 1]` where each subgraph's nodes start, and `[n, 3]` triples of nodes.
    """
    node_start, role, group_start, neighbour = adjacency
    node_of = np.full(len(node_start) - 1, -1, np.int32)
    entities = np.empty(count * rounds * (_WALKS * _WALK_LENGTH + 1), np.int32)
    starts, triples = np.zeros(count + 1, np.int32), np.empty((1024, 3), np.int32)
    nodes = size = 0
    for subgraph in range(count):
        first = nodes
        for turn in range(rounds):
            if turn % restart_every:
                origin = entities[first + _below(random, nodes - first)]
            else:
                origin = np.int32(_below(random, len(node_of)))
            for step in range(_WALKS * (_WALK_LENGTH + 1)):
                if step % (_WALK_LENGTH + 1) == 0:
                    entity = origin
                if node_of[entity] < first:
                    node_of[entity], entities[nodes] = nodes, entity
                    nodes += 1
                low, high = group_start[node_start[entity]], group_start[node_start[entity + 1]]
                if high > low:
                    entity = neighbour[low + _below(random, int64(high - low))]
        for node in range(first, nodes):
            for group in range(node_start[entities[node]], node_start[entities[node] + 1]):
                if role[group] & 1:
                    continue
                for edge in range(group_start[group], group_start[group + 1]):
                    if node_of[neighbour[edge]] >= first:
                        if size == len(triples):
                            triples = np.concatenate((triples, triples))
                        triples[size, 0], triples[size, 1] = node, role[group] >> 1
                        triples[size, 2] = node_of[neighbour[edge]]
                        size += 1
        starts[subgraph + 1] = nodes
    return entities[:nodes], starts, triples[:size]


@kernel
def corrupt(
    adjacency: Adjacency, entities: Ints, starts: Ints, questions: Ints, count: int, random: Hashes
) -> Ints:
    """`[num_questions, 1 + count]` nodes: the answer, then others of its subgraph that `adjacency` does not state."""
    candidates = np.empty((len(questions), 1 + count), np.int64)
    for row in range(len(questions)):
        subgraph = np.searchsorted(starts, questions[row, 0], side="right") - 1
        answers = answers_of(adjacency, int64(entities[questions[row, 0]]), int64(questions[row, 1]))
        candidates[row, 0] = questions[row, 2]
        for column in range(1, 1 + count):
            for _ in range(_TRIES):
                node = starts[subgraph] + _below(random, int64(starts[subgraph + 1] - starts[subgraph]))
                position = np.searchsorted(answers, entities[node])
                if position == len(answers) or answers[position] != entities[node]:
                    break
            candidates[row, column] = node
    return candidates


@kernel
def mask_answers(adjacency: Adjacency, questions: Ints, column_of: Ints, offsets: Floats) -> None:
    """Set `offsets[question, column]` to `MASKED` for its anchor and for every stated answer but its own."""
    for row in range(len(questions)):
        anchor, own = questions[row, 0], column_of[questions[row, 2]]
        for answer in answers_of(adjacency, int64(anchor), int64(questions[row, 1])):
            if column_of[answer] >= 0:
                offsets[row, column_of[answer]] = MASKED
        if column_of[anchor] >= 0:
            offsets[row, column_of[anchor]] = MASKED
        offsets[row, own] = 0
