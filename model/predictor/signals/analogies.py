"""Evidence from entities with similar neighbours, which carries graphs with hubs.

A trait is a role together with a neighbour, such as "born in Lyon". The entities that have it are one
group of the adjacency, so that group's index names the trait.
"""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import float32, inlined, int64, kernel
from model.jit.tables import affordable, largest, rough_log2
from model.predictor.signals.candidates import CandidateSet, slot_of

_PEERS, _CLOSE_PEERS = 96, 8
_SAMPLE = 256

# Each feature with the scale at which it starts to matter: the ranker sees `log2(1 + scale * value)`.
FEATURES = {
    "all peers' votes": 100,
    "peers' share": 100,
    "peers' sharp share": 100,
    "close peers' share": 30,
    "closest voter": 30,
    "best anchor trait": 50,
    "best anchor trait's support": 1,
    "anchor traits": 50,
    "mean anchor trait": 200,
    "breadth of anchor traits": 50,
    "best answer trait": 50,
    "best answer trait's support": 1,
    "answer traits": 50,
    "mean answer trait": 200,
    "breadth of answer traits": 50,
    "likeness to answers": 100,
    "mean likeness to answers": 200,
}
NUM_FEATURES = len(FEATURES)
_ANCHOR_TRAITS, _ANSWER_TRAITS, _LIKENESS = 5, 10, 15


class Traits(NamedTuple):
    """`of_edge`: `[num_edges]` the trait that an edge gives its node. `inverse_norm`: `[num_nodes]`, for cosines."""

    of_edge: Ints
    inverse_norm: Floats


@inlined
def _rarity(num_nodes: int, holders: int) -> float:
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
                total += _rarity(num_nodes, group_start[trait + 1] - group_start[trait])
        inverse_norm[node] = total**-0.5
    return Traits(of_edge, inverse_norm)


@inlined
def _sample(first: int, last: int, limit: int) -> range:
    """At most `limit` evenly spaced positions."""
    return range(first, last, max((last - first + limit - 1) // limit, 1))


@kernel
def gather_analogies(
    adjacency: Adjacency, traits: Traits, anchor: int, role: int, budget: int, candidates: CandidateSet
) -> Floats:
    """`FEATURES` for each slot. At most `analogy_capacity(budget)` entities become candidates."""
    features = np.zeros((len(candidates.nodes), NUM_FEATURES), np.float32)
    _vote_by_peers(adjacency, traits, anchor, role, budget, candidates, features)
    _vote_by_anchor_traits(adjacency, traits, anchor, role, budget, candidates, features)
    _vote_by_answer_traits(adjacency, traits, anchor, role, budget, candidates, features)
    return features


@kernel
def analogy_capacity(budget: int) -> int:
    return 3 * budget + _PEERS * _SAMPLE


@inlined
def analogy_strength(features: Floats, slot: int) -> float:
    """A rough chance, for choosing which candidates deserve the ranker."""
    by_traits = features[slot, _ANCHOR_TRAITS] + features[slot, _ANSWER_TRAITS]
    return float(0.3 * features[slot, 2] + 0.15 * by_traits + 0.5 * features[slot, _LIKENESS + 1])


@kernel
def _vote_by_peers(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Floats,
) -> None:
    """The entities most like the anchor vote for their own answers."""
    node_start, _, group_start, neighbour = adjacency
    slots, nodes, size, stated = candidates
    num_nodes = len(node_start) - 1
    own = traits.of_edge[group_start[node_start[anchor]] : group_start[node_start[anchor + 1]]]
    holders, worth = np.empty(len(own), np.int32), np.empty(len(own), np.float32)
    for position in range(len(own)):
        holders[position] = group_start[own[position] + 1] - group_start[own[position]]
        worth[position] = 1 / holders[position]
    positions, peers = np.empty(num_nodes, np.int32), np.empty(min(num_nodes, 2 * budget), np.int32)
    overlap, count = np.zeros(len(peers), np.float32), np.zeros(1, np.int32)
    own_rarity = np.zeros(stated, np.float32)
    first_answer = group_start[find_group(adjacency, anchor, role)] - group_start[node_start[anchor]]
    for position in affordable(worth, holders, 2 * budget):
        trait = own[position]
        rarity = _rarity(num_nodes, holders[position])
        for edge in range(group_start[trait], group_start[trait + 1]):
            overlap[slot_of(positions, peers, count, neighbour[edge])] += rarity
        if 0 <= position - first_answer < stated:
            own_rarity[position - first_answer] = rarity
    answers, cost = np.empty(count[0], np.int32), np.empty(count[0], np.int32)
    norms, inverse_norm = np.empty(count[0], np.float32), traits.inverse_norm
    for peer in range(count[0]):
        answers[peer] = find_group(adjacency, int64(peers[peer]), role) if peers[peer] != anchor else -1
        norms[peer] = inverse_norm[anchor] * inverse_norm[peers[peer]] * (answers[peer] >= 0)
        overlap[peer] *= norms[peer]
        cost[peer] = group_start[answers[peer] + 1] - group_start[answers[peer]] if answers[peer] >= 0 else 0
    for peer in affordable(overlap[: count[0]], cost, budget):
        for edge in range(group_start[answers[peer]], group_start[answers[peer]] + cost[peer]):
            slot = slot_of(slots, nodes, size, neighbour[edge])
            features[slot, 0] += _cosine_for(slot, overlap[peer], norms[peer], own_rarity)

    voters = largest(overlap[: count[0]], _PEERS)
    total, sharp_total, close_total = 0.05, 1e-4, 0.05
    for rank in range(len(voters)):
        total += overlap[voters[rank]]
        sharp_total += overlap[voters[rank]] ** 3
        close_total += overlap[voters[rank]] * (rank < _CLOSE_PEERS)
    for rank in range(len(voters)):
        peer = voters[rank]
        if answers[peer] < 0:
            break
        for edge in _sample(group_start[answers[peer]], group_start[answers[peer] + 1], _SAMPLE):
            slot = slot_of(slots, nodes, size, neighbour[edge])
            cosine = _cosine_for(slot, overlap[peer], norms[peer], own_rarity)
            features[slot, 1] += cosine / total
            features[slot, 2] += cosine**3 / sharp_total
            features[slot, 3] += cosine / close_total * (rank < _CLOSE_PEERS)
            features[slot, 4] = max(features[slot, 4], cosine)


@inlined
def _cosine_for(slot: int, cosine: float, norms: float, own_rarity: Floats) -> float:
    """Sharing a stated answer must not count towards that answer."""
    return float(max(cosine - own_rarity[slot] * norms, 0)) if slot < len(own_rarity) else cosine


@inlined
def _credit_trait(
    features: Floats, slot: int, column: int, support: float, chances: float, share: float
) -> None:
    confidence = support / (chances + 2)
    if confidence > features[slot, column]:
        features[slot, column], features[slot, column + 1] = confidence, support
    features[slot, column + 2] += confidence
    features[slot, column + 3] += confidence * share
    features[slot, column + 4] += np.sqrt(confidence) * share


@kernel
def _vote_by_anchor_traits(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Floats,
) -> None:
    """For each trait of the anchor: the share of its other holders that give each answer."""
    node_start, _, group_start, neighbour = adjacency
    slots, nodes, size, _ = candidates
    edges = _sample(group_start[node_start[anchor]], group_start[node_start[anchor + 1]], _SAMPLE // 2)
    allowance = budget // max(len(edges), 1)
    support, voted = np.zeros(len(nodes), np.int32), np.empty(allowance + 1, np.int32)
    asked = find_group(adjacency, anchor, role)
    for own in edges:
        trait, chances, spent, count = traits.of_edge[own], 0, 0, 0
        itself = neighbour[own] if asked >= 0 and group_start[asked] <= own < group_start[asked + 1] else -1
        for edge in _sample(group_start[trait], group_start[trait + 1], _SAMPLE // 2):
            group = find_group(adjacency, int64(neighbour[edge]), role) if neighbour[edge] != anchor else -1
            if group < 0 or spent + group_start[group + 1] - group_start[group] > allowance:
                continue
            chances += 1
            spent += group_start[group + 1] - group_start[group]
            for answer in range(group_start[group], group_start[group + 1]):
                if neighbour[answer] != itself:
                    slot = voted[count] = slot_of(slots, nodes, size, neighbour[answer])
                    count += support[slot] == 0
                    support[slot] += 1
        for slot in voted[:count]:
            _credit_trait(features, slot, _ANCHOR_TRAITS, support[slot], chances, 1 / len(edges))
            support[slot] = 0


@kernel
def _vote_by_answer_traits(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Floats,
) -> None:
    """For each trait of the stated answers: the share of its holders that are answers."""
    node_start, roles, group_start, neighbour = adjacency
    slots, nodes, size, stated = candidates
    if stated == 0:
        return
    num_nodes, inverse_norm = len(node_start) - 1, traits.inverse_norm
    sampled = _sample(0, stated, _SAMPLE)
    per_answer = budget // len(sampled)
    positions, shared = np.empty(len(roles), np.int32), np.empty(budget, np.int32)
    count, support, weight = np.zeros(1, np.int32), np.zeros(budget, np.int32), np.zeros(budget, np.float32)
    being_an_answer = find_group(adjacency, anchor, role)
    counted = np.zeros(stated, np.int32)
    for slot in sampled:
        first, last = group_start[node_start[nodes[slot]]], group_start[node_start[nodes[slot] + 1]]
        counted[slot] = 1
        for edge in _sample(first, last, per_answer):
            if traits.of_edge[edge] != being_an_answer:
                position = slot_of(positions, shared, count, traits.of_edge[edge])
                support[position] += 1
                weight[position] += inverse_norm[nodes[slot]]

    holders, worth = np.empty(count[0], np.int32), np.empty(count[0], np.float32)
    for position in range(count[0]):
        holders[position] = group_start[shared[position] + 1] - group_start[shared[position]]
        worth[position] = support[position] / (holders[position] + 2)
    for position in affordable(worth, holders, budget):
        trait, rarity = shared[position], _rarity(num_nodes, holders[position])
        chances = (holders[position] - 1) * len(sampled) / stated
        for edge in range(group_start[trait], group_start[trait + 1]):
            node = neighbour[edge]
            slot = slot_of(slots, nodes, size, node)
            itself = counted[slot] if slot < stated else 0
            degree = group_start[node_start[node + 1]] - group_start[node_start[node]] - (slot < stated)
            others = support[position] - itself
            _credit_trait(features, slot, _ANSWER_TRAITS, others, max(chances, others), 1 / degree)
            cosines = rarity * inverse_norm[node] * max(weight[position] - itself * inverse_norm[node], 0)
            features[slot, _LIKENESS] += cosines
            features[slot, _LIKENESS + 1] += cosines / max(len(sampled) - itself, 1)
