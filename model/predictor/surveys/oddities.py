"""What counts alone find odd about one end of a stated link: its kind, and its number of such links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import Adjacency, find_group
from model.jit.compiling import int64, kernel
from model.predictor.counts.index import Index
from model.predictor.questions import question_keys

# An entity's kind is told by this many of its roles, those in which it has the most facts.
_MAIN_ROLES = 6
# A role's record starts from this many facts of an average entity.
_PRIOR_FACTS = 2.0
# A relation is taken to have one answer where fewer of its holders than this have several.
SELDOM_PLURAL = 0.2


@dataclass(frozen=True)
class Kinds:
    """Which roles go together: take one fact of an entity, and ask in what role it has another.

    main_roles, main_sizes: `[num_nodes, _MAIN_ROLES]`, padded with sizes of 0.
    together: `[num_roles, num_roles]` how often the first role is followed by the second.
    """

    index: Index
    main_roles: Ints
    main_sizes: Ints
    together: scipy.sparse.csr_array

    @classmethod
    def of(cls, index: Index) -> Self:
        adjacency, num_roles = index.adjacency, len(index.inverse)
        nodes, sizes = adjacency.group_nodes(), adjacency.group_sizes()
        order = np.lexsort((-sizes, nodes))
        rank = np.arange(len(order)) - adjacency.node_start[nodes]
        main, rank = order[rank < _MAIN_ROLES], rank[rank < _MAIN_ROLES]
        main_roles, main_sizes = np.zeros((2, adjacency.num_nodes, _MAIN_ROLES), np.int32)
        main_roles[nodes[main], rank], main_sizes[nodes[main], rank] = adjacency.role[main], sizes[main]

        share = sizes[main] / np.maximum(adjacency.degrees() - 1, 1)[nodes[main]]
        shape = adjacency.num_nodes, num_roles
        first = scipy.sparse.csr_array((share, (nodes[main], adjacency.role[main])), shape)
        second = scipy.sparse.csr_array(
            (sizes.astype(np.float64), adjacency.role, adjacency.node_start), shape
        )
        # A fact does not follow itself.
        together = scipy.sparse.csr_array(first.T @ second - scipy.sparse.diags_array(first.sum(0)))
        together.sort_indices()
        return cls(index, main_roles, main_sizes, together)

    def log_fit(self, nodes: Ints, roles: Ints, stated_roles: Ints) -> Floats:
        """The log of how much likelier each node is to take its role than any entity is, by its other facts.

        One fact of each node, in `stated_roles`, is left out. A node with no other fact gets 0.
        """
        edges, together = self.index.profiles.edges, self.together
        return _log_fit(
            self.index.adjacency,
            self.main_roles,
            self.main_sizes,
            (together.indptr.astype(np.int64), together.indices.astype(np.int64), together.data),
            together.sum(1),
            edges / edges.sum(),
            np.column_stack([nodes, roles, stated_roles]).astype(np.int64),
        )


@kernel
def _log_fit(
    adjacency: Adjacency,
    main_roles: Ints,
    main_sizes: Ints,
    together: tuple[Ints, Ints, Floats],
    totals: Floats,
    usual: Floats,
    asked: Ints,
) -> Floats:
    start, followers, counts = together
    node_start, _, group_start, _ = adjacency
    fits = np.zeros(len(asked))
    for row in range(len(asked)):
        node, role, stated_role = asked[row, 0], asked[row, 1], asked[row, 2]
        others = group_start[node_start[node + 1]] - group_start[node_start[node]] - 1
        group = find_group(adjacency, node, int64(role))
        size = group_start[group + 1] - group_start[group] if group >= 0 else 0
        fit = weight = 0.0
        for main in range(main_roles.shape[1]):
            first, facts = main_roles[node, main], main_sizes[node, main]
            left = facts - (first == stated_role)
            if left <= 0:
                continue
            at = start[first] + np.searchsorted(followers[start[first] : start[first + 1]], role)
            count = counts[at] if at < start[first + 1] and followers[at] == role else 0.0
            # The node does not vouch for itself.
            count = max(count - facts * (size - (first == role)) / others, 0)
            fit += (
                left * (count / usual[role] + _PRIOR_FACTS) / (max(totals[first] - facts, 0) + _PRIOR_FACTS)
            )
            weight += left
        if weight:
            fits[row] = np.log(fit / weight)
    return fits


def surplus(index: Index, nodes: Ints, roles: Ints) -> tuple[Ints, Floats]:
    """How many answers each node has for its role, and the share of other holders like it that have several.

    Two things under one name have two of everything, so holders are alike if both or neither have a surplus elsewhere.
    """
    adjacency = index.adjacency
    holder, role, sizes = adjacency.group_nodes(), adjacency.role, adjacency.group_sizes()
    is_plural, num_roles = sizes > 1, len(index.inverse)
    usual = np.bincount(role, is_plural, num_roles) / (np.bincount(role, minlength=num_roles) + 1)
    is_surplus = is_plural & (usual[role] < SELDOM_PLURAL)
    kind = 2 * role + (np.bincount(holder, is_surplus)[holder] > is_surplus)
    plural = (np.bincount(kind, is_plural)[kind] - is_plural + 2 * usual[role]) / (
        np.bincount(kind)[kind] + 1
    )
    keys, asked = (question_keys(np.column_stack(each)) for each in ((holder, role), (nodes, roles)))
    groups = np.searchsorted(keys, asked)
    return sizes[groups], plural[groups]
