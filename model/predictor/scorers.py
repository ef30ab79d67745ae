"""The two ways to score the answers to a question: by vectors alone, and by the ranker over all evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from model.jit.compiling import kernel
from model.morse.architecture import Architecture
from model.morse.decoders import part_scores, question_vectors, uses_distance
from model.predictor.counts.index import Index
from model.predictor.ranker.network import Ranker, rank
from model.predictor.signals.evidence import COLUMNS, VECTOR_COLUMN, gather_evidence

NOBODY = np.zeros(0, np.int32)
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
class VectorTables:
    """`entities`: `[num_entities, dim]`. `roles`: `[num_roles, dim]`."""

    architecture: Architecture
    entities: Floats
    roles: Floats

    def scores(self, anchor: int, role: int, candidates: Ints) -> Floats:
        """`[len(candidates), 2]`, for the structure and identity parts."""
        shape = self.architecture
        question = question_vectors(shape, self.entities[anchor : anchor + 1], self.roles[role : role + 1])
        return part_scores(self.entities, candidates, question, shape.structure_dim, uses_distance(shape))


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
        log_total = np.full(len(score), _log_total(score[~stated]), np.float32)
        log_total[stated] = np.logaddexp(log_total[stated], score[stated])
        return ScoredCandidates(self._everyone, score, stated, log_total, len(score))


@dataclass(frozen=True, eq=False)
class EvidenceScorer:
    index: Index
    vectors: VectorTables | None
    ranker: Ranker

    def answer(self, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0) -> ScoredCandidates:
        entities, features, stated, shortlisted = describe(
            self.index, self.vectors, anchor, role, pool, wanted
        )
        score = rank(self.ranker, features, role, shortlisted)
        if len(pool) and not self.index.has_loops(role):
            score[entities == anchor] = _IMPOSSIBLE
        log_total = np.full(len(score), _log_total(score[:shortlisted]), np.float32)
        if len(pool) and stated.any():
            # A stated answer is ranked as if it were absent: the anchor has one answer fewer, and the
            # vectors, which have seen it, stay silent.
            features[:, COLUMNS["anchor's roles"]] = features[stated.argmax(), COLUMNS["anchor's roles"]]
            features[:, VECTOR_COLUMN:] = 0
            blind = rank(self.ranker, features, role, shortlisted)
            score[stated] = blind[stated]
            log_total[stated] = np.logaddexp(_log_total(blind[:shortlisted]), blind[stated])
        return ScoredCandidates(entities, score, stated, log_total, shortlisted)


def score_given(scorer: Scorer, anchor: int, role: int, entities: Ints) -> ScoredCandidates:
    """The rows of `entities`, in their order, as answers to one question."""
    pool = np.unique(entities).astype(np.int32)
    answers = scorer.answer(anchor, role, pool, len(pool))
    order = np.argsort(answers.entities, kind="stable")
    return answers.take(order[np.searchsorted(answers.entities, entities, sorter=order)])


def describe(
    index: Index, vectors: VectorTables | None, anchor: int, role: int, pool: Ints = NOBODY, wanted: int = 0
) -> tuple[Ints, Floats, Bools, int]:
    """`gather_evidence`, with the vectors' signals filled in."""
    entities, features, stated, shortlisted = gather_evidence(index, anchor, role, pool, wanted)
    if vectors is not None and shortlisted:
        _add_vector_signals(vectors.scores(anchor, role, entities), shortlisted, features)
    return entities, features, stated.astype(bool), shortlisted


@kernel
def _log_total(scores: Floats) -> float:
    top = _IMPOSSIBLE * 1e3
    for score in scores:
        top = max(top, score)
    total = 1e-30
    for score in scores:
        total += np.exp(np.float32(score - top))
    return float(top + np.log(total))


@kernel
def _add_vector_signals(parts: Floats, shortlisted: int, features: Floats) -> None:
    """Each score as the log of its share among the shortlist, which means the same for every model."""
    structure, identity = parts[:, 0].copy(), parts[:, 1].copy()
    for offset, scores in enumerate((structure + identity, structure, identity)):
        log_total = _log_total(scores[:shortlisted])
        for row in range(len(scores)):
            features[row, VECTOR_COLUMN] = 1
            features[row, VECTOR_COLUMN + 1 + offset] = 1 + min(max(scores[row] - log_total, -20), 3) / 5
