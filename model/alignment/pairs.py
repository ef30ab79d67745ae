"""Candidate pairs, and their probabilities when an entity has at most one counterpart."""

from typing import NamedTuple, Self

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.jit.compiling import int64, kernel

_PASSES = 12
# Sums of weights lose nothing to rounding while scores stay within this.
_MOST_SCORE = 30.0


class Pairs(NamedTuple):
    """Entities of the left and the right graph, sorted and distinct, with a number for each pair."""

    left: Ints
    right: Ints
    value: Floats

    @classmethod
    def of(cls, keys: Ints, value: Floats | float = 0.0) -> Self:
        values = np.broadcast_to(value, len(keys)).astype(np.float64)
        return cls((keys >> 32).astype(np.int32), keys.astype(np.int32), values)

    @property
    def keys(self) -> Ints:
        return key_of(self.left, self.right)

    def take(self, rows: Ints | Bools | slice) -> "Pairs":
        return Pairs(self.left[rows], self.right[rows], self.value[rows])

    def at(self, keys: Ints) -> Floats:
        """The values of the sorted and distinct `keys`, and zero for those that are not here."""
        return _look_up(self.left, self.right, self.value, keys)

    def joined(self, others: "Pairs") -> "Pairs":
        keys = union(self.keys, others.keys)
        return Pairs.of(keys, np.maximum(self.at(keys), others.at(keys)))

    def starts(self, num_left: int) -> Ints:
        return np.searchsorted(self.left, np.arange(num_left + 1))

    def best(self, count: int) -> "Pairs":
        """The `count` pairs of each left entity that have the greatest values."""
        order = np.lexsort((-self.value, self.left))
        rank = np.arange(len(order)) - np.searchsorted(self.left, self.left)
        return self.take(np.sort(order[rank < count]))


class Known(NamedTuple):
    """The sorted keys of the pairs that are the `same` and of those `rejected`.

    left_taken, right_taken: for each entity, whether it has a counterpart, which its graph may yet lack.
    """

    same: Ints
    rejected: Ints
    left_taken: Bools
    right_taken: Bools

    def allows(self, keys: Ints) -> Pairs:
        """Those of the sorted `keys` that are still open."""
        pairs, rejected = Pairs.of(keys), Pairs.of(self.rejected, 1).at(keys) > 0
        return pairs.take(~(self.left_taken[pairs.left] | self.right_taken[pairs.right] | rejected))


def key_of(left: Ints, right: Ints) -> Ints:
    return left.astype(np.int64) << 32 | right


def union(*keys: Ints) -> Ints:
    """Sorted and distinct. The parts are sorted runs, which a stable sort only merges."""
    joined = np.sort(np.concatenate(keys), kind="stable")
    distinct: Ints = joined[np.diff(joined, prepend=-1) != 0]
    return distinct


def balance(scores: Pairs) -> tuple[Pairs, Floats]:
    """Probabilities from log-odds against both entities having no counterpart, by belief propagation.

    Also `[num_pairs]`: the chance that no other pair claims the right entity.
    """
    weight = np.exp(_MOST_SCORE * np.tanh(scores.value / _MOST_SCORE))
    probability, free = _propagate(scores.left, scores.right, weight)
    return scores._replace(value=probability), free


@kernel
def _propagate(left: Ints, right: Ints, weight: Floats) -> tuple[Floats, Floats]:
    size = 1 + max(left.max(), right.max()) if len(left) else 0
    free, claim, probability = np.ones(len(left)), np.empty(len(left)), np.empty(len(left))
    for _ in range(_PASSES):
        rows, columns = np.ones(size), np.ones(size)
        for pair in range(len(left)):
            rows[left[pair]] += weight[pair] * free[pair]
        for pair in range(len(left)):
            claim[pair] = weight[pair] / max(rows[left[pair]] - weight[pair] * free[pair], 1)
            columns[right[pair]] += claim[pair]
        for pair in range(len(left)):
            # The lesser of the two views, so that neither entity's pairs add up to more than 1.
            probability[pair] = min(
                weight[pair] * free[pair] / rows[left[pair]], claim[pair] / columns[right[pair]]
            )
            free[pair] = 1 / max(columns[right[pair]] - claim[pair], 1)
    return probability, free


@kernel
def _look_up(left: Ints, right: Ints, value: Floats, keys: Ints) -> Floats:
    found = np.zeros(len(keys))
    row = int64(np.searchsorted(left, keys[0] >> 32)) if len(keys) else 0
    for position in range(len(keys)):
        while row < len(left) and (int64(left[row]) << 32) + right[row] < keys[position]:
            row += 1
        if row < len(left) and (int64(left[row]) << 32) + right[row] == keys[position]:
            found[position] = value[row]
    return found
