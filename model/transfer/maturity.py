"""From what a young target states to what is true.

A target of maturity m states a true fact with chance m. So where it states candidates at odds w, one that it
does not state is true with chance w (1 - m) / m. And it states even certain candidates only at the rate m.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.transfer.candidates import FOLDS

_MOST_PROBABILITY, _LEAST_MATURITY = 0.99, 1e-4
# The surest candidates are judged in nested classes, each with this many times the stated facts of the last.
_LEAST_CLASS, _FEWEST_STATED, _GROWTH, _ERRORS = 20, 6, 1.3, 3
# Their reach is the share of the target that is proposed at nearly their rate. They are taken to be true
# this often if they reach next to nothing, and this often from `_WIDE_REACH` on.
_NEARLY, _WIDE_REACH, _TRUE_IF_NARROW, _TRUE_IF_WIDE = 0.8, 0.4, 0.42, 0.98
# At the worst they are true only as often as they reach, or this often.
_TRUE_AT_WORST = 0.3
# Nothing can be told from a few facts that are also less than this share of the target.
_LEAST_REACH = 0.05
# Until the hold-out says otherwise, this share of a source's facts among the target's entities is taken to hold.
TRUE_COPIES = 0.8
_PRIOR_CASES = 8


class Maturity(NamedTuple):
    likely: float
    least: float
    most: float


UNKNOWN = Maturity(0.5, 0, 1)


@dataclass(frozen=True)
class HoldOut:
    """A weighted sample of the open candidates of all folds, scored by models that never saw them.

    copies: those that plain copying would add. inside: those whose two ends the fold keeps.
    """

    scores: Floats
    hidden: Bools
    weight: Floats
    copies: Bools
    inside: Bools

    def counts(self, chosen: Bools) -> tuple[float, float]:
        """How many such candidates the whole target states, and how many it does not."""
        weight, hidden = self.weight[chosen], self.hidden[chosen]
        return float(weight[hidden].sum()), float(weight[~hidden].sum() / FOLDS)

    def maturity(self, num_facts: int) -> Maturity:
        """The rate at which the target states the surest candidates, over the share of them that are true.

        Whatever makes a candidate sure, such as sources that agree, the selector has put into its score.
        """
        if self.hidden.sum() < np.clip(_LEAST_REACH * num_facts, _FEWEST_STATED, _LEAST_CLASS):
            return UNKNOWN
        # An entity that the target lacks is a worse guide: the sources and their names may give it away.
        used = np.flatnonzero(self.inside | (self.hidden[self.inside].sum() < _LEAST_CLASS))
        stated, cases, copied = self._classes(used)
        rate = stated / cases
        error = np.sqrt((rate * (1 - rate) + 1 / cases) / cases)
        # The largest class that is as good as any is known to be.
        surest = np.flatnonzero(rate >= (rate - _ERRORS * error).max())[-1]
        reach = stated[rate >= _NEARLY * rate[surest]].max() / stated[-1] * self.hidden.sum() / num_facts
        true = np.interp(reach**2, (0, _WIDE_REACH**2), (_TRUE_IF_NARROW, _TRUE_IF_WIDE))
        likely = rate[surest] / max(true, TRUE_COPIES * copied[surest] / stated[surest])
        least = rate[surest] - _ERRORS * error[surest]
        most = (rate[surest] + _ERRORS * error[surest]) / np.clip(reach, _TRUE_AT_WORST, _TRUE_IF_WIDE)
        return Maturity(*np.clip([likely, least, max(most, likely)], _LEAST_MATURITY, 1).tolist())

    def _classes(self, rows: Ints) -> tuple[Floats, Floats, Floats]:
        """For ever more of the best of `rows`: those that the target states, all, and the stated copies."""
        order = rows[np.argsort(-self.scores[rows], kind="stable")]
        hidden, weight, falling = self.hidden[order], self.weight[order], -self.scores[order]
        stated, unstated = np.cumsum(weight * hidden), np.cumsum(weight * ~hidden) / FOLDS
        first = min(_LEAST_CLASS, stated[-1] / 2)
        sizes = np.geomspace(first, stated[-1], 2 + int(np.log(stated[-1] / first) / np.log(_GROWTH)))
        # Ties are all counted, or their order would favour the target's own entities.
        ends = np.searchsorted(falling, falling[np.searchsorted(stated, sizes)], "right") - 1
        return (
            stated[ends],
            stated[ends] + unstated[ends],
            np.cumsum(weight * hidden * self.copies[order])[ends],
        )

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
