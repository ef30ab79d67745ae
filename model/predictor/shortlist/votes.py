"""Votes from entities with similar traits, which carry graphs with hubs."""

import numpy as np

from kgserve.arrays import Floats
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import inlined, int64, kernel
from model.jit.tables import affordable, largest
from model.predictor.counts.traits import Traits, rarity_of
from model.predictor.features import Features, Records
from model.predictor.shortlist.candidates import CandidateSet, slot_of

_PEERS, _CLOSE_PEERS = 96, 8
_SAMPLE = 256
# Added to the peers' summed cosines, and to their cubes, so that a few distant peers do not decide.
_NO_PEER, _NO_SHARP_PEER = 0.05, 1e-4
# Failures added to a trait's record.
_DOUBT = 2
# The parts of a candidate's rough chance, which only chooses the shortlist.
_PEER_WEIGHT, _TRAIT_WEIGHT, _LIKENESS_WEIGHT = 0.3, 0.15, 0.5

# Peers are the entities most like the anchor, and vote by their cosine; "sharp" cubes it. Each trait feature comes
# twice: for the traits of the anchor, and for those of its stated answers.
_OF_ANCHOR, _OF_ANSWERS = range(2)
FEATURES = Features(
    all_peers=100,
    peers_share=100,
    sharp_share=100,
    close_share=30,
    closest_voter=30,
    best_trait=(50, 2),
    best_trait_support=(1, 2),
    summed_traits=(50, 2),
    mean_trait=(200, 2),
    breadth_of_traits=(50, 2),
    likeness=100,
    mean_likeness=200,
)
_RECORD = FEATURES.dtype


@inlined
def _sample(first: int, last: int, limit: int) -> range:
    """At most `limit` evenly spaced positions."""
    return range(first, last, max((last - first + limit - 1) // limit, 1))


@kernel
def gather_votes(
    adjacency: Adjacency, traits: Traits, anchor: int, role: int, budget: int, candidates: CandidateSet
) -> Records:
    """`FEATURES` for each slot. At most `vote_capacity(budget)` entities become candidates."""
    features = np.zeros(len(candidates.nodes), _RECORD)
    _vote_by_peers(adjacency, traits, anchor, role, budget, candidates, features)
    _vote_by_anchor_traits(adjacency, traits, anchor, role, budget, candidates, features)
    _vote_by_answer_traits(adjacency, traits, anchor, role, budget, candidates, features)
    return features


@kernel
def vote_capacity(budget: int) -> int:
    return 3 * budget + _PEERS * _SAMPLE


@inlined
def vote_strength(features: Records, slot: int) -> float:
    """A rough chance, for choosing which candidates deserve the ranker."""
    record = features[slot]
    by_traits = record.best_trait[_OF_ANCHOR] + record.best_trait[_OF_ANSWERS]
    return float(
        _PEER_WEIGHT * record.sharp_share
        + _TRAIT_WEIGHT * by_traits
        + _LIKENESS_WEIGHT * record.mean_likeness
    )


@kernel
def _vote_by_peers(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Records,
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
        rarity = rarity_of(num_nodes, holders[position])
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
            features[slot].all_peers += _cosine_for(slot, overlap[peer], norms[peer], own_rarity)

    voters = largest(overlap[: count[0]], int64(_PEERS))
    total, sharp_total, close_total = _NO_PEER, _NO_SHARP_PEER, _NO_PEER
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
            features[slot].peers_share += cosine / total
            features[slot].sharp_share += cosine**3 / sharp_total
            features[slot].close_share += cosine / close_total * (rank < _CLOSE_PEERS)
            features[slot].closest_voter = max(features[slot].closest_voter, cosine)


@inlined
def _cosine_for(slot: int, cosine: float, norms: float, own_rarity: Floats) -> float:
    """Sharing a stated answer must not count towards that answer."""
    return float(max(cosine - own_rarity[slot] * norms, 0)) if slot < len(own_rarity) else cosine


@inlined
def _credit_trait(
    features: Records, slot: int, side: int, support: float, chances: float, share: float
) -> None:
    record, confidence = features[slot], support / (chances + _DOUBT)
    if confidence > record.best_trait[side]:
        record.best_trait[side], record.best_trait_support[side] = confidence, support
    record.summed_traits[side] += confidence
    record.mean_trait[side] += confidence * share
    record.breadth_of_traits[side] += np.sqrt(confidence) * share


@kernel
def _vote_by_anchor_traits(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Records,
) -> None:
    """For each trait of the anchor: the share of its other holders that give each answer."""
    node_start, _, group_start, neighbour = adjacency
    slots, nodes, size, _ = candidates
    edges = _sample(group_start[node_start[anchor]], group_start[node_start[anchor + 1]], _SAMPLE // 2)
    allowance = budget // max(len(edges), 1)
    support, voted = np.zeros(len(nodes), np.int32), np.empty(allowance + 1, np.int32)
    asked = find_group(adjacency, anchor, role)
    for own in edges:
        trait, chances, spent, count = traits.of_edge[own], int64(0), int64(0), int64(0)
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
            _credit_trait(features, slot, _OF_ANCHOR, support[slot], chances, 1 / len(edges))
            support[slot] = 0


@kernel
def _vote_by_answer_traits(
    adjacency: Adjacency,
    traits: Traits,
    anchor: int,
    role: int,
    budget: int,
    candidates: CandidateSet,
    features: Records,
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
        worth[position] = support[position] / (holders[position] + _DOUBT)
    for position in affordable(worth, holders, budget):
        trait, rarity = shared[position], rarity_of(num_nodes, holders[position])
        chances = (holders[position] - 1) * len(sampled) / stated
        for edge in range(group_start[trait], group_start[trait + 1]):
            node = neighbour[edge]
            slot = slot_of(slots, nodes, size, node)
            itself = counted[slot] if slot < stated else 0
            degree = group_start[node_start[node + 1]] - group_start[node_start[node]] - (slot < stated)
            others = support[position] - itself
            _credit_trait(features, slot, _OF_ANSWERS, others, max(chances, others), 1 / degree)
            cosines = rarity * inverse_norm[node] * max(weight[position] - itself * inverse_norm[node], 0)
            features[slot].likeness += cosines
            features[slot].mean_likeness += cosines / max(len(sampled) - itself, 1)
