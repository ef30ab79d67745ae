"""Score functions (equation 9 and its substitutes), shared by training and answering.

Each turns an anchor and a role into a question vector. An answer scores by its dot product with that vector,
except that in the structure part TransE and RotatE take the margin less the distance.
"""

from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from kgserve.arrays import Floats, Ints
from model.jit.compiling import inlined, kernel
from model.jit.simd import SIMD_WIDTH, load, multiply_add, splat, total
from model.morse.architecture import MARGIN, Architecture

# A NumPy array or a torch tensor; torch cannot be named where the gateway imports.
_Array = TypeVar("_Array", bound=Any)


def uses_distance(architecture: Architecture) -> bool:
    return architecture.decoder in ("transe", "rotate")


def question_vectors(
    architecture: Architecture, anchors: _Array, roles: _Array, library: ModuleType = np
) -> _Array:
    """`[..., dim]` from two of the same. `library` is `numpy` or `torch`."""
    split = architecture.structure_dim
    parts: list[Any]
    if architecture.decoder == "transe":
        parts = [anchors[..., :split] + roles[..., :split]]
    elif architecture.decoder == "distmult":
        parts = [anchors[..., :split] * roles[..., :split]]
    else:
        a, b = anchors[..., : split // 2], anchors[..., split // 2 : split]
        c, d = roles[..., : split // 2], roles[..., split // 2 : split]
        parts = [a * c - b * d, a * d + b * c]
    vectors: _Array = library.concatenate([*parts, anchors[..., split:] * roles[..., split:]], -1)
    return vectors


@kernel
def part_scores(vectors: Floats, entities: Ints, question: Floats, split: int, distance: bool) -> Floats:
    """`[len(entities), 2]`: the scores of the structure and identity parts, whose sum is the score.

    question: `[1, dim]`. Equal vectors get exactly equal scores wherever they stand, which BLAS does not promise.
    """
    scores = np.empty((len(entities), 2), np.float32)
    for row in range(len(entities)):
        if distance:
            scores[row, 0] = MARGIN - np.sqrt(_sum_terms(vectors, entities[row], question, 0, split, True))
        else:
            scores[row, 0] = _sum_terms(vectors, entities[row], question, 0, split, False)
        scores[row, 1] = _sum_terms(vectors, entities[row], question, split, vectors.shape[1], False)
    return scores


@inlined
def _sum_terms(
    vectors: Floats, row: int, question: Floats, start: int, end: int, squares: bool
) -> np.float32:
    """The sum of squared differences, or of products, over columns `start:end`."""
    sums = splat(0)
    rest = end - (end - start) % SIMD_WIDTH
    for column in range(start, rest, SIMD_WIDTH):
        left, right = load(vectors, row, column), load(question, 0, column)
        if squares:
            left = right = multiply_add(splat(-1), right, left)
        sums = multiply_add(left, right, sums)
    result: np.float32 = total(sums)
    for column in range(rest, end):
        one, other = vectors[row, column], question[0, column]
        result += (one - other) * (one - other) if squares else one * other
    return result
