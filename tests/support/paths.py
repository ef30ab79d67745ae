"""Paths by plain enumeration."""

from collections import Counter, defaultdict

from model.predictor.counts.walks import LONGEST_RULE


def simple_paths(triples, start):
    """The number of simple paths for each sequence of roles and end."""
    steps = defaultdict(list)
    for head, relation, tail in triples.tolist():
        steps[head].append((2 * relation, tail))
        steps[tail].append((2 * relation + 1, head))
    counts, frontier = Counter(), [((), (start,))]
    for _ in range(LONGEST_RULE):
        frontier = [
            ((*roles, role), (*nodes, node))
            for roles, nodes in frontier
            for role, node in steps[nodes[-1]]
            if node not in nodes
        ]
        counts.update((roles, nodes[-1]) for roles, nodes in frontier)
    return counts
