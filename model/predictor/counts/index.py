"""Everything that is counted once for a graph, so that a question only has to look it up."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Bools, Floats, Hashes, Ints
from kgserve.progress import Progress, silent
from model.graph.adjacency import Adjacency, answers_of, are_stated
from model.graph.indexed import IndexedGraph
from model.predictor.counts.profiles import Profiles, best_fits, build_profiles, expected_missing, role_view
from model.predictor.counts.rules import Rules, count_rules, no_rules
from model.predictor.counts.traits import Traits, build_traits

_BUDGETS = (5_000, 30_000)


class Index(NamedTuple):
    """A two-way relation has one role here, its even one, so that a fact and its mirror are one piece of evidence.

    role_keys: `[num_roles]` hashes. inverse: `[num_roles]` the role at the other end.
    budget: the paths that one question may walk.
    """

    adjacency: Adjacency
    role_keys: Hashes
    inverse: Ints
    budget: int
    rules: Rules
    profiles: Profiles
    traits: Traits

    def own_role(self, role: int) -> int:
        return int(self.inverse[self.inverse[role]])

    def has_loops(self, role: int) -> bool:
        """Whether the role's relation ever joins an entity to itself."""
        return bool(self.profiles.loops[role & ~1])

    def answers(self, anchor: int, role: int) -> Ints:
        return answers_of(self.adjacency, anchor, self.own_role(role))

    def states(self, triples: Ints) -> Bools:
        return are_stated(self.adjacency, np.ascontiguousarray(triples, np.int32))

    def role_fit(self, node: int) -> Floats:
        """`[num_roles]`: the greatest share, among the holders of one of the node's roles, that have each role."""
        return best_fits(self.profiles, self.adjacency.roles_of(node))[self.inverse[self.inverse]]

    def expected_missing(self, anchors: Ints, role: int) -> Floats:
        """`[len(anchors)]`, in proportion to the answers that each is likely to be missing, by its roles alone."""
        role = self.own_role(role)
        view = role_view(self.profiles, role)
        return expected_missing(self.adjacency, self.profiles, view, role, anchors.astype(np.int32))


def build_index(
    graph: IndexedGraph, *, earlier: Index | None = None, with_rules: bool = True, progress: Progress = silent
) -> Index:
    """The rules of `earlier` are kept if it has the same roles."""
    hashes = graph.relation_hashes
    backwards = np.where(graph.two_way, hashes, (hashes << 32) | (hashes >> 32))
    role_keys = np.column_stack([hashes, backwards]).ravel()
    inverse = np.arange(len(role_keys), dtype=np.int32) ^ 1
    inverse[::2] -= graph.two_way
    adjacency = _without_groups(
        graph.adjacency, (np.arange(len(inverse)) != inverse[inverse])[graph.adjacency.role]
    )
    if earlier is not None and np.array_equal(earlier.role_keys, role_keys):
        budget, rules = earlier.budget, earlier.rules
    else:
        two_hop_paths = np.mean(adjacency.degrees().astype(np.float64) ** 2)
        budget = int(np.clip(3 * two_hop_paths, *_BUDGETS))
        rules = count_rules(adjacency, role_keys, inverse, budget, progress) if with_rules else no_rules()
    profiles, traits = build_profiles(adjacency, role_keys), build_traits(adjacency, inverse)
    return Index(adjacency, role_keys, inverse, budget, rules, profiles, traits)


def _without_groups(adjacency: Adjacency, dropped: Bools) -> Adjacency:
    if not dropped.any():
        return adjacency
    sizes = adjacency.group_sizes()
    return Adjacency(
        np.append(0, np.cumsum(~dropped)).astype(np.int32)[adjacency.node_start],
        adjacency.role[~dropped],
        np.append(0, np.cumsum(sizes[~dropped])).astype(np.int32),
        adjacency.neighbour[np.repeat(~dropped, sizes)],
    )
