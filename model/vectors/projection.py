"""Vectors laid out in a plane by t-SNE (van der Maaten and Hinton 2008), with no randomness.

Not scikit-learn's: a map is laid out inside a request, and at 2,000 points that takes ten times the CPU time.
"""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.jit.compiling import kernel

_PERPLEXITY = 30
_STEPS, _EXAGGERATED_STEPS, _EXAGGERATION = 400, 100, 8
_PARTING_STEPS, _GAP = 20, 0.5


def project(vectors: Floats) -> Floats:
    """`[n, dim]` to `[n, 2]` within -1 and 1, keeping neighbours by cosine together. Time and memory are n²."""
    count = len(vectors)
    if count < 2:
        return np.zeros((count, 2), np.float32)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    neighbours, affinities = _affinities(unit)
    points = _start(unit)
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        pull, momentum = (_EXAGGERATION, 0.5) if step < _EXAGGERATED_STEPS else (1, 0.8)
        gradient = _gradient(points, neighbours, affinities * np.float32(pull))
        velocity = momentum * velocity - count / pull * gradient
        points += velocity
    points = _fitted(points)
    for _ in range(_PARTING_STEPS):
        _part(points, _GAP / np.sqrt(count))
    return _fitted(points).T


def _fitted(points: Floats) -> Floats:
    centred = points - (points.max(1, keepdims=True) + points.min(1, keepdims=True)) / 2
    scaled: Floats = centred / np.abs(centred).max().clip(min=1e-12)
    return scaled


def _affinities(unit: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest others, `[n, k]`, and Gaussian weights of the set perplexity that sum to 1 in all."""
    count = len(unit)
    perplexity = min(_PERPLEXITY, max(1, count / 5))
    distances = 1 - unit @ unit.T
    np.fill_diagonal(distances, np.inf)
    k = min(count - 1, int(3 * perplexity))
    neighbours = np.argpartition(distances, k - 1, axis=1)[:, :k]
    nearest = np.take_along_axis(distances, neighbours, axis=1)
    nearest -= nearest.min(1, keepdims=True)
    log_precision = np.zeros((count, 1), np.float32)
    for halving in range(12):
        weights = np.exp(-nearest * np.exp(log_precision))
        weights /= weights.sum(1, keepdims=True)
        entropy = -(weights * np.log(weights.clip(min=1e-30))).sum(1, keepdims=True)
        log_precision += np.where(entropy > np.log(perplexity), 8, -8) / 2**halving
    return neighbours.astype(np.int32), (weights / count).astype(np.float32)


def _start(unit: Floats) -> Floats:
    """`[2, n]`: about the first two principal components, shaken so that equal vectors can part."""
    centred, random = unit - unit.mean(0), np.random.default_rng(0)
    axes = random.standard_normal((len(unit), 2), np.float32)
    for _ in range(10):
        axes = np.linalg.qr(centred @ (centred.T @ axes)).Q
    shaken = axes.T * np.sqrt(len(unit)) + random.normal(0, 0.01, axes.T.shape)
    return np.ascontiguousarray(0.01 * shaken, np.float32)


@kernel
def _gradient(points: Floats, neighbours: Ints, affinities: Floats) -> Floats:
    """A quarter of the paper's equation 5, `[2, n]`."""
    x, y, count = points[0], points[1], points.shape[1]
    one = np.float32(1)
    push_x, push_y = np.zeros(count, np.float32), np.zeros(count, np.float32)
    closeness = np.zeros(count, np.float32)
    for i in range(count):
        x_i, y_i = x[i], y[i]
        # Summing into j's cell, not i's, lets the compiler vectorise the loop.
        for j in range(count):
            dx, dy = x[j] - x_i, y[j] - y_i
            q = one / (one + dx * dx + dy * dy)
            closeness[j] += q
            push_x[j] += q * q * dx
            push_y[j] += q * q * dy
    total = closeness.sum() - count
    gradient = np.empty_like(points)
    for i in range(count):
        gradient[0, i], gradient[1, i] = -push_x[i] / total, -push_y[i] / total
    for i in range(count):
        for column in range(neighbours.shape[1]):
            j = neighbours[i, column]
            dx, dy = x[i] - x[j], y[i] - y[j]
            pull = affinities[i, column] / (2 * (one + dx * dx + dy * dy))
            gradient[0, i] += pull * dx
            gradient[1, i] += pull * dy
            gradient[0, j] -= pull * dx
            gradient[1, j] -= pull * dy
    return gradient


@kernel
def _part(points: Floats, gap: float) -> None:
    """Push apart the points that are closer than `gap`: t-SNE piles up a small, tight group."""
    x, y = points[0], points[1]
    for i in range(len(x)):
        for j in range(i):
            dx, dy = x[i] - x[j], y[i] - y[j]
            if dx * dx + dy * dy < gap * gap:
                if dx == 0 and dy == 0:
                    dx, dy = 1e-6 * np.cos(i), 1e-6 * np.sin(i)
                push = (gap / np.hypot(dx, dy) - 1) / 2
                x[i], y[i] = x[i] + push * dx, y[i] + push * dy
                x[j], y[j] = x[j] - push * dx, y[j] - push * dy
