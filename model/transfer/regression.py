"""A logistic regression that corrects scores by what a hold-out shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgserve.arrays import Bools, Floats
from model.learning.logistic import fit_logistic
from model.transfer.candidates import FOLDS

_RIDGE = 2.0


@dataclass(frozen=True)
class Correction:
    """`slopes`: `[num_terms]`. `gain`: in nats, on the examples that it was fitted to."""

    slopes: Floats
    intercept: float
    gain: float

    @classmethod
    def fit(cls, terms: Floats, scores: Floats, hidden: Bools, weight: Floats | float = 1.0) -> Self:
        """`terms`: `[n, num_terms]`, for open candidates with these `scores`."""
        if not hidden.any():
            return cls(np.zeros(terms.shape[1]), 0, 0)
        centre, spread = terms.mean(0), terms.std(0) + 0.05
        inputs = np.column_stack([(terms - centre) / spread, np.ones(len(terms))])
        start, offset = np.zeros(inputs.shape[1]), scores - np.log(FOLDS)
        weights, gain = fit_logistic(
            inputs, hidden, prior=start, pull=_RIDGE, importance=weight, offset=offset
        )
        slopes = weights[:-1] / spread
        return cls(slopes, weights[-1] - slopes @ centre, gain)

    def of(self, terms: Floats) -> Floats:
        """`[n]` to add to the scores."""
        return terms @ self.slopes + self.intercept
