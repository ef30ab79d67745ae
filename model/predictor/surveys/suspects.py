"""The stated links that are likeliest to be errors, each with the kind of error that it looks like."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.progress import Progress, portion, silent
from model.graph.adjacency import as_questions
from model.predictor.answering import Predictor
from model.predictor.questions import group_questions
from model.predictor.surveys.backing import rule_backing
from model.predictor.surveys.common import WORK, SurveyedLinks, collect, distinct_facts
from model.predictor.surveys.oddities import SELDOM_PLURAL, Kinds, surplus
from model.results import Links

# The rough log-odds of each kind of error: an intercept and slopes, chosen on errors planted in training graphs.
_REVERSED = -9.8, 1.9  # by how much better both ends fit the other way round
_WRONG_KIND = -7.0, 2.4  # by how badly the worse end fits
_UNSUPPORTED = -5.0, 1.06, 0.76  # by how easily chance gives the link, and by how unlikely the rest makes it
_ONE_TOO_MANY = -6.6, 1.1, 0.6  # by how rare a second answer is, and by those two together

# An entity is of the wrong kind where its like take the role this much less often than entities in general.
_POOR_FIT = 0.1
# Stands for the other facts of an end that has none, or an entity's only fact would always come first.
_UNSEEN_END = 0.05
# Every link gets a quick look, and the most suspect a full one. In the first, a link's chance of being hidden is
# taken to be this share of its best rule's confidence plus its chance at random.
_QUICK_SHARE = 0.05
_LEAST_FINALISTS, _FINALISTS_PER_LINK = 3000, 3


class Fault(IntEnum):
    REVERSED = 0
    WRONG_KIND = 1
    UNSUPPORTED = 2
    ONE_TOO_MANY = 3


@dataclass(frozen=True)
class Suspects(SurveyedLinks):
    """For each link: its likeliest `Fault`, and whether that lies with the tail or the head.

    answers, plural: how many such links that end has, and the share of its like that have several.
    """

    faults: Ints
    at_tail: Ints
    answers: Ints
    plural: Floats


def anomalies(
    predictor: Predictor, *, k: int, relations: Ints | None = None, progress: Progress = silent
) -> Suspects:
    """A link's score is the log-odds that it is right, so the most suspect have the lowest."""
    index, triples = predictor.index, predictor.graph.triples
    if relations is not None:
        triples = triples[np.isin(triples[:, 1], relations)]
    triples = triples[distinct_facts(predictor, triples)]
    ends = as_questions(triples)
    nodes, roles = ends[:, 0], index.inverse[index.inverse[ends[:, 1]]]
    kinds = Kinds.of(index)
    fit, turned = (
        kinds.log_fit(nodes, taken, roles).reshape(2, -1) for taken in (roles, index.inverse[roles])
    )
    answers, plural = surplus(index, nodes, roles)
    answers, plural = answers.reshape(2, -1), plural.reshape(2, -1)
    rarity = -np.log(np.where(answers > 1, plural, 1))
    # How often the link would arise if its relation's other heads and tails were paired at random.
    by_chance = np.log(answers - 1 + _UNSEEN_END).sum(0) - np.log(index.profiles.edges[2 * triples[:, 1]])

    def log_odds(rows: Ints, log_hidden: Floats) -> Floats:
        """`[len(Fault), len(rows)]`."""
        chance = by_chance[rows]
        return np.stack(
            [
                _REVERSED[0] + _REVERSED[1] * (turned - fit)[:, rows].sum(0),
                _WRONG_KIND[0] - _WRONG_KIND[1] * fit[:, rows].min(0),
                _UNSUPPORTED[0] + _UNSUPPORTED[1] * chance - _UNSUPPORTED[2] * log_hidden,
                _ONE_TOO_MANY[0]
                + _ONE_TOO_MANY[1] * rarity[:, rows].max(0)
                + _ONE_TOO_MANY[2] * (chance - log_hidden),
            ]
        )

    rows, screened = np.arange(len(triples)), 0.0
    finalists = max(min(max(_FINALISTS_PER_LINK * k, _LEAST_FINALISTS), WORK // index.budget // 2), k)
    if len(rows) > finalists:
        screened = 0.4
        stated = np.column_stack([nodes, roles, ends[:, 2]])
        backing = rule_backing(index, stated, portion(progress, 0, screened)).reshape(2, -1).max(0)
        suspicion = np.logaddexp.reduce(log_odds(rows, np.log(_QUICK_SHARE * (backing + np.exp(by_chance)))))
        rows = np.sort(np.argsort(-suspicion, kind="stable")[:finalists])
    judged = _ask(predictor, as_questions(triples[rows]), portion(progress, screened, 1))
    odds = log_odds(rows, judged.score.reshape(2, -1).mean(0))
    score = -np.logaddexp.reduce(odds)
    worst = np.argsort(score, kind="stable")[:k]
    odds, rows = odds[:, worst], rows[worst]
    # The plainest fault is named, although another may weigh more.
    signs = {
        Fault.REVERSED: odds.argmax(0) == Fault.REVERSED,
        Fault.WRONG_KIND: fit[:, rows].min(0) < np.log(_POOR_FIT),
        Fault.ONE_TOO_MANY: rarity[:, rows].max(0) > -np.log(SELDOM_PLURAL),
    }
    faults = np.select(list(signs.values()), list(signs), Fault.UNSUPPORTED)
    end = np.where(faults == Fault.ONE_TOO_MANY, rarity[:, rows].argmax(0), fit[:, rows].argmin(0))
    # As `score` gives it, from the head.
    links = Links(triples[rows], score[worst], judged.chance[worst], np.ones(len(rows), bool))
    return Suspects(links, 1.0, faults, end, answers[end, rows], plural[end, rows])


def _ask(predictor: Predictor, questions: Ints, progress: Progress) -> Links:
    """`questions` in their order, each with the log of its chance of being hidden as the score."""

    def ask(rows: Ints) -> Links:
        _, known, chances = predictor.ask(questions[rows])
        return Links(questions[rows], np.log(chances.hidden), chances.presumed, known)

    groups = [rows for _, _, rows in group_questions(questions)]
    batches = [np.concatenate(groups[at : at + 32]) for at in range(0, len(groups), 32)] or [np.zeros(0, int)]
    return collect(ask, batches, "judging links", progress).take(np.argsort(np.concatenate(batches)))
