"""The two ways to score the answers to a question: by vectors alone, and by the ranker over all evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.predictor.counts.index import Index
from model.predictor.ranker.network import Ranker, rank
from model.predictor.signals import vectors as vector_signal
from model.predictor.signals.catalogue import COLUMNS, NOBODY, describe
from model.predictor.vector_tables import VectorTables

_IMPOSSIBLE = -30.0


class ScoredCandidates(NamedTuple):
    """Scored candidates, in no order of score: the question's own, and then any that were asked for.

    shortlisted: how many are the question's own.
    log_total: `[rows]` the log of the summed exponentials of the scores that each competes with.
    """

    entities: Ints
    score: Floats
    stated: Bools
    log_total: Floats
    shortlisted: int

    def take(self, rows: Ints) -> "ScoredCandidates":
        return ScoredCandidates(
            self.entities[rows], self.score[rows], self.stated[rows], self.log_total[rows], len(rows)
        )


class Scorer(Protocol):
    @property
    def index(self) -> Index: ...

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        """The scorer's own candidates, and at least the `wanted` most promising of `pool` (distinct, int32)."""


@dataclass(frozen=True, eq=False)
class VectorScorer:
    index: Index
    vectors: VectorTables

    @cached_property
    def _everyone(self) -> Ints:
        return np.arange(len(self.vectors.entities), dtype=np.int32)

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        parts = self.vectors.scores(anchor, role, self._everyone)
        score = parts[:, 0] + parts[:, 1]
        if not self.index.has_loops(role):
            score[anchor] = score.min() + _IMPOSSIBLE
        stated = np.zeros(len(score), bool)
        stated[self.index.answers(anchor, role)] = True
        log_total = np.full(len(score), vector_signal.log_total(score[~stated]), np.float32)
        log_total[stated] = np.logaddexp(log_total[stated], score[stated])
        return ScoredCandidates(self._everyone, score, stated, log_total, len(score))


@dataclass(frozen=True, eq=False)
class EvidenceScorer:
    index: Index
    vectors: VectorTables | None
    ranker: Ranker

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        shortlist, features = describe(self.index, self.vectors, anchor, role, pool, wanted)
        entities, stated, shortlisted = shortlist.entities, shortlist.stated.astype(bool), shortlist.length
        score = rank(self.ranker, features, role, shortlisted)
        if len(pool) and not self.index.has_loops(role):
            score[entities == anchor] = _IMPOSSIBLE
        log_total = np.full(len(score), vector_signal.log_total(score[:shortlisted]), np.float32)
        if len(pool) and stated.any():
            # A stated answer is ranked as if it were absent: the anchor has one answer fewer, and the
            # vectors, which have seen it, stay silent.
            features[:, COLUMNS["anchor"]] = features[stated.argmax(), COLUMNS["anchor"]]
            features[:, COLUMNS["vectors"]] = 0
            blind = rank(self.ranker, features, role, shortlisted)
            score[stated] = blind[stated]
            log_total[stated] = np.logaddexp(vector_signal.log_total(blind[:shortlisted]), blind[stated])
        return ScoredCandidates(entities, score, stated, log_total, shortlisted)


def score_given(scorer: Scorer, anchor: int, role: int, entities: Ints) -> ScoredCandidates:
    """The rows of `entities`, in their order, as answers to one question."""
    pool = np.unique(entities).astype(np.int32)
    answers = scorer.answer(anchor, role, pool, len(pool))
    order = np.argsort(answers.entities, kind="stable")
    return answers.take(order[np.searchsorted(answers.entities, entities, sorter=order)])
