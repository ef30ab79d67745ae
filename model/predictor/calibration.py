"""Turning scores into probabilities, fitted on facts hidden from the graph itself.

A hold-out counts a true answer as wrong when the upload lacked it already, so it understates how often an
answer is right. The chance of being the fact that a question was drawn for is not affected; the chance of being
any other hidden fact is, and is scaled up.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from kgserve.arrays import Floats, Ints
from model.jit.compiling import inlined, kernel
from model.learning.logistic import fit_logistic
from model.predictor.questions import HiddenQuestion
from model.predictor.scorers import ScoredCandidates

# Chosen on training graphs from which a further tenth to fifth of the facts had been removed. The nearer a chance
# is to the most that a hold-out can show, the more it understates.
_ANSWER_GROWTH, _LINK_FACTOR = 17, 3

_MOST_SHARE = 0.999
_FLOOR = -5.0
# No hold-out is large enough to show more.
_CERTAINTY = 0.995

# Three logistic models: of being the answer that the question was drawn for; if not, of being another hidden
# answer to it; and of being hidden whatever the question. Their terms: the log-odds of a candidate's share of the
# question's total, below and above even; the log of that total; a constant.
_DRAWN, _OTHER, _HIDDEN = range(3)
_TERMS = 4
_PRIORS = np.array([[1.0, 1.0, 0.0, 0.0], [1.0, 0.1, 0.5, -2.5], [1.0, 0.3, 1.0, -1.0]])
_STRENGTH = np.array([8.0, 8.0, 8.0, 2.0])
_ROLE_STRENGTH = 8.0
# Below this, a second answer starts out as unlikely: a small hold-out cannot show that it is.
_SELDOM_PLURAL = 0.1


class Calibration(NamedTuple):
    """weights: `[3, 4 + num_roles]`: each model's weights, followed by a bias for each role.
    floor: `[1]`. A total below it is lower than almost any question with an answer has, so it is not
        believed that some candidate must be right.
    """

    weights: Floats
    floor: Floats

    @classmethod
    def unfitted(cls, num_roles: int) -> Self:
        """Takes scores at their word, as log-odds."""
        return cls(np.pad(_PRIORS, ((0, 0), (0, num_roles))), np.array([_FLOOR]))

    @classmethod
    def fit(
        cls, scored: list[tuple[HiddenQuestion, ScoredCandidates]], plural: Floats, *, absolute: bool
    ) -> Self:
        """From each question's best unstated candidates, in order.

        plural: `[num_roles]`, the share of each role's holders that have several answers.
        `absolute` scores are log-odds already; others only compare the candidates of one question.
        """
        weights, floor = cls.unfitted(len(plural))
        weights[_OTHER, _TERMS:] = np.log(np.minimum(plural / _SELDOM_PLURAL, 1))
        totals = [
            answers.log_total[0] for question, answers in scored if question.draws and answers.shortlisted
        ]
        if not absolute:
            weights[:, 2], floor[0] = 0, -1e4
        elif len(totals) >= 50:
            floor[0] = np.quantile(totals, 0.02) - 1
        if totals:
            parts = zip(*(_rows(question, answers, floor[0]) for question, answers in scored), strict=True)
            terms, roles, labels, importance = map(np.concatenate, parts)
            for model in range(3):
                weights[model] = _fit_logistic(
                    terms, roles, labels[:, model], importance[:, model], weights[model]
                )
        return cls(weights, floor)

    def answer_probability(self, score: Floats, log_total: Floats, role: int) -> Floats:
        """The chance of being a missing fact, given that the question has a missing answer."""
        return _probabilities(self.weights, score, log_total, self.floor[0], role)[0]

    def link_probability(self, score: Floats, log_total: Floats, role: int) -> Floats:
        """The chance of being a missing fact, whether or not the question has any."""
        return _probabilities(self.weights, score, log_total, self.floor[0], role)[1]


@kernel
def _terms(score: Floats, log_total: Floats, floor: float) -> Floats:
    terms = np.empty((len(score), _TERMS))
    for row in range(len(score)):
        total = np.logaddexp(np.float64(log_total[row]), floor)
        log_share = min(score[row] - total, 0) + np.log(_MOST_SHARE)
        log_odds = log_share - np.log1p(-np.exp(log_share))
        terms[row, 0], terms[row, 1], terms[row, 2], terms[row, 3] = (
            min(log_odds, 0),
            max(log_odds, 0),
            total,
            1,
        )
    return terms


@inlined
def _saturate(value: float) -> float:
    """Near `value` below 1, and never past 1."""
    return float(value / (1 + value**6) ** (1 / 6))


@kernel
def _probabilities(
    weights: Floats, score: Floats, log_total: Floats, floor: float, role: int
) -> tuple[Floats, Floats]:
    terms, chance = _terms(score, log_total, floor), np.empty(3)
    as_answer, as_link = np.empty(len(score)), np.empty(len(score))
    for row in range(len(score)):
        for model in range(3):
            logit = weights[model, _TERMS + role]
            for term in range(_TERMS):
                logit += weights[model, term] * terms[row, term]
            chance[model] = 1 / (1 + np.exp(-logit))
        other = _saturate(chance[_OTHER] * (1 + _ANSWER_GROWTH * chance[_OTHER]))
        as_answer[row] = chance[_DRAWN] + (1 - chance[_DRAWN]) * other
        as_link[row] = _saturate(_LINK_FACTOR * chance[_HIDDEN])
    return _CERTAINTY * as_answer, _CERTAINTY * as_link


def _rows(
    question: HiddenQuestion, answers: ScoredCandidates, floor: float
) -> tuple[Floats, Ints, Floats, Floats]:
    """For each candidate: its terms and role, and `[3]` its label and importance in each model."""
    count, hidden = len(answers.entities), max(len(question.answers), 1)
    labels = np.outer(np.isin(answers.entities, question.answers), [1 / hidden, hidden > 1, 1])
    # Undo the sampling, which favours questions with answers, and the more so the more they have.
    as_asked = question.draws / hidden
    as_any = as_asked * np.exp(-max(question.log_bias, -3)) if question.draws else 1
    # The first candidates weigh most, since theirs are the probabilities that people act on.
    importance = np.outer(1 / np.arange(1, count + 1), [as_asked, as_asked, as_any])
    importance[:, _OTHER] *= 1 - labels[:, _DRAWN]
    return _terms(answers.score, answers.log_total, floor), np.full(count, question.role), labels, importance


def _fit_logistic(terms: Floats, roles: Ints, labels: Floats, importance: Floats, prior: Floats) -> Floats:
    """With little data the weights stay near `prior`. Slopes that start positive stay so, to keep the order."""
    num_roles = len(prior) - _TERMS
    of_role = scipy.sparse.csr_array(
        (np.ones(len(roles)), roles, np.arange(len(roles) + 1)), (len(roles), num_roles)
    )
    return fit_logistic(
        scipy.sparse.hstack([terms, of_role], format="csr"),
        labels,
        prior=prior,
        pull=np.append(_STRENGTH, np.full(num_roles, _ROLE_STRENGTH)),
        importance=importance,
        least=[0.05 if value > 0 else None for value in prior],
        tolerance=1e-6,
    ).weights
