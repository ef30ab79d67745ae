"""What the structure of the two graphs says for or against a pair, given the matches so far.

No signal of a pair counts that pair's own match, or a mistake would confirm itself.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from kgserve.arrays import Floats, Ints
from model.alignment.pairs import Pairs
from model.alignment.shared import SharedEdges, shared_edges
from model.alignment.sides import Edges, Side
from model.alignment.translation import FIRMNESS, GUESS_WEIGHT, RoleCounts, Translation, translate
from model.jit.compiling import inlined, kernel
from model.jit.simd import SIMD_WIDTH, load, multiply_add, splat, total

# Sums over the shared neighbours. `gain` is the log of how much likelier they are for a true pair than by chance.
_SHARED = ("gain", "sure_gain", "unprompted_gain", "best_gain", "shared", "decisive", "rarity", "parallel")
_EACH = ("expected_found", "surprise_spared", "role_odds", "role_overlap")
_TOTALS = ("expected", "surprise", "matched_rarity", "matched_neighbours", "neighbours", "roles")
_NEARNESS = ("near_far", "far_near", "far_far")
SIGNALS = (
    *_SHARED,
    *(f"{side}_{name}" for name in _EACH + _TOTALS for side in ("left", "right")),
    *_NEARNESS,
    "degree_gap",
)
_WIDTH = 128
# An entity's roles are compared each with each, so only its most usual ones are.
_MOST_ROLES = 24


class _Roles(NamedTuple):
    start: Ints
    role: Ints
    size: Floats


class Structure:
    """The two graphs as they look under `matches`, whose values are probabilities."""

    def __init__(self, left: Side, right: Side, matches: Pairs, generator: np.random.Generator) -> None:
        self.left, self.right, self.matches = left, right, matches
        self.starts, self.translation = matches.starts(len(left)), translate(left, right, matches)
        self.totals = _totals(left, self.translation.left), _totals(right, self.translation.right)
        # Each match gets a random direction, which its two entities spread to those around them.
        directions = 2 * generator.integers(2, size=(len(matches.left), _WIDTH), dtype=np.int8) - np.float32(
            1
        )
        self.spread = [
            _spread(side, ends, matches.value, directions)
            for side, ends in ((left, matches.left), (right, matches.right))
        ]
        self.usual_gap = self._gaps(matches) @ matches.value / (matches.value.sum() + 1)

    def total(self, side: Literal["left", "right"], name: str) -> Floats:
        return self.totals[side == "right"][:, _TOTALS.index(name)]

    def shared(self, pairs: Pairs) -> SharedEdges:
        return shared_edges(self.left.edges, self.right.edges, pairs, self.matches, self.starts)

    def signals(self, pairs: Pairs) -> Floats:
        """`[len(pairs), len(SIGNALS)]`. The values of `pairs` are their probabilities among the matches."""
        left, right, shared = self.left, self.right, self.shared(pairs)
        sums = _sum_shared(left.edges, right.edges, shared, pairs, self.matches, self.translation)
        roles = [_Roles(each.indptr, each.indices, each.data) for each in (left.roles, right.roles)]
        own, theirs = self.totals[0][pairs.left], self.totals[1][pairs.right]
        (near, far), (their_near, their_far) = self.spread
        products = ((near, their_far), (far, their_near), (far, their_far))
        columns = (
            sums,
            _compare_roles(roles[0], roles[1], pairs, self.translation),
            np.stack([own, theirs], axis=2).reshape(len(own), 2 * len(_TOTALS)),
            *(_row_products(one, other, pairs.left, pairs.right)[:, None] for one, other in products),
            (self._gaps(pairs) - self.usual_gap)[:, None],
        )
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def _gaps(self, pairs: Pairs) -> Floats:
        gaps: Floats = np.log((1 + self.left.degree[pairs.left]) / (1 + self.right.degree[pairs.right]))
        return gaps


def _totals(side: Side, counts: RoleCounts) -> Floats:
    """`[num_entities, len(_TOTALS)]`: what a perfect counterpart would share."""
    edges, linked = side.edges, side.neighbours.sign()
    by_role = (counts.recurring, counts.surprise)
    columns = (
        *(
            np.bincount(edges.node, counts.matched[edges.other] * each[edges.role], len(side))
            for each in by_role
        ),
        linked @ (counts.matched / np.sqrt(side.degree + 1e-6)),
        linked @ counts.matched,
        side.degree,
        np.diff(side.roles.indptr),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


def _spread(side: Side, ends: Ints, chances: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Unit vectors `[num_entities, _WIDTH]` of the matches that lie one step away, and two."""
    weight = (1 / np.sqrt(side.degree + 1)).astype(np.float32)
    places = (ends, np.arange(len(ends)))
    own = csr_array((chances.astype(np.float32), places), shape=(len(side), len(ends))) @ directions
    step = side.neighbours.sign() @ diags_array(weight)
    near = step @ own
    far = step @ near
    far -= (weight * step.sum(1))[:, None] * own  # the walks that come straight back
    for vectors in (near, far):
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 0.05
    return near, far


@kernel
def _row_products(one: Floats, other: Floats, rows: Ints, other_rows: Ints) -> Floats:
    products = np.empty(len(rows), np.float32)
    for pair in range(len(rows)):
        sums = splat(0)
        for column in range(0, _WIDTH, SIMD_WIDTH):
            sums = multiply_add(load(one, rows[pair], column), load(other, other_rows[pair], column), sums)
        products[pair] = total(sums)
    return products


@inlined
def _share(common: float, whole: float, own: float) -> float:
    """Of the `whole`, without what the pair itself added to both."""
    return min(max(common - own, 1e-4) / (max(whole - own, 0) + GUESS_WEIGHT), 1.0)


@kernel
def _sum_shared(
    left: Edges, right: Edges, shared: SharedEdges, pairs: Pairs, matches: Pairs, translation: Translation
) -> Floats:
    """`_SHARED`, and the first two of `_EACH` for both sides. Of parallel edges, the most telling two count."""
    sums = np.zeros((len(pairs.left), len(_SHARED) + 4), np.float32)
    own, theirs, last = translation.left, translation.right, len(shared.pair) - 1
    size = np.sqrt(len(own.matched) * len(theirs.matched))
    best = all_odds = unprompted = 0.0
    previous = -1
    for row in range(last + 1):
        pair, match, edge, twin = shared.pair[row], shared.match[row], shared.left[row], shared.right[row]
        role, their_role, chance = left.role[edge], right.role[twin], matches.value[match]
        common, itself = translation.edges[role, their_role], (pairs.value[pair] * chance) ** FIRMNESS
        shares = _share(common, own.edges[role], itself) * _share(common, theirs.edges[their_role], itself)
        decisive = np.sqrt(shares / (left.rivals[edge] * right.rivals[twin]))
        best = max(best, decisive)
        sums[pair, 7] += chance * np.sqrt(shares)
        if previous < 0 or twin == shared.right[previous]:
            sums[pair, 8] += chance * own.recurring[role]
            sums[pair, 10] += chance * own.surprise[role]
        if previous < 0 or edge == shared.left[previous]:
            sums[pair, 9] += chance * theirs.recurring[their_role]
            sums[pair, 11] += chance * theirs.surprise[their_role]
        previous = row if previous < 0 else previous
        ends_pair = row == last or shared.pair[row + 1] != pair
        if ends_pair or shared.match[row + 1] != match:
            odds, x, y = best * size, matches.left[match], matches.right[match]
            degrees = (left.start[x + 1] - left.start[x]) * (right.start[y + 1] - right.start[y])
            all_odds += chance * odds
            # What the neighbours' match would be without the support that this pair gave it.
            unprompted += odds * chance / (chance + (1 - chance) * (1 + pairs.value[pair] * np.sqrt(odds)))
            sums[pair, 1] += chance * np.log1p(odds)
            sums[pair, 4] += chance
            sums[pair, 5] += chance * best
            sums[pair, 6] += chance / np.sqrt(np.sqrt(degrees))
            best, previous = 0.0, -1
            if ends_pair or matches.left[shared.match[row + 1]] != x:
                gain = np.log1p(all_odds)
                sums[pair, 0] += gain
                sums[pair, 2] += np.log1p(unprompted)
                sums[pair, 3] = max(sums[pair, 3], gain)
                all_odds = unprompted = 0.0
    return sums


@kernel
def _compare_roles(left: _Roles, right: _Roles, pairs: Pairs, translation: Translation) -> Floats:
    """The last two of `_EACH` for both sides: how well one entity's roles predict the other's, and their counts."""
    sums = np.zeros((len(pairs.left), 4), np.float32)
    best = np.empty((4, _MOST_ROLES), np.float32)
    own, theirs, holders = translation.left, translation.right, translation.holders
    for pair in range(len(pairs.left)):
        first, their_first = left.start[pairs.left[pair]], right.start[pairs.right[pair]]
        count = min(left.start[pairs.left[pair] + 1] - first, _MOST_ROLES)
        their_count = min(right.start[pairs.right[pair] + 1] - their_first, _MOST_ROLES)
        itself = pairs.value[pair] ** FIRMNESS
        for j in range(their_count):
            best[1, j] = best[3, j] = 0
        for i in range(count):
            role, size = left.role[first + i], left.size[first + i]
            holding = max(own.holders[role] - itself, 0) + 1
            best[0, i] = best[2, i] = 0
            for j in range(their_count):
                their_role, their_size = right.role[their_first + j], right.size[their_first + j]
                their_holding = max(theirs.holders[their_role] - itself, 0) + 1
                common = max(holders[role, their_role] - itself, 0)
                best[0, i] = max(best[0, i], (common + own.usual[role]) / their_holding)
                best[1, j] = max(best[1, j], (common + theirs.usual[their_role]) / holding)
                overlap = (
                    2 * common * min(size, their_size) / ((holding + their_holding) * max(size, their_size))
                )
                best[2, i], best[3, j] = max(best[2, i], overlap), max(best[3, j], overlap)
        for side, (roles, start, number, usual) in enumerate(
            ((left.role, first, count, own.usual), (right.role, their_first, their_count, theirs.usual))
        ):
            odds = 1.0
            for i in range(number):
                odds *= 0.1 + 0.9 * best[side, i] / usual[roles[start + i]]
                sums[pair, 2 + side] += best[2 + side, i] / number
            sums[pair, side] = np.log(odds)
    return sums
