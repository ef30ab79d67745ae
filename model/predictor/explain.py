"""The paths behind a link, best rule first."""

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.pacing import checkpoint
from model.graph.adjacency import answers_of
from model.jit.compiling import kernel
from model.predictor.counts.index import Index
from model.predictor.counts.walks import LONGEST_RULE, walk
from model.predictor.shortlist.candidates import new_candidates
from model.predictor.shortlist.firing import fire_rules, rule_weight
from model.results import Evidence

_MOST_PATHS = 3


def explain_links(index: Index, links: Ints) -> list[list[Evidence]]:
    """For each of `[n, 3]` triples, paths that follow its best rules or, if no rule has support, a shortest one."""
    return [_explain(index, *link) for link in links.tolist()]


def _explain(index: Index, head: int, relation: int, tail: int) -> list[Evidence]:
    checkpoint()
    # The budget may cut a step that is wide from one end and narrow from the other.
    for anchor, role, answer in ((head, 2 * relation, tail), (tail, 2 * relation + 1, head)):
        nodes, roles, records = _best_paths(index, anchor, index.own_role(role), answer)
        if len(records):
            break
    evidence = []
    for path_nodes, path_roles, (support, pairs) in zip(
        nodes.tolist(), roles.tolist(), records.tolist(), strict=True
    ):
        steps = [
            (path_nodes[hop], step, path_nodes[hop + 1]) for hop, step in enumerate(path_roles) if step >= 0
        ]
        if anchor != head:
            steps = [(end, int(index.inverse[step]), start) for start, step, end in reversed(steps)]
        path = tuple(
            (end, step >> 1, start) if step & 1 else (start, step >> 1, end) for start, step, end in steps
        )
        backwards = tuple(bool(step & 1) for _, step, _ in steps)
        evidence.append(Evidence(path, backwards, int(support), support / max(pairs, 1)))
    return evidence


@kernel
def _best_paths(index: Index, anchor: int, role: int, answer: int) -> tuple[Ints, Ints, Floats]:
    """For each path: its nodes, its roles (padded with -1), and its rule's support and pairs."""
    stated_answers = answers_of(index.adjacency, anchor, role)
    paths = walk(index.adjacency, index.role_keys, anchor, index.budget)
    candidates = new_candidates(len(index.adjacency.node_start) - 1, len(paths.end_node), stated_answers)
    fired, _ = fire_rules(paths, index.rules, role, index.inverse[role] == role, candidates)
    stated = int(answer in stated_answers)
    weights, ends = np.zeros(len(paths.key)), np.zeros(len(paths.key), np.int64)
    for body in range(1, len(paths.key)):
        for end in range(paths.end_start[body], paths.end_start[body + 1]):
            if paths.end_node[end] == answer and fired[body].own_pairs:
                ends[body], weights[body] = end, rule_weight(fired, body, stated) + 1e-12 / paths.hops[body]
    nodes, roles = (
        np.zeros((_MOST_PATHS, LONGEST_RULE + 1), np.int32),
        np.full((_MOST_PATHS, LONGEST_RULE), -1, np.int32),
    )
    records, count = np.zeros((_MOST_PATHS, 2)), 0
    while count < _MOST_PATHS and weights.max() > (1e-11 if count else 0):
        body = int(weights.argmax())
        weights[body], path, nodes[count, 0] = 0, paths.end_path[ends[body]], anchor
        for hop in range(paths.hops[body], 0, -1):
            nodes[count, hop], roles[count, hop - 1] = (
                paths.path_node[path],
                paths.last_role[paths.path_body[path]],
            )
            path = paths.path_parent[path]
        own = stated * fired[body].own_pairs
        records[count, 0], records[count, 1] = (
            max(fired[body].support - own, 0),
            fired[body].pairs - own,
        )
        count += 1
    return nodes[:count], roles[:count], records[:count]
