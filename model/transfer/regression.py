"""A logistic regression that corrects scores by what a hold-out shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from kgserve.arrays import Bools, Floats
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

        def loss(weights: Floats) -> tuple[float, Floats]:
            logits = scores - np.log(FOLDS) + inputs @ weights
            value = (
                weight * (np.logaddexp(0, logits) - hidden * logits)
            ).sum() + _RIDGE * weights @ weights / 2
            return value, inputs.T @ (weight * (expit(logits) - hidden)) + _RIDGE * weights

        start = np.zeros(inputs.shape[1])
        fitted = minimize(loss, start, jac=True, method="L-BFGS-B")
        slopes = fitted.x[:-1] / spread
        return cls(slopes, fitted.x[-1] - slopes @ centre, loss(start)[0] - fitted.fun)

    def of(self, terms: Floats) -> Floats:
        """`[n]` to add to the scores."""
        return terms @ self.slopes + self.intercept
