"""Turning scores into probabilities, fitted on facts hidden from the graph itself."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from kgserve.arrays import Floats, Ints
from model.compiled import kernel
from model.questions import Question
from model.scorers import Answers

_MOST_SHARE = 0.999
_FLOOR = -5.0
# Weights on the log-odds of a candidate's share below and above even, on the question's total, and a constant.
_ANSWER_PRIOR = np.array([1.0, 1.0, 0.0, 0.0])
_ANSWER_STRENGTH = np.array([8.0, 8.0, 8.0, 2.0])
_ROLE_STRENGTH = 8.0


class Calibration(NamedTuple):
    """Two logistic models, each a few weights followed by a bias for each role.

    answer: the chance that a candidate is a hidden answer, given that the question has one.
    openness: the chance that a question has one.
    floor: `[1]`. A total below it is lower than almost any question with an answer has, so it is not
        believed that some candidate must be right.
    """

    answer: Floats
    openness: Floats
    floor: Floats

    @classmethod
    def unfitted(cls, num_roles: int) -> Self:
        """Takes scores at their word, as log-odds."""
        biases = np.zeros(num_roles)
        return cls(np.append(_ANSWER_PRIOR, biases), np.append([1.0, 0.0], biases), np.array([_FLOOR]))

    @classmethod
    def fit(cls, scored: list[tuple[Question, Answers]], num_roles: int, *, absolute: bool) -> Self:
        """From each question's best unstated candidates, in order.

        `absolute` scores are log-odds already; others only compare the candidates of one question.
        """
        scored = [(question, answers) for question, answers in scored if answers.shortlisted]
        totals = np.array([answers.log_total.min() for _, answers in scored], np.float64)
        is_open = np.array([len(question.answers) > 0 for question, _ in scored], bool)
        roles = np.array([question.role for question, _ in scored], np.int64)
        floor = -1e4
        if absolute:
            floor = float(np.quantile(totals[is_open], 0.02)) - 1 if is_open.sum() >= 50 else _FLOOR
        openness = _fit_logistic(
            _Rows(np.column_stack([totals, np.ones(len(totals))]), roles, is_open, np.ones(len(totals))),
            offsets=np.array([question.log_bias for question, _ in scored]),
            prior=np.array([1.0, 0.0] if absolute else [0.0, -2.0]),
            strength=np.array([8.0, 1.0]),
            num_roles=num_roles,
        )
        parts = [
            _answer_rows(question, answers, floor) for question, answers in scored if len(question.answers)
        ]
        answer = cls.unfitted(num_roles).answer
        if parts:
            rows = _Rows._make(np.concatenate(column) for column in zip(*parts, strict=True))
            answer = _fit_logistic(rows, np.zeros(len(rows.role)), _ANSWER_PRIOR, _ANSWER_STRENGTH, num_roles)
        return cls(answer, openness, np.array([floor]))

    def answer_probability(self, score: Floats, log_total: Floats, role: int) -> Floats:
        logits = _answer_terms(score, log_total, self.floor[0]) @ self.answer[:4] + self.answer[4 + role]
        probability: Floats = expit(logits)
        return probability

    def link_probability(self, score: Floats, log_total: Floats, role: int) -> Floats:
        """The chance of being a hidden fact, whether or not the question is known to have an answer."""
        is_open: Floats = expit(self.openness[0] * log_total + self.openness[1] + self.openness[2 + role])
        return is_open * self.answer_probability(score, log_total, role)


class _Rows(NamedTuple):
    terms: Floats
    role: Ints
    label: np.typing.NDArray[np.bool_]
    weight: Floats


@kernel
def _answer_terms(score: Floats, log_total: Floats, floor: float) -> Floats:
    terms = np.empty((len(score), 4))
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


def _answer_rows(question: Question, answers: Answers, floor: float) -> _Rows:
    """The first candidates weigh most, since theirs are the probabilities that people act on."""
    terms = _answer_terms(answers.score, answers.log_total, floor)
    # A question with many hidden answers is sampled more often than it is asked.
    weight = question.draws / len(question.answers) / np.arange(1, len(terms) + 1)
    return _Rows(
        terms, np.full(len(terms), question.role), np.isin(answers.entities, question.answers), weight
    )


def _fit_logistic(rows: _Rows, offsets: Floats, prior: Floats, strength: Floats, num_roles: int) -> Floats:
    """With little data the weights stay near `prior`. Slopes that start positive stay so, to keep the order."""
    from scipy.optimize import minimize  # slow to import, and the gateway never fits

    count = len(prior)
    start = np.append(prior, np.zeros(num_roles))
    pull = np.append(strength, np.full(num_roles, _ROLE_STRENGTH))

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = (rows.terms * weights[:count]).sum(1) + weights[count + rows.role] + offsets
        errors = rows.weight * (expit(logits) - rows.label)
        value = (rows.weight * (np.logaddexp(0, logits) - rows.label * logits)).sum()
        gradient = np.append((rows.terms * errors[:, None]).sum(0), np.bincount(rows.role, errors, num_roles))
        return value + (pull * (weights - start) ** 2).sum() / 2, gradient + pull * (weights - start)

    bounds = [(0.05 if value > 0 else None, None) for value in start]
    fitted: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return fitted
