"""Which relations deserve a full look, for a question that gives two entities."""

import numpy as np

from kgserve.arrays import Floats
from model.jit.compiling import kernel
from model.jit.tables import look_up
from model.predictor.counts.rules import PAIRS, SUPPORT, Rules
from model.predictor.counts.walks import Walk
from model.predictor.shortlist.firing import DOUBT
from model.predictor.sources import Sources

# What a relation that no rule gives is worth, beside the rules' confidence.
_WITHOUT_RULE = 0.003


def relation_promise(sources: Sources, head: int, tail: int) -> Floats:
    """`[num_relations]`: how well both ends suit each relation, times the confidence of its best rule between them."""
    index = sources.index
    own_role, promise = index.inverse[index.inverse], np.ones(len(index.inverse) // 2)
    by_rules = np.full(len(promise), _WITHOUT_RULE)
    for side, (anchor, answer) in enumerate(((int(head), int(tail)), (int(tail), int(head)))):
        promise *= index.role_fit(anchor)[side::2]
        by_rules += _best_confidence(sources.walk_from(anchor), index.rules, answer, len(own_role))[
            own_role[side::2]
        ]
    promise *= by_rules
    return promise


@kernel
def _best_confidence(paths: Walk, rules: Rules, answer: int, num_roles: int) -> Floats:
    """`[num_roles]`, over the bodies that end at `answer`."""
    best, body = np.zeros(num_roles, np.float32), 0
    for end in range(len(paths.end_node)):
        if paths.end_node[end] == answer:
            while paths.end_start[body + 1] <= end:
                body += 1
            found = look_up(rules.slots, rules.body_key, paths.key[body])
            for rule in range(rules.rule_start[found], rules.rule_start[found + 1] if found >= 0 else 0):
                confidence = rules.counts[rule, SUPPORT] / (rules.body_counts[found, PAIRS] + DOUBT)
                best[rules.role[rule]] = max(best[rules.role[rule]], confidence)
    return best
