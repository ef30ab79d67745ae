"""The ranker's forward pass, without torch. `ranker_training.RankerNetwork` is the same network."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats
from model.compiled import kernel
from model.lanes import LANES, load, maximum, multiply_add, splat, store, total

# The most promising candidates, to which each candidate is compared.
CONTEXT = 16


class Ranker(NamedTuple):
    """A two-layer perceptron. Its score is the log-odds that a link is a hidden fact.

    first: `[num_features, width]`. first_bias: `[1, width]`, or `[num_roles, width]` once tuned to a graph.
    second, context: `[width, second_width]`. second_bias, last: `[1, second_width]`.
    """

    first: Floats
    first_bias: Floats
    second: Floats
    context: Floats
    second_bias: Floats
    last: Floats


@kernel
def rank(ranker: Ranker, features: Floats, role: int, shortlisted: int) -> Floats:
    """`[rows]` scores. A row's score depends on no row but itself and the first `CONTEXT` of the shortlist."""
    row = role if len(ranker.first_bias) > 1 else 0
    hidden = _layer(features, ranker.first, ranker.first_bias[row : row + 1], 0.0)
    best = np.zeros((1, hidden.shape[1]), np.float32)
    for row in range(min(CONTEXT, shortlisted)):
        for column in range(0, hidden.shape[1], LANES):
            store(best, 0, column, maximum(load(best, 0, column), load(hidden, row, column)))
    hidden = _layer(hidden, ranker.second, _layer(best, ranker.context, ranker.second_bias, -np.inf), 0.0)
    scores, last = np.empty(len(features), np.float32), ranker.last
    for row in range(len(features)):
        sums = splat(0)
        for column in range(0, hidden.shape[1], LANES):
            sums = multiply_add(load(hidden, row, column), load(last, 0, column), sums)
        scores[row] = total(sums)
    return scores


@kernel
def _layer(inputs: Floats, weights: Floats, bias: Floats, floor: float) -> Floats:
    """`maximum(inputs @ weights + bias, floor)`, four rows at a time, and rounded alike for every row."""
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    end = len(inputs) - 1
    for column in range(0, weights.shape[1], LANES):
        for row in range(0, len(inputs), 4):
            rows = (row, min(row + 1, end), min(row + 2, end), min(row + 3, end))
            a = b = c = d = load(bias, 0, column)
            for inner in range(len(weights)):
                weight = load(weights, inner, column)
                a = multiply_add(splat(inputs[np.uint64(rows[0]), inner]), weight, a)
                b = multiply_add(splat(inputs[np.uint64(rows[1]), inner]), weight, b)
                c = multiply_add(splat(inputs[np.uint64(rows[2]), inner]), weight, c)
                d = multiply_add(splat(inputs[np.uint64(rows[3]), inner]), weight, d)
            store(outputs, rows[0], column, maximum(a, splat(floor)))
            store(outputs, rows[1], column, maximum(b, splat(floor)))
            store(outputs, rows[2], column, maximum(c, splat(floor)))
            store(outputs, rows[3], column, maximum(d, splat(floor)))
    return outputs
