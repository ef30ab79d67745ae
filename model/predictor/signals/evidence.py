"""The evidence for one question: a shortlist of candidates, and features that name no entity or relation."""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import answers_of
from model.jit.compiling import int64, kernel
from model.jit.tables import largest, rough_log2
from model.predictor.counts import profiles
from model.predictor.counts.index import Index
from model.predictor.counts.profiles import (
    Profiles,
    companion_roles,
    describe_profiles,
    expected_missing,
    role_view,
)
from model.predictor.counts.walks import walk
from model.predictor.signals import analogies, firing
from model.predictor.signals.analogies import analogy_capacity, analogy_strength, gather_analogies
from model.predictor.signals.candidates import CandidateSet, new_candidates, slot_of
from model.predictor.signals.firing import describe_paths, fire_rules

_SHORTLIST, _LONGEST_SHORTLIST = 160, 1024
_COMPANIONS, _POPULAR_COMPANIONS, _POPULAR_ANSWERS = 4, 48, 256

# The groups of signals, in column order. The last is filled from the vectors, and is already on a log scale.
SIGNALS: dict[str, dict[str, int]] = {
    "rules": firing.RULE_FEATURES,
    "distance": firing.DISTANCE_FEATURES,
    "analogies": analogies.FEATURES,
    "candidate's roles": profiles.FEATURES,
    "anchor's roles": profiles.FEATURES,
    "self-loops": {"self-loop rate": 100},
    "vectors": dict.fromkeys(("present", "share", "structure", "identity"), 0),
}
_SCALES = np.array([scale for group in SIGNALS.values() for scale in group.values()], np.float32)
_ENDS = np.cumsum([len(group) for group in SIGNALS.values()]).tolist()
COLUMNS = {
    name: slice(end - len(group), end) for (name, group), end in zip(SIGNALS.items(), _ENDS, strict=True)
}
_, _ANALOGIES, _CANDIDATE, _ANCHOR, _SELF_LOOP, VECTOR_COLUMN, NUM_FEATURES = _ENDS
_NUM_ANALOGIES, _NUM_PROFILE = analogies.NUM_FEATURES, profiles.NUM_FEATURES


@kernel
def gather_evidence(
    index: Index, anchor: int, role: int, pool: Ints, wanted: int
) -> tuple[Ints, Floats, Ints, int]:
    """Rows for the shortlist, most promising first, and then for up to `wanted` other entities of `pool`.

    The shortlist holds no stated answer, and neither it nor any feature depends on `pool`.
    Gives each row's entity, `[rows, NUM_FEATURES]`, whether the graph states it, and the shortlist's length.
    """
    adjacency, role_keys, inverse, budget, rules, counts, traits = index
    answer_role = int64(inverse[role])
    role = int64(inverse[answer_role])
    num_nodes = len(adjacency.node_start) - 1
    paths = walk(adjacency, role_keys, anchor, budget)
    capacity = len(paths.end_node) + analogy_capacity(budget) + len(pool) + 2 * _POPULAR_ANSWERS
    candidates = new_candidates(num_nodes, capacity, answers_of(adjacency, anchor, role))
    slots, nodes, size, num_stated = candidates

    fired, priority = fire_rules(paths, rules, role, role == answer_role, candidates)
    by_analogy = gather_analogies(adjacency, traits, anchor, role, budget, candidates)
    view = role_view(counts, answer_role)
    _add_popular(counts, view, answer_role, candidates)
    loop_rate = counts.loops[role] / max(counts.degree_counts[role, -1], 1)
    if loop_rate > 0:
        priority[slot_of(slots, nodes, size, anchor)] += loop_rate
    found = size[0]
    for node in pool:
        slot_of(slots, nodes, size, node)
    rates = expected_missing(adjacency, counts, view, answer_role, nodes[: size[0]])
    for slot in range(size[0]):
        prior = (rates[slot] + 0.01) / (counts.edges[role] + 1)
        evidence = priority[slot] + analogy_strength(by_analogy, slot)
        priority[slot] = (evidence + 0.1 * prior) * np.sqrt(min(rates[slot], 1) + 0.01)
        if nodes[slot] == anchor and loop_rate == 0:
            priority[slot] = 0

    length = min(_SHORTLIST + 2 * num_stated, _LONGEST_SHORTLIST)
    shortlist = largest(priority[num_stated:found], length)
    length = len(shortlist)
    row_of_slot, row_slots = (
        np.full(size[0], -1, np.int32),
        np.empty(length + min(wanted, len(pool)), np.int32),
    )
    for row in range(length):
        row_slots[row] = shortlist[row] + num_stated
        row_of_slot[row_slots[row]] = row
    pool_priority = np.empty(len(pool), np.float32)
    for position in range(len(pool)):
        pool_priority[position] = priority[slots[pool[position]]]
    rows = length
    for position in largest(pool_priority, wanted + length):
        slot = slots[pool[position]]
        if row_of_slot[slot] < 0 and rows < len(row_slots):
            row_of_slot[slot], row_slots[rows] = rows, slot
            rows += 1

    features = np.zeros((rows, NUM_FEATURES), np.float32)
    entities, stated = np.empty(rows, np.int32), np.empty(rows, np.int32)
    for row in range(rows):
        entities[row], stated[row] = nodes[row_slots[row]], row_slots[row] < num_stated
        for column in range(_NUM_ANALOGIES):
            features[row, _ANALOGIES + column] = by_analogy[row_slots[row], column]
        features[row, _SELF_LOOP] = loop_rate * (entities[row] == anchor)
    describe_paths(paths, fired, candidates, row_of_slot, features, int64(0))
    answer_key = role_keys[answer_role]
    describe_profiles(
        adjacency, counts, view, answer_role, answer_key, entities, stated, features, int64(_CANDIDATE)
    )
    _describe_anchor(index, anchor, role, stated, features)
    for row in range(rows):
        for column in range(NUM_FEATURES):
            features[row, column] = rough_log2(np.float32(1) + _SCALES[column] * features[row, column])
    return entities, features, stated, length


@kernel
def _add_popular(counts: Profiles, view: Floats, answer_role: int, candidates: CandidateSet) -> None:
    """Answers may be out of every path's reach: add the usual ones, and entities like them."""
    slots, nodes, size, _ = candidates
    start = counts.popular_start
    for node in counts.popular[start[answer_role] : start[answer_role + 1]][:_POPULAR_ANSWERS]:
        slot_of(slots, nodes, size, node)
    for role in largest(companion_roles(view), int64(_COMPANIONS)):
        for node in counts.popular[start[role] : start[role + 1]][:_POPULAR_COMPANIONS]:
            slot_of(slots, nodes, size, node)


@kernel
def _describe_anchor(index: Index, anchor: int, role: int, stated: Ints, features: Floats) -> None:
    """The same for every candidate, except that a stated answer does not count itself."""
    adjacency, counts = index.adjacency, index.profiles
    both = np.zeros((2, _NUM_PROFILE), np.float32)
    nodes, left_out = np.full(2, anchor, np.int32), np.zeros(2, np.int32)
    left_out[1] = len(answers_of(adjacency, anchor, role)) > 0
    view = role_view(counts, role)
    describe_profiles(adjacency, counts, view, role, index.role_keys[role], nodes, left_out, both, int64(0))
    for row in range(len(features)):
        for column in range(_NUM_PROFILE):
            features[row, _ANCHOR + column] = both[stated[row], column]
