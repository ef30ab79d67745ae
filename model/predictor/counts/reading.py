"""What the predictor reads beside the facts: texts and values, and how each relation's links bear them out."""

from typing import NamedTuple, Self

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency
from model.predictor.counts.texts import COMPARISONS, Texts, compare
from model.predictor.counts.values import Values

_SAMPLED_LINKS = 400
# Imagined links of no likeness, so that a few real ones do not set a relation's habits.
_DOUBT = 2


class Reading(NamedTuple):
    """habits: `[num_roles, COMPARISONS]` the mean comparison of each role's stated links.
    usual: `[num_roles, width]` the mean meaning of its answers, less that of all entities.
    unlinked: `[1]` the entities that have no fact, for each that has one.
    """

    texts: Texts
    values: Values
    habits: Floats
    usual: Floats
    unlinked: Floats

    @classmethod
    def of(cls, texts: Texts, values: Floats, adjacency: Adjacency, num_roles: int) -> Self:
        links = sampled_links(adjacency, num_roles)
        habits = np.zeros((num_roles, COMPARISONS), np.float32)
        usual = np.zeros((num_roles, texts.meaning.shape[1]), np.float32)
        mean = texts.meaning.mean(0, dtype=np.float32)
        for role, (anchors, answers) in enumerate(np.ascontiguousarray(each.T) for each in links):
            habits[role] = compare(texts, anchors, answers).sum(0) / (len(anchors) + _DOUBT)
            usual[role] = (texts.meaning[answers] - mean).sum(0) / (len(anchors) + _DOUBT)
        # So scaled, a product with a meaning is on the scale of `likeness`.
        usual /= max(
            np.square(texts.meaning[:: len(texts.meaning) // 2000 + 1], dtype=np.float32).sum(1).max(), 1
        )
        unlinked = adjacency.num_nodes / np.count_nonzero(np.diff(adjacency.node_start)) - 1
        usual /= 10 * texts.spread[1]
        return cls(texts, Values.of(values, links), habits, usual, np.array([unlinked], np.float32))


def sampled_links(adjacency: Adjacency, num_roles: int) -> list[Ints]:
    """For each role, `[n, 2]` anchors and answers of some of its links, in a random order."""
    sizes = adjacency.group_sizes()
    roles = np.repeat(adjacency.role, sizes)
    counts, random = np.bincount(roles, minlength=num_roles), np.random.default_rng(0)
    edges = random.permutation(
        np.flatnonzero(random.random(len(roles), np.float32) * counts[roles] < _SAMPLED_LINKS)
    )
    edges = edges[np.argsort(roles[edges], kind="stable")]
    anchors = adjacency.group_nodes()[np.searchsorted(adjacency.group_start, edges, side="right") - 1]
    starts = np.searchsorted(roles[edges], np.arange(1, num_roles))
    return np.split(np.column_stack([anchors, adjacency.neighbour[edges]]), starts)
