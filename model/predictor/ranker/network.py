"""The ranker's forward pass, without torch. `training.RankerNetwork` is the same network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from kgserve.arrays import Floats
from kgserve.errors import Conflict
from kgserve.packing import save_packed, unpack
from model.jit.compiling import kernel
from model.jit.dense import add_product, empty_matrix
from model.jit.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store, total
from model.predictor.signals.catalogue import FEATURE_NAMES, STRUCTURE_WIDTH

# The most promising candidates, to which each candidate is compared.
CONTEXT = 16


class Ranker(NamedTuple):
    """A two-layer perceptron. Its score is the log-odds that a link is a hidden fact.

    first: `[num_features, width]`, a row for each of `FEATURE_NAMES`.
    first_bias: `[1, width]`, or `[num_roles, width]` once tuned to a graph.
    second, context: `[width, second_width]`. second_bias, last: `[1, second_width]`.
    """

    first: Floats
    first_bias: Floats
    second: Floats
    context: Floats
    second_bias: Floats
    last: Floats

    @classmethod
    def load(cls, path: Path) -> Self:
        card, arrays = unpack(path)
        return cls(**arrays).from_features(card["features"])

    def save(self, path: Path, card: Mapping[str, Any]) -> None:
        save_packed(path, {**card, "features": FEATURE_NAMES}, self._asdict())

    def from_features(self, names: Sequence[str]) -> Self:
        """For a stored ranker whose rows are for `names`. A feature that it never saw gets no weight."""
        if lost := sorted(set(names) - set(FEATURE_NAMES)):
            raise Conflict(f"The ranker needs signals that this release lacks, such as {lost[0]!r}.")
        first = empty_matrix(len(FEATURE_NAMES), self.first.shape[1])
        first[:] = 0
        first[[FEATURE_NAMES.index(name) for name in names]] = self.first
        return self._replace(first=first)


@kernel
def rank(ranker: Ranker, features: Floats, role: int, shortlisted: int) -> Floats:
    """`[rows]` scores. A row's score depends on no row but itself and the first `CONTEXT` of the shortlist."""
    width = features.shape[1]
    if width not in (STRUCTURE_WIDTH, len(ranker.first)) or width > len(
        ranker.first
    ):  # the products check no bounds
        raise ValueError("The ranker is for other features.")
    row = role if len(ranker.first_bias) > 1 else 0
    hidden = _layer(features, ranker.first[:width], ranker.first_bias[row : row + 1], 0.0)
    best = np.zeros((1, hidden.shape[1]), np.float32)
    for row in range(min(CONTEXT, shortlisted)):
        for column in range(0, hidden.shape[1], SIMD_WIDTH):
            store(best, 0, column, maximum(load(best, 0, column), load(hidden, row, column)))
    hidden = _layer(hidden, ranker.second, _layer(best, ranker.context, ranker.second_bias, -np.inf), 0.0)
    scores, last = np.empty(len(features), np.float32), ranker.last
    for row in range(len(features)):
        sums = splat(0)
        for column in range(0, hidden.shape[1], SIMD_WIDTH):
            sums = multiply_add(load(hidden, row, column), load(last, 0, column), sums)
        scores[row] = total(sums)
    return scores


@kernel
def _layer(inputs: Floats, weights: Floats, bias: Floats, floor: float) -> Floats:
    """`maximum(inputs @ weights + bias, floor)`."""
    outputs = empty_matrix(len(inputs), weights.shape[1])
    for row in range(len(outputs)):
        for column in range(0, outputs.shape[1], SIMD_WIDTH):
            store(outputs, row, column, load(bias, 0, column))
    add_product(inputs, weights, outputs)
    for row in range(len(outputs)):
        for column in range(0, outputs.shape[1], SIMD_WIDTH):
            store(outputs, row, column, maximum(load(outputs, row, column), splat(floor)))
    return outputs
