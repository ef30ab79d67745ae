"""From what a young target states to what is true.

A target of maturity m states a true fact with chance m. So where it states candidates at odds w, one that it
does not state is true with chance w (1 - m) / m. And it states even certain candidates only at the rate m.
"""

from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Bools, Floats
from model.transfer.candidates import FOLDS

DEFAULT_MATURITY = 0.5
_MOST_PROBABILITY = 0.99
# The surest candidates are taken to be true this often. Too high a maturity only adds fewer facts.
_SUREST = 0.9
_SUREST_SHARE, _LEAST_SUREST = 0.1, 20
_PRIOR_CASES = 8


@dataclass(frozen=True)
class HoldOut:
    """A weighted sample of the open candidates of all folds, scored by models that never saw them."""

    scores: Floats
    hidden: Bools
    weight: Floats
    copies: Bools

    def counts(self, chosen: Bools) -> tuple[float, float]:
        """How many such candidates the whole target states, and how many it does not."""
        weight, hidden = self.weight[chosen], self.hidden[chosen]
        return float(weight[hidden].sum()), float(weight[~hidden].sum() / FOLDS)

    def maturity(self) -> float | None:
        """None if the facts are too few to tell, or show no more than the default."""
        if self.hidden.sum() < _LEAST_SUREST:
            return None
        order = np.argsort(-self.scores, kind="stable")
        wanted = max(_LEAST_SUREST, _SUREST_SHARE * self.hidden.sum())
        last = order[np.searchsorted(np.cumsum(self.hidden[order]), wanted)]
        # Ties are all counted, or their order would favour the target's own entities.
        stated, unstated = self.counts(self.scores >= self.scores[last])
        rate = stated / (stated + unstated)
        estimate = min((rate + np.sqrt(rate * (1 - rate) / (stated + unstated))) / _SUREST, 1)
        return float(estimate) if estimate > DEFAULT_MATURITY else None

    def score(self, chosen: Bools, expected_rate: float) -> float:
        """The log-odds that such candidates are stated. Where they are few, it stays near `expected_rate`."""
        stated, unstated = self.counts(chosen)
        rate = min(max(expected_rate, 1e-3), 1 - 1e-3)
        return float(np.log((stated + _PRIOR_CASES * rate) / (unstated + _PRIOR_CASES * (1 - rate))))


def probabilities(scores: Floats, maturity: float) -> Floats:
    """The chance that each unstated candidate is true, from the log-odds of such a one being stated."""
    chance: Floats = np.exp(scores.astype(float).clip(max=30)) * (1 - maturity) / maturity
    return chance.clip(max=_MOST_PROBABILITY)


def expected_f1(stated: int, maturity: float, added: Floats | float, true: Floats | float) -> Floats:
    """Against the complete graph, after `added` facts of which `true` are right."""
    complete = stated / maturity
    f1: Floats = 2 * np.minimum(stated + true, complete) / (stated + added + complete)
    return f1


def best_cut(probability: Floats, stated: int, maturity: float) -> float:
    """A fact raises the expected F1 if its probability exceeds half of it."""
    true = np.append(0, np.cumsum(np.sort(probability)[::-1]))
    return float(expected_f1(stated, maturity, np.arange(len(true), dtype=float), true).max() / 2)
