"""Turning scores into probabilities.

Facts hidden from the graph itself show how scores relate to being a hidden fact. The facts that the graph lacks are
taken to be like the hidden ones, and `Completeness` says how many of them there are for each hidden one.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from kgserve.arrays import Bools, Floats, Ints
from model.graph.indexed import HIDDEN_SHARE
from model.jit.compiling import inlined, kernel
from model.learning.logistic import fit_logistic
from model.predictor.completeness import Completeness
from model.predictor.counts.index import Index
from model.predictor.counts.profiles import coverage, good_turing
from model.predictor.questions import HiddenQuestion
from model.predictor.scorers import ScoredCandidates

_MOST_SHARE = 0.999
_FLOOR = -5.0
# No hold-out is large enough to show more.
_CERTAINTY = 0.995

# Two logistic models: of being the answer that a question was drawn for, and of being hidden whatever the question.
# Their terms: the log-odds of a candidate's share of the question's total, below and above even; the question's
# openness; a constant.
_DRAWN, _HIDDEN = range(2)
_TERMS = 4
_PRIORS = np.array([[1.0, 1.0, 0.0, 0.0], [1.0, 0.3, 1.0, -1.0]])
_STRENGTH = np.array([8.0, 8.0, 8.0, 2.0])
_ROLE_STRENGTH = 8.0
_LEAST_SLOPE = 0.05

# Fitted on generated worlds and on films, with known shares of their facts removed. The missing answers for each
# hidden one are raised a little, since their limit rounds off what is nearly at it.
_MISSING_FACTOR = 1.2
_SHARPNESS = 6
# An entity with no answer is presumed to miss one where nearly all like it have one: by 0.9 if 99% do, 0.35 if 90%.
_PRESUMPTION_POWER = 10
# The hold-out asks few questions that have all their answers, so it cannot show how often a good candidate is one too
# many. A further answer is no likelier than the best rule makes it, or than this many times the relation's usual rate.
_MOST_LIFT = 3


class Chances(NamedTuple):
    """For links that are not stated, or taken as absent.

    true: the chance that the link is true. presumed: the same, given that the question has a missing answer.
    hidden: the chance of being one of a tenth of the facts, hidden at random. It does not level off as `true` does.
    """

    true: Floats
    presumed: Floats
    hidden: Floats

    def shown(self, stated: Bools) -> Floats:
        """If a stated link were hidden, its question would have a missing answer."""
        return np.where(stated, self.presumed, self.true)


class Calibration(NamedTuple):
    """weights: `[2, 4 + num_roles]`: each model's weights, followed by a bias for each role.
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
        cls, scored: list[tuple[HiddenQuestion, ScoredCandidates]], num_roles: int, *, absolute: bool
    ) -> Self:
        """From each question's best unstated candidates, in order.

        `absolute` scores are log-odds already; others only compare the candidates of one question.
        """
        weights, floor = cls.unfitted(num_roles)
        totals = [
            answers.log_total[0] for question, answers in scored if question.draws and answers.shortlisted
        ]
        if not absolute:
            floor[0] = -1e4
        elif len(totals) >= 50:
            floor[0] = np.quantile(totals, 0.02) - 1
        if totals:
            parts = zip(*(_rows(question, answers, floor[0]) for question, answers in scored), strict=True)
            terms, roles, labels, importance = map(np.concatenate, parts)
            for model in (_DRAWN, _HIDDEN):
                weights[model] = _fit_model(
                    terms, roles, labels[:, model], importance[:, model], weights[model]
                )
        return cls(weights, floor)

    def chances(
        self, answers: ScoredCandidates, anchor: int, role: int, index: Index, completeness: Completeness
    ) -> Chances:
        own_role, relation = index.own_role(role), role >> 1
        covered = 0 if answers.num_stated else coverage(index.adjacency, index.profiles, anchor, own_role)
        return Chances._make(
            _chances(
                self.weights,
                _terms(answers.score, answers.log_total, answers.openness, self.floor[0]),
                role,
                own_role,
                index.profiles.degree_counts,
                index.profiles.edges[own_role],
                answers.num_stated,
                answers.best_rule,
                float(covered**_PRESUMPTION_POWER),
                (completeness.own[relation], completeness.overall[0]),
                completeness.own_weight[relation],
            )
        )


@kernel
def _terms(score: Floats, log_total: Floats, openness: Floats, floor: float) -> Floats:
    terms = np.ones((len(score), _TERMS))
    for row in range(len(score)):
        total = np.logaddexp(np.float64(log_total[row]), floor)
        log_share = min(score[row] - total, 0) + np.log(_MOST_SHARE)
        log_odds = log_share - np.log1p(-np.exp(log_share))
        terms[row, 0], terms[row, 1] = min(log_odds, 0), max(log_odds, 0)
        terms[row, 2] = np.logaddexp(np.float64(openness[row]), floor)
    return terms


@inlined
def _limited(value: float, limit: float) -> float:
    """Near `value` below the limit, and never past it."""
    ratio = min(value / limit, 100)
    return float(limit * ratio / (1 + ratio**_SHARPNESS) ** (1 / _SHARPNESS))


@kernel
def _chances(
    weights: Floats,
    terms: Floats,
    role: int,
    own_role: int,
    degree_counts: Floats,
    edges: float,
    num_stated: int,
    best_rule: float,
    least_missing: float,
    stated_shares: tuple[float, float],
    own_weight: float,
) -> Floats:
    """`[3, rows]`. A link's chance is its share of the question, times the answers that the question is missing."""
    holders = degree_counts[own_role, -1]
    plural = (holders - degree_counts[own_role, 1] + 1) / (holders + 2)
    further = good_turing(degree_counts, own_role, num_stated)
    chances, odds = np.zeros((3, len(terms))), np.empty(2)
    for row in range(len(terms)):
        for model in range(2):
            logit = weights[model, _TERMS + role]
            for term in range(_TERMS):
                logit += weights[model, term] * terms[row, term]
            odds[model] = np.exp(max(logit, -300))
        share = odds[_DRAWN] / (1 + odds[_DRAWN])
        for stated, weight in ((stated_shares[0], own_weight), (stated_shares[1], 1 - own_weight)):
            lacking = (1 - stated) / stated
            # A relation that hardly ever has two answers is missing one at most.
            most = 1 + plural * ((edges / max(holders, 1) / stated - 1) / 2 + num_stated * lacking)
            missing = _MISSING_FACTOR * lacking / HIDDEN_SHARE * odds[_HIDDEN] / share
            missing = max(_limited(missing, most), least_missing)
            ceiling = max(best_rule / stated, further * min(_MOST_LIFT * lacking, 1)) if num_stated else 1
            chances[0, row] += weight * _CERTAINTY * min(share * missing, ceiling, 1)
            presumed = min(1 + missing, most)
            chances[1, row] += weight * _CERTAINTY * min(share * presumed, 1)
        chances[2, row] = odds[_HIDDEN] / (1 + odds[_HIDDEN])
    return chances


def _rows(
    question: HiddenQuestion, answers: ScoredCandidates, floor: float
) -> tuple[Floats, Ints, Floats, Floats]:
    """For each candidate: its terms and role, and `[2]` its label and importance in each model."""
    count, hidden = len(answers.entities), max(len(question.answers), 1)
    labels = np.outer(np.isin(answers.entities, question.answers), [1 / hidden, 1])
    # Undo the sampling, which favours questions with answers, and the more so the more they have.
    as_asked = question.draws / hidden
    as_any = as_asked * np.exp(-max(question.log_bias, -3)) if question.draws else 1
    # The first candidates weigh most, since theirs are the probabilities that people act on.
    importance = np.outer(1 / np.arange(1, count + 1), [as_asked, as_any])
    terms = _terms(answers.score, answers.log_total, answers.openness, floor)
    return terms, np.full(count, question.role), labels, importance


def _fit_model(terms: Floats, roles: Ints, labels: Floats, importance: Floats, prior: Floats) -> Floats:
    """With little data the weights stay near `prior`. Slopes that start positive stay so, to keep the order."""
    shape = len(roles), len(prior) - _TERMS
    of_role = scipy.sparse.csr_array((np.ones(len(roles)), roles, np.arange(len(roles) + 1)), shape)
    return fit_logistic(
        scipy.sparse.hstack([terms, of_role], format="csr"),
        labels,
        prior=prior,
        pull=np.append(_STRENGTH, np.full(shape[1], _ROLE_STRENGTH)),
        importance=importance,
        least=[_LEAST_SLOPE if value > 0 else None for value in prior],
        tolerance=1e-6,
    ).weights
