"""What an entity's other roles say about whether it takes a given one, for the candidate and for the anchor."""

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import kernel
from model.jit.tables import look_up, rough_log2
from model.predictor.counts.profiles import (
    ANSWERS,
    BOTH,
    HOLDERS,
    PLURAL_LOSS,
    SINGLE,
    Profiles,
    good_turing,
    role_view,
)
from model.predictor.features import Features, Records
from model.predictor.signals.signal import Asked, Signal

# The fit of one of the entity's other roles is the share of its other holders that have the role in question.
# Twins have exactly the same other roles.
FEATURES = Features(
    answers=1,
    lacks_role=1,
    expected_missing=100,
    degree=1,
    roles=1,
    best_fit=30,
    mean_fit=30,
    worst_fit=100,
    best_fit_support=1,
    odds_for=1,
    odds_against=1,
    typical_answers=10,
    fewest_typical_answers=10,
    twins_with_role=1,
    twins_without_role=1,
    twins_with_one_answer=1,
)

# A fit starts from this much of an average entity.
_PRIOR_PEERS = 0.5
_LEAST_FIT = 1e-4


def describe_roles(asked: Asked, role: int, nodes: Ints, stated: Ints) -> Records:
    """Where `stated` is 1, one of the node's answers is taken as absent."""
    index, out = asked.index, FEATURES.blank(len(nodes))
    _fill(index.adjacency, index.profiles, role, index.role_keys[role], nodes, stated, out)
    return out


@kernel
def _fill(
    adjacency: Adjacency,
    profiles: Profiles,
    role: int,
    role_key: np.uint64,
    nodes: Ints,
    stated: Ints,
    out: Records,
) -> None:
    node_start, roles, group_start, _ = adjacency
    slots, keys, twins = profiles.twin_slots, profiles.twin_key, profiles.twin_count
    degree_counts, signature, view = profiles.degree_counts, profiles.signature, role_view(profiles, role)
    base_rate = degree_counts[role, -1] / len(signature)
    for row in range(len(nodes)):
        first, last = node_start[nodes[row]], node_start[nodes[row] + 1]
        answers = 0
        for group in range(first, last):
            if roles[group] == role:
                answers = group_start[group + 1] - group_start[group]
        has, has_one = min(answers, 1), int(answers == 1)
        best = total = support = odds = typical = rate = 0.0
        worst, fewest = 1.0, np.inf
        for group in range(first, last):
            other = roles[group]
            if other == role:
                continue
            # The entity does not count itself. One with very many roles may not have been counted.
            both, peers = max(view[BOTH, other] - has, 0), view[HOLDERS, other] - 1
            fit = (both + _PRIOR_PEERS * base_rate) / (peers + _PRIOR_PEERS)
            if fit > best:
                best, support = fit, both
            worst, total = min(worst, fit), total + fit
            odds += rough_log2((fit + _LEAST_FIT) / (base_rate + _LEAST_FIT))
            usual = max(view[ANSWERS, other] - answers, 0) / (peers + _PRIOR_PEERS)
            typical, fewest = typical + usual, min(fewest, usual)
            rate = max(rate, (view[SINGLE, other] - has_one + PLURAL_LOSS * both) / (peers - both + 3))
        record, others, left = out[row], last - first - has, answers - stated[row]
        record.answers = left
        record.lacks_role = left == 0
        record.expected_missing = good_turing(degree_counts, role, left) if left else rate
        record.degree = group_start[last] - group_start[first] - stated[row]
        record.roles = others
        record.best_fit = best
        record.mean_fit = total / max(others, 1)
        record.worst_fit = worst if others else 0
        record.best_fit_support = support
        record.odds_for = max(odds, 0)
        record.odds_against = max(-odds, 0)
        record.typical_answers = typical / max(others, 1)
        record.fewest_typical_answers = fewest if others else 0
        without = signature[nodes[row]] - role_key * np.uint64(has)
        found = look_up(slots, keys, without)
        record.twins_without_role = twins[found] - (1 - has) if found >= 0 else 0
        found = look_up(slots, keys, without + role_key)
        record.twins_with_role = twins[found] - has if found >= 0 else 0
        found = look_up(slots, keys, without + role_key * np.uint64(3))
        record.twins_with_one_answer = twins[found] - has_one if found >= 0 else 0


def _of_candidate(asked: Asked) -> Records:
    return describe_roles(asked, asked.answer_role, asked.shortlist.entities, asked.shortlist.stated)


def _of_anchor(asked: Asked) -> Records:
    """The same for every candidate, except that a stated answer does not count itself."""
    left_out = np.array([0, asked.shortlist.num_stated > 0], np.int32)
    both = describe_roles(asked, asked.own_role, np.full(2, asked.anchor, np.int32), left_out)
    return both.take(asked.shortlist.stated)


OF_CANDIDATE = Signal("candidate", FEATURES, _of_candidate)
OF_ANCHOR = Signal("anchor", FEATURES, _of_anchor)
