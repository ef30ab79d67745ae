"""A quick look at very many stated links: one walk from each entity finds the rules behind all of its links."""

from functools import partial

import numpy as np

from kgserve.arrays import Floats, Hashes, Ints
from kgserve.progress import Progress
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import int64, kernel
from model.jit.tables import look_up, position_in
from model.jit.threads import map_in_threads
from model.predictor.counts.index import Index
from model.predictor.counts.rules import PAIRS, SUPPORT, Rules, edges_by_neighbour, find_rule
from model.predictor.counts.walks import walk
from model.predictor.shortlist.firing import DOUBT

# Paths walked in all, and the fewest for one entity.
_WORK, _LEAST_PATHS = 80_000_000, 200
_QUESTIONS_AT_ONCE = 4096


def rule_backing(index: Index, questions: Ints, progress: Progress) -> Floats:
    """For `[n, 3]` anchors, own roles and stated answers: the best rule's confidence, without the link itself."""
    order = np.argsort(questions[:, 0], kind="stable")
    anchors = np.count_nonzero(np.diff(questions[order, 0])) + 1
    budget = int(np.clip(_WORK // anchors, _LEAST_PATHS, index.budget))
    parts = np.array_split(questions[order].astype(np.int64), len(order) // _QUESTIONS_AT_ONCE + 1)
    found = []
    for part in map_in_threads(
        partial(_backing, index.adjacency, index.role_keys, index.rules, budget), parts
    ):
        found.append(part)
        progress("looking at every link", len(found) / len(parts))
    backing = np.empty(len(order), np.float32)
    backing[order] = np.concatenate(found)
    return backing


@kernel
def _backing(adjacency: Adjacency, role_keys: Hashes, rules: Rules, budget: int, questions: Ints) -> Floats:
    node_start, _, group_start, neighbour = adjacency
    slots, body_key, body_counts, rule_start, rule_role, counts = rules
    backing, by_edge = np.empty(len(questions), np.float32), np.zeros(0, np.float32)
    for row in range(len(questions)):
        anchor = questions[row, 0]
        if row == 0 or anchor != questions[row - 1, 0]:
            paths = walk(adjacency, role_keys, anchor, budget)
            positions, members, roles, earlier = edges_by_neighbour(adjacency, anchor)
            by_edge = np.zeros(len(members), np.float32)
            for body in range(1, len(paths.key)):
                for end in range(paths.end_start[body], paths.end_start[body + 1]):
                    edge = position_in(positions, members, 0, len(members), paths.end_node[end])
                    found = look_up(slots, body_key, paths.key[body]) if edge >= 0 else -1
                    while found >= 0 and edge >= 0:
                        rule = find_rule(rule_start, rule_role, found, int64(roles[edge]))
                        if rule >= 0 and paths.key[body] != role_keys[roles[edge]]:
                            confidence = (counts[rule, SUPPORT] - 1) / (body_counts[found, PAIRS] + DOUBT)
                            by_edge[edge] = max(by_edge[edge], confidence)
                        edge = earlier[edge]
        group = find_group(adjacency, anchor, questions[row, 1])
        first, last = group_start[group], group_start[group + 1]
        edge = first + np.searchsorted(neighbour[first:last], questions[row, 2])
        backing[row] = by_edge[edge - group_start[node_start[anchor]]]
    return backing
