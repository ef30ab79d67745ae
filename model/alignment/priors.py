"""The odds of a pair before structure is heard. How far names can be trusted is learnt from the two graphs.

Pairs fall into levels by how alike they are called. A level's odds are its true pairs over its false ones.
"""

import numpy as np

from kgserve.arrays import Floats, Ints
from model.alignment.likeness import Likeness
from model.alignment.pairs import Pairs, key_of, union

_BOUNDS = np.array([0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.999])
# Before any match, the share of each level that is taken to be true if neither entity has a more alike one.
_TRUE_AT_FIRST = np.array([0, 0, 0, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.35, 0.45, 0.95])
_LEVELS = 2 * len(_TRUE_AT_FIRST)
# Graphs that say different things of the same entities give equal names no support, and yet they hold.
_LEAST_TRUE_IF_EQUAL = 0.95
_SAMPLE, _ALIKE = 200_000, 0.65
# No level is surer than this, and no graph is taken to have fewer entities without a counterpart.
_LEAST_FALSE, _LEAST_ALONE = 0.01, 0.1
SIGNALS = ("name_odds", "likeness", "left_shortfall", "right_shortfall", "equal_share")


class Priors:
    """odds: `[_LEVELS]` logs, against both entities having no counterpart."""

    def __init__(self, likeness: Likeness, sizes: tuple[int, int], generator: np.random.Generator) -> None:
        self.likeness, self.sizes = likeness, sizes
        similar = likeness.similar
        listed = np.bincount(self._levels(similar, similar.value), minlength=_LEVELS)
        # Only the most alike pairs are listed, so the rest are counted on a sample.
        drawn = Pairs.of(union(key_of(*generator.integers(sizes, size=(_SAMPLE, 2), dtype=np.int32).T)))
        unlisted = drawn.take(similar.at(drawn.keys) == 0)
        others = np.bincount(self._levels(unlisted, likeness.of(unlisted)), minlength=_LEVELS)
        self._unlisted = others * (sizes[0] * sizes[1] / len(drawn.left))
        self._pairs = listed + self._unlisted
        # Graphs that share entities under like names have many that are called just the same.
        self._equal = listed[-1] / (listed[_BOUNDS.searchsorted(_ALIKE) * 2 + 1 :: 2].sum() + 1)
        self._expected = np.column_stack([_TRUE_AT_FIRST / 10, _TRUE_AT_FIRST]).ravel()
        self._set(self._expected * listed, hope=0)

    def learn(self, matches: Pairs, *, hope: float) -> None:
        """`hope`: the share of the smaller graph that is taken to have a counterpart, if fewer are matched."""
        true = np.bincount(self._levels(matches, self.likeness.of(matches)), matches.value, _LEVELS)
        self._set(true.astype(float), hope)

    def of(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Log-odds, and `[len(pairs), len(SIGNALS)]`."""
        likeness = self.likeness.of(pairs)
        odds = self.odds[self._levels(pairs, likeness)]
        columns = [
            odds - self._overall,
            likeness,
            self.likeness.shortfalls(pairs, likeness),
            np.full(len(odds), self._equal),
        ]
        return odds, np.column_stack(columns).astype(np.float32)

    def record(self, pairs: Pairs, likeness: Floats) -> tuple[Floats, Floats]:
        """Of the pairs that are called as alike as each of these: how many are matched, and what share."""
        levels = self._levels(pairs, likeness)
        return self._true[levels], (self._true / self._pairs.clip(min=1)).clip(max=1)[levels]

    def _levels(self, pairs: Pairs, likeness: Floats) -> Ints:
        levels: Ints = 2 * np.searchsorted(_BOUNDS, likeness) + self.likeness.is_best(pairs, likeness)
        return levels

    def _set(self, true: Floats, hope: float) -> None:
        self._true = true
        true[-1] = max(true[-1], _LEAST_TRUE_IF_EQUAL * self._pairs[-1])
        # Those that are hoped for are spread evenly over the pairs that names do not single out.
        hoped = max(hope * min(self.sizes) - true.sum(), 0.5) * self._unlisted / (self._unlisted.sum() + 1)
        false = np.maximum(self._pairs - true, _LEAST_FALSE * self._pairs) + 1 - self._expected
        true = true + hoped + self._expected + 1e-9
        alone = np.log(np.maximum(1 - true.sum() / np.array(self.sizes), _LEAST_ALONE)).sum()
        odds = np.log(true / false).reshape(-1, 2) - alone
        # A level without pairs says nothing, and more alike names are never worse.
        odds[self._pairs.reshape(-1, 2) == 0] = -np.inf
        odds[0, 0] = np.log(true[0] / false[0]) - alone
        self.odds = np.maximum.accumulate(np.maximum.accumulate(odds), axis=1).ravel()
        self._overall = np.log(true.sum() / (self.sizes[0] * self.sizes[1])) - alone
