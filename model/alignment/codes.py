"""Whether equal codes mean equal entities. Two graphs may both use Wikidata's ids, or both just count from 1."""

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints
from model.alignment.pairs import Pairs, key_of, union
from model.alignment.sides import Side
from model.alignment.signals import SIGNALS, Structure

# With fewer given pairs or edges than this, nothing can be told, and codes are believed.
_ENOUGH = 20
# Equal codes are compared with codes this far apart, which agree in all that the order of numbering causes.
_SHIFT = 7
# They must do better by this many standard errors, and by this share of a standard deviation.
_LEAST_ERRORS, _LEAST_DEVIATIONS = 4.0, 0.15
# Where this share of the edges recurs, the graphs agree even if the entities cannot be told apart.
_AGREEMENT = 0.6
# Scattered codes are doubted only with this many edges for each. Counted ones take this share of their steps alike.
_DENSE, _EVEN = 4, 0.25


def are_reused(left: Side, right: Side, coded: tuple[Ints, Ints], given: Pairs, others: Ints) -> bool:
    """`coded`: the entities with equal codes, in the order of their numbers. `others`: keys of further pairs."""
    own, theirs = coded
    telling = (np.isin(given.left, own) | np.isin(given.right, theirs)).sum()
    if telling >= _ENOUGH:
        return bool(2 * np.isin(given.keys, key_of(own, theirs)).sum() < telling)
    fixed = Pairs.of(others)
    edges, most = sorted(
        int((np.isin(side.edges.node, ends) & np.isin(side.edges.other, np.append(ends, more))).sum())
        for side, ends, more in ((left, own, fixed.left), (right, theirs, fixed.right))
    )
    if edges < 2 * _ENOUGH or (most < _DENSE * len(own) and not (_are_counted(left) or _are_counted(right))):
        return False
    equal, shifted = (
        _agreement(left, right, union(key_of(own, each)), others)
        for each in (theirs, np.roll(theirs, _SHIFT))
    )
    if equal[:, 0].sum() >= _AGREEMENT * edges:
        return False
    equal[:, 0], shifted[:, 0] = np.sqrt(equal[:, 0]), np.sqrt(shifted[:, 0])  # or hubs would drown the rest
    excess = (equal.mean(0) - shifted.mean(0)) / (np.sqrt(equal.var(0) + shifted.var(0)) + 1e-6)
    return bool(excess.max() < max(_LEAST_DEVIATIONS, _LEAST_ERRORS / np.sqrt(len(own))))


def _are_counted(side: Side) -> bool:
    """Whether its codes follow each other in even steps, so that another graph may have them by chance."""
    digits = side.texts.filter("code")["text"].str.extract(r"(\d{1,18})\D*$")
    steps = digits.cast(pl.Int64).unique().sort().diff().drop_nulls()
    return steps.is_empty() or bool(steps.unique_counts().to_numpy().max() >= _EVEN * len(steps))


def _agreement(left: Side, right: Side, keys: Ints, others: Ints) -> Floats:
    """`[len(keys), 2]`: the edges that each pair shares, and how near its neighbours lie in the other graph."""
    structure = Structure(left, right, Pairs.of(union(keys, others), 1), np.random.default_rng(0))
    table = dict(zip(SIGNALS, structure.signals(Pairs.of(keys, 1)).T, strict=True))
    return np.column_stack([table["parallel"], table["near_far"] + table["far_near"]])
