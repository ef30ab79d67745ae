"""Logistic regression that stays near a prior where data is scarce."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from kgserve.arrays import Bools, Floats


class LogisticFit(NamedTuple):
    """`gain`: in nats, over the prior's weights, on the examples that were fitted."""

    weights: Floats
    gain: float


def fit_logistic(
    inputs: Any,
    labels: Floats | Bools,
    *,
    prior: Floats,
    pull: Floats | float,
    importance: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    least: Sequence[float | None] | None = None,
    tolerance: float | None = None,
) -> LogisticFit:
    """scikit-learn's has no offsets, no prior other than zero, and no bounds.

    inputs: `[n, num_weights]`, dense or sparse. labels: `[n]` from 0 to 1. offset: `[n]` added to the log-odds.
    pull: `[num_weights]` the precision of the Gaussian around `prior`. least: a lower bound for each weight.
    """
    from scipy.optimize import minimize  # slow to import, and the gateway never fits

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, moved = offset + inputs @ weights, weights - prior
        value = (importance * (np.logaddexp(0, logits) - labels * logits)).sum() + (pull * moved**2).sum() / 2
        return value, inputs.T @ (importance * (expit(logits) - labels)) + pull * moved

    bounds = None if least is None else [(each, None) for each in least]
    fitted = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds, tol=tolerance)
    return LogisticFit(fitted.x, loss(prior)[0] - fitted.fun)
