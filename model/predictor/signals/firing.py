"""Evidence from paths: the rules that fire for a question, and how near each candidate is.

Paths are simple, so the only one that uses a stated answer's own edge is that edge. Leaving it out, and one
pair out of each rule's support, scores the answer as if the graph lacked it.
"""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.jit.compiling import inlined, kernel
from model.jit.tables import look_up_all
from model.predictor.counts.rules import (
    ANCHORS,
    ASKED_PAIRS,
    LINKED_PAIRS,
    PAIRS,
    PRECISION_SUM,
    REVERSE_ASKED_PAIRS,
    REVERSE_SUPPORT,
    SUPPORT,
    Rules,
    find_rule,
    prefetch_rules,
)
from model.predictor.counts.walks import LONGEST_RULE, Walk
from model.predictor.signals.candidates import CandidateSet, slot_of

_BEST = 2

# Each feature with the scale at which it starts to matter: the ranker sees `log2(1 + scale * value)`.
_OF_RULE = {
    "confidence": 100,
    "confidence where asked": 50,
    "reverse confidence": 50,
    "precision": 50,
    "local confidence": 50,
    "support": 1,
    "hops": 1,
    "paths": 1,
    "share of walks": 100,
    "ends": 1,
}
RULE_FEATURES = {
    **{f"rule {rank} {name}": scale for rank in range(_BEST) for name, scale in _OF_RULE.items()},
    **{f"best {name}": scale for name, scale in list(_OF_RULE.items())[:5]},
    **{f"rules of {hops} hops": 100 for hops in range(1, LONGEST_RULE + 1)},
    "rules": 1,
    "summed confidence": 100,
    "summed precision": 100,
    "summed local confidence": 100,
    "rules by chance": 300,
    "direct link's failures": 1,
    "short path's failures": 1,
}
DISTANCE_FEATURES = {
    **{f"paths of {hops} hops": 1 for hops in range(1, LONGEST_RULE + 1)},
    **{f"chance of {hops} hops": 100 for hops in range(1, LONGEST_RULE + 1)},
    "best closure": 50,
    "summed closure": 100,
}
_PER_RULE = len(_OF_RULE)
_MAXIMA = _BEST * _PER_RULE
_SUMS = _MAXIMA + 5 + LONGEST_RULE
_DISTANCE = len(RULE_FEATURES)
NUM_FEATURES = len(RULE_FEATURES) + len(DISTANCE_FEATURES)

# Columns of what `fire_rules` finds for each body; the first six are those of `Rules.counts`.
BODY_PAIRS, _BODY_LINKED, _LOCAL_HITS, _TOTAL_CHANCE, _IS_ASKED_ROLE, OWN_PAIRS = range(6, 12)


@kernel
def fire_rules(
    paths: Walk, rules: Rules, role: int, two_way: bool, candidates: CandidateSet
) -> tuple[Floats, Floats]:
    """Make every end a candidate. Gives `[num_bodies, 12]` counts, and a rough chance for each slot."""
    slots, nodes, size, stated = candidates
    table, body_key, body_counts, rule_start, rule_role, counts = rules
    end_start, end_node, end_chance = paths.end_start, paths.end_node, paths.end_chance
    fired, strength = np.zeros((len(paths.key), 12), np.float32), np.zeros(len(nodes), np.float32)
    bodies = look_up_all(table, body_key, paths.key)
    for body in range(1, len(paths.key)):
        prefetch_rules(bodies, body, rule_start, rule_role, body_counts, counts)
        if paths.hops[body] == 1 and paths.last_role[body] == role:
            fired[body, _IS_ASKED_ROLE] = 1
            continue
        # A stated pair of a two-way relation supports a body that reads the same backwards from both its ends.
        fired[body, OWN_PAIRS] = 1 + (two_way and paths.key[body] == paths.reverse_key[body])
        found = bodies[body]
        if found >= 0:
            fired[body, BODY_PAIRS] = body_counts[found, PAIRS]
            fired[body, _BODY_LINKED] = body_counts[found, LINKED_PAIRS]
        rule = find_rule(rule_start, rule_role, found, role)
        if rule >= 0:
            for column in range(6):
                fired[body, column] = counts[rule, column]
        hits = total = np.float32(0)
        for end in range(end_start[body], end_start[body + 1]):
            total += end_chance[end]
            if slot_of(slots, nodes, size, end_node[end]) < stated:
                hits += np.float32(1)
        fired[body, _LOCAL_HITS], fired[body, _TOTAL_CHANCE] = hits, total
        weight = rule_weight(fired, body, 0) + 0.3 * hits / (end_start[body + 1] - end_start[body] + 2)
        nearness = 0.03 * 0.3 ** paths.hops[body]
        for end in range(end_start[body], end_start[body + 1]):
            slot = slots[end_node[end]]
            gain = weight * (0.5 + 0.5 * end_chance[end] / total) + nearness * end_chance[end]
            strength[slot] = max(strength[slot], gain) + 0.2 * min(strength[slot], gain)
    return fired, strength


@inlined
def rule_weight(fired: Floats, body: int, stated: int) -> float:
    """The geometric mean of a rule's confidence from both ends, shrunk where its support is small."""
    own = stated * fired[body, OWN_PAIRS]
    support, reverse = fired[body, SUPPORT] - own, fired[body, REVERSE_SUPPORT] - own
    if support <= 0:
        return 0.0
    chances = (fired[body, ASKED_PAIRS] + 3) * (fired[body, REVERSE_ASKED_PAIRS] + 3)
    return float(np.sqrt(support * max(reverse, 0.5) / chances))


@kernel
def describe_paths(
    paths: Walk, fired: Floats, candidates: CandidateSet, row_of_slot: Ints, features: Floats, column: int
) -> None:
    """Fill `RULE_FEATURES` and `DISTANCE_FEATURES`, from `column` on, for the slots that have a row."""
    slots, _, _, num_stated = candidates
    end_start, end_node, end_chance, end_paths = (
        paths.end_start,
        paths.end_node,
        paths.end_chance,
        paths.end_paths,
    )
    best_weight = np.zeros((len(features), _BEST), np.float32)
    best_end, best_body = (
        np.empty((len(features), _BEST), np.int32),
        np.empty((len(features), _BEST), np.int32),
    )
    for body in range(1, len(paths.key)):
        if fired[body, _IS_ASKED_ROLE]:
            continue
        hops, ends = paths.hops[body], end_start[body + 1] - end_start[body]
        for end in range(end_start[body], end_start[body + 1]):
            slot = slots[end_node[end]]
            row = row_of_slot[slot]
            if row < 0:
                continue
            stated = int(slot < num_stated)
            closure = (
                max(fired[body, _BODY_LINKED] - stated * fired[body, OWN_PAIRS], 0)
                / (fired[body, BODY_PAIRS] + 3)
                * (hops > 1)
            )
            at = column + _DISTANCE
            features[row, at + hops - 1] += end_paths[end]
            features[row, at + LONGEST_RULE + hops - 1] += end_chance[end]
            features[row, at + 2 * LONGEST_RULE] = max(features[row, at + 2 * LONGEST_RULE], closure)
            features[row, at + 2 * LONGEST_RULE + 1] += closure
            weight = rule_weight(fired, body, stated)
            if weight == 0:
                if hops <= 2:
                    at = column + _SUMS + 4 + hops
                    features[row, at] = max(features[row, at], fired[body, BODY_PAIRS])
                continue
            confidences = _confidences(fired, body, stated, ends, end_chance[end], num_stated)
            for which in range(5):
                at = column + _MAXIMA + which
                features[row, at] = max(features[row, at], confidences[which])
            features[row, column + _MAXIMA + 4 + hops] += weight
            at = column + _SUMS
            features[row, at] += 1
            features[row, at + 1] += confidences[0]
            features[row, at + 2] += confidences[3] * end_chance[end] / fired[body, _TOTAL_CHANCE]
            features[row, at + 3] += confidences[4]
            features[row, at + 4] += weight * end_chance[end]
            rank = _BEST
            while rank > 0 and best_weight[row, rank - 1] < weight:
                rank -= 1
                if rank + 1 < _BEST:
                    best_weight[row, rank + 1] = best_weight[row, rank]
                    best_end[row, rank + 1], best_body[row, rank + 1] = (
                        best_end[row, rank],
                        best_body[row, rank],
                    )
            if rank < _BEST:
                best_weight[row, rank], best_end[row, rank], best_body[row, rank] = weight, end, body

    for row in range(len(features)):
        for rank in range(_BEST):
            if best_weight[row, rank] == 0:
                break
            end, body, at = best_end[row, rank], best_body[row, rank], column + rank * _PER_RULE
            stated, ends = int(slots[end_node[end]] < num_stated), end_start[body + 1] - end_start[body]
            confidences = _confidences(fired, body, stated, ends, end_chance[end], num_stated)
            for which in range(5):
                features[row, at + which] = confidences[which]
            features[row, at + 5] = fired[body, SUPPORT] - stated * fired[body, OWN_PAIRS]
            features[row, at + 6] = paths.hops[body]
            features[row, at + 7] = end_paths[end]
            features[row, at + 8] = end_chance[end] / fired[body, _TOTAL_CHANCE]
            features[row, at + 9] = ends


@inlined
def _confidences(
    fired: Floats, body: int, stated: int, ends: int, chance: float, num_stated: int
) -> tuple[float, float, float, float, float]:
    """The first five features of a rule."""
    own = stated * fired[body, OWN_PAIRS]
    support = fired[body, SUPPORT] - own
    # Without its only answer, the anchor would not have counted as asked.
    unasked = stated * (num_stated == 1)
    precision = max(fired[body, PRECISION_SUM] - own * chance / fired[body, _TOTAL_CHANCE], 0)
    return (
        float(support / (fired[body, BODY_PAIRS] + 2)),
        float(support / (max(fired[body, ASKED_PAIRS] - unasked * ends, support) + 2)),
        float(max(fired[body, REVERSE_SUPPORT] - own, 0) / (fired[body, REVERSE_ASKED_PAIRS] + 2)),
        float(precision / (fired[body, ANCHORS] - unasked + 1.5)),
        float((fired[body, _LOCAL_HITS] - stated) / (ends + 1)),
    )
