"""What an entity's other roles say about whether it takes a given one."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, kernel
from model.jit.tables import build_table

_COUNTED_DEGREES = 16
_POPULAR = 256
# Pairs of roles are counted among this many of an entity's roles, or one entity could make millions of pairs.
_PAIRED_ROLES = 128
# How much any holder of a role, beside one with a single answer, suggests that others have lost theirs.
PLURAL_LOSS = 0.1
_MOST_RATE, _LEAST_FIT = 4, 1e-3

# Rows of what `role_view` returns, each for the entities that have some other role: their number; those with the
# viewed role too; those with one answer for it; their answers; and how likely one that lacks it is to be missing it.
HOLDERS, BOTH, SINGLE, ANSWERS, RATE = range(5)


class Profiles(NamedTuple):
    """Counts of roles and of pairs of roles.

    degree_counts: `[num_roles, 18]` entities by their number of answers; the last column has all the holders.
    edges, loops: `[num_roles]` edges, and those that return to their node.
    pair_start, pair_role, pair_counts: for each role, the roles that occur with it, and `[n, 3]` the entities
        with both, those of them with one answer for it, and their answers.
    popular_start, popular: for each role, the entities with the most answers.
    signature: `[num_nodes]` hash of an entity's roles; entities that share one are twins.
    twin_slots, twin_key, twin_count: twins by signature, and by signature plus twice the key of a role for
        which they have one answer.
    """

    degree_counts: Floats
    edges: Floats
    loops: Floats
    pair_start: Ints
    pair_role: Ints
    pair_counts: Floats
    popular_start: Ints
    popular: Ints
    signature: Hashes
    twin_slots: Ints
    twin_key: Hashes
    twin_count: Floats


def build_profiles(adjacency: Adjacency, role_keys: Hashes) -> Profiles:
    num_roles, role = len(role_keys), adjacency.role
    sizes, nodes = adjacency.group_sizes(), adjacency.group_nodes()
    columns = _COUNTED_DEGREES + 2
    cells = role * columns + np.minimum(sizes, _COUNTED_DEGREES)
    degree_counts = np.bincount(cells, minlength=num_roles * columns).reshape(num_roles, columns)
    holders = degree_counts[:, -1] = degree_counts.sum(1)

    paired, start = _paired_groups(adjacency, holders)

    def by_node(values: Floats) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array((values[paired], role[paired], start), (adjacency.num_nodes, num_roles))

    # One sparse product counts all three: the packed sums stay exact in a complex number's halves.
    packed = by_node(1 + (sizes == 1) * 2.0**26 + 1j * sizes).T.tocsr() @ by_node(np.ones(len(role)))
    singles, both = np.divmod(packed.data.real, 2.0**26)

    by_popularity = np.argsort((role.astype(np.int64) << 32) - sizes, kind="stable")
    rank = np.arange(len(role)) - np.repeat(np.cumsum(holders) - holders, holders)
    signature = np.diff(np.append(np.uint64(0), np.cumsum(role_keys[role]))[adjacency.node_start])
    with_one_answer = signature[nodes[sizes == 1]] + 2 * role_keys[role[sizes == 1]]
    twin_key, twin_count = np.unique(np.concatenate([signature, with_one_answer]), return_counts=True)
    looped = np.repeat(role, sizes)[np.repeat(nodes, sizes) == adjacency.neighbour]
    return Profiles(
        degree_counts=degree_counts.astype(np.float32),
        edges=np.bincount(role, sizes, num_roles).astype(np.float32),
        loops=np.bincount(looped, minlength=num_roles).astype(np.float32),
        pair_start=packed.indptr.astype(np.int32),
        pair_role=packed.indices.astype(np.int32),
        pair_counts=np.column_stack([both, singles, packed.data.imag]).astype(np.float32),
        popular_start=np.append(0, np.cumsum(np.minimum(holders, _POPULAR))).astype(np.int32),
        popular=nodes[by_popularity[rank < _POPULAR]],
        signature=signature,
        twin_slots=build_table(twin_key),
        twin_key=twin_key,
        twin_count=twin_count.astype(np.float32),
    )


def _paired_groups(adjacency: Adjacency, holders: Ints) -> tuple[Ints | slice, Ints]:
    """The groups of each entity's commonest roles, in order, and where each entity's start among them."""
    counts = np.diff(adjacency.node_start)
    if counts.max(initial=0) <= _PAIRED_ROLES:
        return slice(None), adjacency.node_start
    order = np.lexsort((-holders[adjacency.role], adjacency.group_nodes()))
    rank = np.arange(len(order)) - np.repeat(adjacency.node_start[:-1], counts)
    return np.sort(order[rank < _PAIRED_ROLES]), np.append(0, np.cumsum(counts.clip(max=_PAIRED_ROLES)))


@kernel
def role_view(profiles: Profiles, role: int) -> Floats:
    """`[5, num_roles]`: how the holders of every other role stand to `role`."""
    view = np.zeros((5, len(profiles.edges)), np.float32)
    for other in range(len(profiles.edges)):
        view[HOLDERS, other] = profiles.degree_counts[other, -1]
    for pair in range(profiles.pair_start[role], profiles.pair_start[role + 1]):
        other = profiles.pair_role[pair]
        both, single = profiles.pair_counts[pair, 0], profiles.pair_counts[pair, 1]
        view[BOTH, other], view[SINGLE, other] = both, single
        view[ANSWERS, other] = profiles.pair_counts[pair, 2]
        view[RATE, other] = min((single + PLURAL_LOSS * both) / (view[HOLDERS, other] - both + 2), _MOST_RATE)
    return view


@inlined
def good_turing(degree_counts: Floats, role: int, answers: int) -> float:
    """In proportion to the answers missing from an entity that has `answers` of them, one or more."""
    if answers + 1 >= _COUNTED_DEGREES:
        return float(answers)
    return float(
        (answers + 1) * (degree_counts[role, answers + 1] + 0.3) / (degree_counts[role, answers] + 1)
    )


@kernel
def expected_missing(
    adjacency: Adjacency, profiles: Profiles, view: Floats, role: int, nodes: Ints
) -> Floats:
    """`[len(nodes)]`, in proportion to the answers for `role` that each node is likely to be missing."""
    node_start, roles, group_start, _ = adjacency
    degree_counts = profiles.degree_counts
    rates = np.zeros(len(nodes), np.float32)
    for position in range(len(nodes)):
        for group in range(node_start[nodes[position]], node_start[nodes[position] + 1]):
            if roles[group] == role:
                rates[position] = good_turing(
                    degree_counts, role, group_start[group + 1] - group_start[group]
                )
                break
            rates[position] = max(rates[position], view[RATE, roles[group]])
    return rates


@kernel
def best_fits(profiles: Profiles, roles: Ints) -> Floats:
    """`[num_roles]`: the greatest share, among the holders of one of `roles`, that have each role."""
    fits = np.full(len(profiles.edges), _LEAST_FIT)
    for role in roles:
        for pair in range(profiles.pair_start[role], profiles.pair_start[role + 1]):
            other = profiles.pair_role[pair]
            fits[other] = max(fits[other], profiles.pair_counts[pair, 0] / profiles.degree_counts[role, -1])
    return fits


@kernel
def coverage(adjacency: Adjacency, profiles: Profiles, node: int, role: int) -> float:
    """The greatest share, among the holders of one of the node's roles, that have `role`."""
    view, share = role_view(profiles, role), 0.0
    for other in adjacency.role[adjacency.node_start[node] : adjacency.node_start[node + 1]]:
        share = max(share, view[BOTH, other] / (view[HOLDERS, other] + 1))
    return share
