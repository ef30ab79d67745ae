"""The rules that fire for a question.

Paths are simple, so the only one that uses a stated answer's own edge is that edge. Leaving it out, and one
pair out of each rule's support, scores the answer as if the graph lacked it.
"""

import numpy as np

from kgserve.arrays import Floats
from model.jit.compiling import inlined, kernel
from model.jit.tables import look_up_all
from model.predictor.counts import rules as counted
from model.predictor.counts.rules import Rules, find_rule, prefetch_rules
from model.predictor.counts.walks import Walk
from model.predictor.features import Records
from model.predictor.shortlist.candidates import CandidateSet, slot_of

# What is found for each body of a walk. The first eight are the counts that `counts.rules` describes.
FIRED = np.dtype(
    [
        (name, np.float32)
        for name in (
            "support",
            "asked_pairs",
            "anchors",
            "precision_sum",
            "reverse_support",
            "reverse_asked_pairs",
            "pairs",
            "linked_pairs",
            "local_hits",  # its ends that are stated answers to this question
            "total_chance",  # that a random walk along it ends anywhere
            "is_asked_role",  # it is the asked relation itself
            "own_pairs",  # of the support, what one stated answer at its end accounts for
        )
    ]
)

# Failures added to a rule's record, so that a few successes do not make it look sure.
DOUBT = 2
STRONG_DOUBT = 3
# A candidate's rough chance only chooses the shortlist. Beside a rule's weight it counts: the share of the body's
# ends that this anchor states; mere nearness, which falls with each hop; and a part of every rule but the best.
_LOCAL_WEIGHT = 0.3
_NEARNESS, _NEARNESS_PER_HOP = 0.03, 0.3
_LESSER_RULE_WEIGHT = 0.2


@kernel
def fire_rules(
    paths: Walk, rules: Rules, role: int, two_way: bool, candidates: CandidateSet
) -> tuple[Records, Floats]:
    """Make every end a candidate. Gives `FIRED` for each body, and a rough chance for each slot."""
    slots, nodes, size, stated = candidates
    table, body_key, body_counts, rule_start, rule_role, counts = rules
    end_start, end_node, end_chance = paths.end_start, paths.end_node, paths.end_chance
    fired, strength = np.zeros(len(paths.key), FIRED), np.zeros(len(nodes), np.float32)
    bodies = look_up_all(table, body_key, paths.key)
    for body in range(1, len(paths.key)):
        prefetch_rules(bodies, body, rule_start, rule_role, body_counts, counts)
        record = fired[body]
        if paths.hops[body] == 1 and paths.last_role[body] == role:
            record.is_asked_role = 1
            continue
        # A stated pair of a two-way relation supports a body that reads the same backwards from both its ends.
        record.own_pairs = 1 + (two_way and paths.key[body] == paths.reverse_key[body])
        found = bodies[body]
        if found >= 0:
            record.pairs = body_counts[found, counted.PAIRS]
            record.linked_pairs = body_counts[found, counted.LINKED_PAIRS]
        rule = find_rule(rule_start, rule_role, found, role)
        if rule >= 0:
            record.support = counts[rule, counted.SUPPORT]
            record.asked_pairs = counts[rule, counted.ASKED_PAIRS]
            record.anchors = counts[rule, counted.ANCHORS]
            record.precision_sum = counts[rule, counted.PRECISION_SUM]
            record.reverse_support = counts[rule, counted.REVERSE_SUPPORT]
            record.reverse_asked_pairs = counts[rule, counted.REVERSE_ASKED_PAIRS]
        hits = total = np.float32(0)
        for end in range(end_start[body], end_start[body + 1]):
            total += end_chance[end]
            if slot_of(slots, nodes, size, end_node[end]) < stated:
                hits += np.float32(1)
        record.local_hits, record.total_chance = hits, total
        ends = end_start[body + 1] - end_start[body]
        weight = rule_weight(fired, body, 0) + _LOCAL_WEIGHT * hits / (ends + DOUBT)
        nearness = _NEARNESS * _NEARNESS_PER_HOP ** paths.hops[body]
        for end in range(end_start[body], end_start[body + 1]):
            slot = slots[end_node[end]]
            # Half of the weight goes to every end, and half by the chance of walking there.
            gain = weight * (0.5 + 0.5 * end_chance[end] / total) + nearness * end_chance[end]
            strength[slot] = max(strength[slot], gain) + _LESSER_RULE_WEIGHT * min(strength[slot], gain)
    return fired, strength


@inlined
def rule_weight(fired: Records, body: int, stated: int) -> float:
    """The geometric mean of a rule's confidence from both ends, shrunk where its support is small."""
    record = fired[body]
    own = stated * record.own_pairs
    support, reverse = record.support - own, record.reverse_support - own
    if support <= 0:
        return 0.0
    chances = (record.asked_pairs + STRONG_DOUBT) * (record.reverse_asked_pairs + STRONG_DOUBT)
    # The budget may have cut every walk from the other end, which should not rule it out.
    return float(np.sqrt(support * max(reverse, 0.5) / chances))
