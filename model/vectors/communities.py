"""What an entity is near: a spectral embedding of the graph, spread by personalised PageRank.

`find_anchors` gives each node a place, once. `spread` turns those into vectors, for that graph or a later one.
"""

import numpy as np

from kgserve.arrays import Floats, Hashes
from kgserve.progress import Progress, silent
from model.graph.adjacency import Adjacency
from model.graph.hashing import random_signs
from model.jit.simd import SIMD_WIDTH
from model.vectors.smoothing import Smoother, normalise, padded

STAGE = "finding communities"
# Each round applies a Chebyshev polynomial that damps the eigenvalues below a cut, and then moves the cut.
_ROUNDS, _DEGREE, _FIRST_CUT = 4, 5, 0.2
# The last round gains little, and past this many triples it would be a noticeable part of the job.
_MOST_TRIPLES_FOR_ALL_ROUNDS = 2_000_000
# The eigenvector of rank i weighs (i + 4) ** -0.75. Eigenvalues would fall too fast on a dense graph and too
# slowly on a sparse one.
_RANK_OFFSET, _RANK_POWER = 4, -0.75
_PAGERANK_STEPS, _RESTART = 10, 0.1
# A new node's place comes from anchors up to this many hops away, and failing those from its name.
_FILLING_HOPS, _NAME_WEIGHT = 4, 1e-4


def find_anchors(adjacency: Adjacency, hashes: Hashes, width: int, progress: Progress = silent) -> Floats:
    """`[num_nodes, width]`, unit rows: the leading eigenvectors of `(A + I) / (degree + mean degree)`.

    Adding the mean degree (Qin and Rohe 2013) keeps small dangling groups from taking up the eigenvectors.
    A node with no neighbour gets zeros, and so counts as new once it has one.
    """
    smoother = Smoother(adjacency)
    mass = smoother.degrees + smoother.degrees.mean() + 2
    rows = random_signs(hashes, width + -width % SIMD_WIDTH)
    rows /= np.sqrt(mass)[:, None]
    spare, cut = padded(rows), _FIRST_CUT
    rounds = _ROUNDS - (len(adjacency.neighbour) > 2 * _MOST_TRIPLES_FOR_ALL_ROUNDS)
    for number in range(rounds):
        progress(STAGE, number / rounds)
        # Eigenvalues from -1 to the cut are mapped onto -1 to 1, where the polynomial is small.
        centre, radius = (cut - 1) / 2, (cut + 1) / 2
        for step in range(_DEGREE):
            factor, keep = (2 / radius, -1) if step else (1 / radius, 0)
            smoother.mix(rows, spare, neighbours=factor / mass, own=factor * (1 / mass - centre), keep=keep)
            rows, spare = spare, rows
        values, rotation = _ritz_pairs(smoother, mass, rows, spare)
        rows, spare, cut = np.matmul(rows, rotation, out=spare), rows, max(float(values[-1]), 0)
    rows *= (np.arange(rows.shape[1], dtype=np.float32) + _RANK_OFFSET) ** _RANK_POWER
    rows[smoother.degrees == 0] = 0
    return normalise(np.ascontiguousarray(rows[:, :width]))


def spread(adjacency: Adjacency, hashes: Hashes, anchors: Floats) -> Floats:
    """Unit rows of the same shape as `anchors`, in which a node that is new has a row of zeros."""
    smoother, start, width = Smoother(adjacency), padded(anchors), anchors.shape[1]
    new = np.flatnonzero(~start.any(1))
    if len(new):
        start[new, :width] = _NAME_WEIGHT * random_signs(hashes[new], width)
        for _ in range(_FILLING_HOPS):
            start[new] += smoother.mean(start)[new]
        start[new] = normalise(start[new])
    rows, spare = padded(start), padded(start)
    onwards = (1 - _RESTART) / smoother.degrees.clip(min=1)
    for _ in range(_PAGERANK_STEPS):
        spare[:] = start
        rows, spare = smoother.mix(rows, spare, neighbours=onwards, keep=_RESTART), rows
    return normalise(np.ascontiguousarray(rows[:, :width]))


def _ritz_pairs(smoother: Smoother, mass: Floats, rows: Floats, spare: Floats) -> tuple[Floats, Floats]:
    """The best eigenvalues within the columns' span, falling, and the matrix that takes `rows` to their vectors.

    A graph with few nodes has fewer than there are columns, and the rest become zeros.
    """
    gram = (rows.T @ np.multiply(rows, mass[:, None], out=spare)).astype(float)
    linked = rows.T @ smoother.mix(rows, spare, neighbours=np.ones_like(mass), own=1)
    scale = 1 / np.sqrt(gram.diagonal().clip(min=1e-30))
    sizes, axes = np.linalg.eigh(scale[:, None] * gram * scale)
    above_rounding = sizes > 1e-6 * sizes[-1]
    basis = scale[:, None] * axes[:, above_rounding] / np.sqrt(sizes[above_rounding])
    values, vectors = np.linalg.eigh(basis.T @ linked @ basis)
    rotation = np.zeros_like(linked)
    rotation[:, : len(values)] = basis @ vectors[:, ::-1]
    return values[::-1], rotation
