"""The two ways to score the answers to a question: by vectors alone, and by the ranker over all evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.graph.indexed import HIDDEN_SHARE
from model.predictor.ranker.network import Ranker, rank
from model.predictor.shortlist.gathering import Shortlist
from model.predictor.signals import vectors as vector_signal
from model.predictor.signals.catalogue import COLUMNS, describe, greatest
from model.predictor.sources import NOBODY, Sources

_IMPOSSIBLE = -30.0
_LEAST_OPENNESS = 1e-3
# Outsiders that would overtake the better half of the shortlist keep their order within this much below it.
_OUTSIDER_MARGIN = 1e-3


class ScoredCandidates(NamedTuple):
    """Scored candidates, in no order of score: the question's own, and then any that were asked for.

    log_total: `[rows]` the log of the summed exponentials of the scores that each competes with.
    openness: `[rows]` the log-odds that the question has a hidden answer, were a tenth of the facts hidden.
    shortlisted: how many are the question's own. num_stated: the answers that the graph states.
    best_rule: the greatest confidence of a rule that reaches the shortlist; 1 where rules are not used.
    """

    entities: Ints
    score: Floats
    stated: Bools
    log_total: Floats
    openness: Floats
    shortlisted: int
    num_stated: int
    best_rule: float = 1.0

    def take(self, rows: Ints) -> "ScoredCandidates":
        return ScoredCandidates._make((*(column[rows] for column in self[:5]), len(rows), *self[6:]))

    def followed_by(self, other: "ScoredCandidates") -> "ScoredCandidates":
        joined = (np.concatenate(pair) for pair in zip(self[:5], other[:5], strict=True))
        return ScoredCandidates._make((*joined, self.shortlisted + other.shortlisted, *self[6:]))


class Scorer(Protocol):
    @property
    def sources(self) -> Sources: ...

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        """The scorer's own candidates, and at least the `wanted` most promising of `pool` (distinct, int32)."""


@dataclass(frozen=True, eq=False)
class VectorScorer:
    sources: Sources

    @cached_property
    def _everyone(self) -> Ints:
        return np.arange(self.sources.index.adjacency.num_nodes, dtype=np.int32)

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        assert self.sources.vectors is not None
        parts = self.sources.vectors.scores(anchor, role, self._everyone)
        score = parts[:, 0] + parts[:, 1]
        if not self.sources.index.has_loops(role):
            score[anchor] = score.min() + _IMPOSSIBLE
        stated = np.zeros(len(score), bool)
        stated[self.sources.known_answers(anchor, role)] = True
        log_total = np.full(len(score), vector_signal.log_total(score[~stated]), np.float32)
        log_total[stated] = np.logaddexp(log_total[stated], score[stated])
        # Vectors only compare the answers to one question, so whether it has any is left to the anchor's roles.
        missing = HIDDEN_SHARE * self.sources.index.expected_missing(np.array([anchor]), role)[0]
        openness = np.full(len(score), np.log(missing + _LEAST_OPENNESS), np.float32)
        num_stated = int(np.count_nonzero(stated))
        return ScoredCandidates(self._everyone, score, stated, log_total, openness, len(score), num_stated)


@dataclass(frozen=True, eq=False)
class EvidenceScorer:
    sources: Sources
    ranker: Ranker

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        shortlist, features = describe(self.sources, anchor, role, pool, wanted)
        answers = self.scored(shortlist, features, role)
        if not len(pool):
            return answers
        entities, score, stated, log_total, _, shortlisted, *_ = answers
        eligible = (entities != anchor) | self.sources.index.has_loops(role)
        validated = self.sources.validated_answers(anchor, role)
        is_validated = np.isin(entities, validated) if len(validated) else np.zeros_like(stated)
        outsiders = shortlisted + np.flatnonzero(~is_validated[shortlisted:])
        score[outsiders] = _held_back(score[outsiders], score[:shortlisted][eligible[:shortlisted]])
        score[~eligible] = _IMPOSSIBLE
        if stated.any():
            # A stated answer is ranked as if it were absent: the anchor has one answer fewer, and the
            # vectors, which have seen it, stay silent.
            features[:, COLUMNS["anchor"]] = features[stated.argmax(), COLUMNS["anchor"]]
            features[:, COLUMNS["vectors"]] = 0
            blind = rank(self.ranker, features, role, shortlisted)
            score[stated] = blind[stated]
            log_total[stated] = np.logaddexp(vector_signal.log_total(blind[:shortlisted]), blind[stated])
        stated |= is_validated
        return answers

    def scored(self, shortlist: Shortlist, features: Floats, role: int) -> ScoredCandidates:
        score = rank(self.ranker, features, role, shortlist.length)
        log_total = np.full(len(score), vector_signal.log_total(score[: shortlist.length]), np.float32)
        stated = shortlist.stated.astype(bool)
        counts = (
            shortlist.length,
            shortlist.num_stated,
            greatest(features[: shortlist.length], "rules.best_confidence"),
        )
        return ScoredCandidates(shortlist.entities, score, stated, log_total, log_total, *counts)


def better_half(count: int) -> int:
    """Of so many shortlisted candidates, those that keep their places however many others are scored."""
    return (count + 1) // 2


def _held_back(outsiders: Floats, shortlist: Floats) -> Floats:
    """Keep candidates that were not shortlisted below the better half of those that were.

    A short list is then the start of a longer one, and a link has one score however it was asked for.
    """
    if len(shortlist) and len(outsiders):
        half = better_half(len(shortlist))
        bar = np.partition(shortlist, -half)[-half] - _OUTSIDER_MARGIN
        excess = outsiders[outsiders > bar] - bar
        outsiders[outsiders > bar] = bar + 0.99 * _OUTSIDER_MARGIN * excess / (1 + excess)
    return outsiders


def score_given(scorer: Scorer, anchor: int, role: int, entities: Ints) -> ScoredCandidates:
    """The rows of `entities`, in their order, as answers to one question."""
    pool = np.unique(entities).astype(np.int32)
    answers = scorer.answer(anchor, role, pool, len(pool))
    order = np.argsort(answers.entities, kind="stable")
    return answers.take(order[np.searchsorted(answers.entities, entities, sorter=order)])
