"""What an entity's other roles say about whether it takes a given one."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.adjacency import Adjacency
from model.jit.compiling import inlined, kernel
from model.jit.tables import build_table, look_up, rough_log2

_COUNTED_DEGREES = 16
_POPULAR = 256

# Each feature with the scale at which it starts to matter: the ranker sees `log2(1 + scale * value)`.
FEATURES = {
    "answers": 1,
    "lacks role": 1,
    "expected missing": 100,
    "degree": 1,
    "roles": 1,
    "best fit": 30,
    "mean fit": 30,
    "worst fit": 100,
    "best fit's support": 1,
    "odds for": 1,
    "odds against": 1,
    "typical answers": 10,
    "fewest typical answers": 10,
    "twins with role": 1,
    "twins without role": 1,
    "twins with one answer": 1,
}
NUM_FEATURES = len(FEATURES)

# Rows of what `role_view` returns, each for the entities that have some other role.
_HOLDERS, _BOTH, _SINGLE, _ANSWERS, _RATE = range(5)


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

    def by_node(values: Floats) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array((values, role, adjacency.node_start), (adjacency.num_nodes, num_roles))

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


@kernel
def role_view(profiles: Profiles, role: int) -> Floats:
    """`[5, num_roles]`: how the holders of every other role stand to `role`."""
    view = np.zeros((5, len(profiles.edges)), np.float32)
    for other in range(len(profiles.edges)):
        view[_HOLDERS, other] = profiles.degree_counts[other, -1]
    for pair in range(profiles.pair_start[role], profiles.pair_start[role + 1]):
        other = profiles.pair_role[pair]
        both, single = profiles.pair_counts[pair, 0], profiles.pair_counts[pair, 1]
        view[_BOTH, other], view[_SINGLE, other] = both, single
        view[_ANSWERS, other] = profiles.pair_counts[pair, 2]
        view[_RATE, other] = min((single + 0.1 * both) / (view[_HOLDERS, other] - both + 2), 4)
    return view


@kernel
def companion_roles(view: Floats) -> Floats:
    """`[num_roles]`: how likely the holders of each role are to be missing the viewed one."""
    return view[_RATE, :]


@inlined
def _good_turing(degree_counts: Floats, role: int, answers: int) -> float:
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
                rates[position] = _good_turing(
                    degree_counts, role, group_start[group + 1] - group_start[group]
                )
                break
            rates[position] = max(rates[position], view[_RATE, roles[group]])
    return rates


@kernel
def describe_profiles(
    adjacency: Adjacency,
    profiles: Profiles,
    view: Floats,
    role: int,
    role_key: np.uint64,
    nodes: Ints,
    stated: Ints,
    features: Floats,
    column: int,
) -> None:
    """Fill `FEATURES` for each node, from `column` on. Where `stated` is 1, one answer is taken as absent."""
    node_start, roles, group_start, _ = adjacency
    slots, keys, twins = profiles.twin_slots, profiles.twin_key, profiles.twin_count
    degree_counts, signature = profiles.degree_counts, profiles.signature
    base_rate = degree_counts[role, -1] / len(signature)
    for row in range(len(nodes)):
        first, last = node_start[nodes[row]], node_start[nodes[row] + 1]
        answers = 0
        for group in range(first, last):
            if roles[group] == role:
                answers = group_start[group + 1] - group_start[group]
        has = min(answers, 1)
        best = total = support = odds = typical = rate = 0.0
        worst, fewest = 1.0, 1e9
        for group in range(first, last):
            other = roles[group]
            if other == role:
                continue
            both, peers = view[_BOTH, other] - has, view[_HOLDERS, other] - 1
            fit = (both + 0.5 * base_rate) / (peers + 0.5)
            if fit > best:
                best, support = fit, both
            worst, total = min(worst, fit), total + fit
            odds += rough_log2((fit + 1e-4) / (base_rate + 1e-4))
            usual = (view[_ANSWERS, other] - answers) / (peers + 0.5)
            typical, fewest = typical + usual, min(fewest, usual)
            rate = max(rate, (view[_SINGLE, other] - (answers == 1) + 0.1 * both) / (peers - both + 3))
        others = last - first - has
        left = answers - stated[row]
        without = signature[nodes[row]] - role_key * np.uint64(has)
        features[row, column] = left
        features[row, column + 1] = left == 0
        features[row, column + 2] = _good_turing(degree_counts, role, left) if left else rate
        features[row, column + 3] = group_start[last] - group_start[first] - stated[row]
        features[row, column + 4] = others
        features[row, column + 5] = best
        features[row, column + 6] = total / max(others, 1)
        features[row, column + 7] = worst if others else 0
        features[row, column + 8] = support
        features[row, column + 9] = max(odds, 0)
        features[row, column + 10] = max(-odds, 0)
        features[row, column + 11] = typical / max(others, 1)
        features[row, column + 12] = fewest if others else 0
        for offset, multiple, itself in ((13, 1, has), (14, 0, 1 - has), (15, 3, int(answers == 1))):
            found = look_up(slots, keys, without + role_key * np.uint64(multiple))
            features[row, column + offset] = twins[found] - itself if found >= 0 else 0
