"""Answers about one embedded graph, without torch."""

from bisect import bisect_left
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, logit

from kgserve.arrays import Bools, Floats, Ints
from kgserve.options import Method
from kgserve.pacing import checkpoint
from model.graph.adjacency import as_questions
from model.predictor.calibration import Chances
from model.predictor.counts.recount import count_rule
from model.predictor.explain import explain_links
from model.predictor.questions import group_questions
from model.predictor.ranking import ranked
from model.predictor.sample import sample_snapshot
from model.predictor.scorers import EvidenceScorer, ScoredCandidates, Scorer, VectorScorer, score_given
from model.predictor.shortlist.relations import relation_promise
from model.predictor.snapshot import Snapshot
from model.predictor.sources import Sources
from model.predictor.vector_tables import VectorTables
from model.results import Evidence, Links

# Each relation between two entities is two questions, so only the most plausible ones are scored at first.
_RELATIONS = 10
_KEPT_COUNTS = 4096
_LEAST_CHANCE = 1e-30


class Predictor:
    """Safe to share between threads. Indexes are those of `graph`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.graph = snapshot, snapshot.graph
        tables = snapshot.tables
        self.index, self.vectors = tables.index, tables.vectors
        vectors = VectorTables(snapshot.architecture, tables.vectors, tables.role_vectors)
        self.sources = Sources(tables.index, vectors, tables.reading, tables.validated)
        self.scorers: dict[Method, Scorer] = {
            "best": EvidenceScorer(self.sources, tables.ranker),
            "vectors": VectorScorer(self.sources),
        }
        self.calibrations = {"best": tables.best_calibration, "vectors": tables.vectors_calibration}

        self._count_rule = lru_cache(_KEPT_COUNTS)(partial(count_rule, tables.index))

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(Snapshot.open(folder))

    @cached_property
    def nbytes(self) -> int:
        return self.snapshot.nbytes

    def predict(
        self,
        head: int | None,
        relation: int | None,
        tail: int | None,
        *,
        k: int,
        method: Method = "best",
        allowed: Ints | None = None,
        include_known: bool = False,
    ) -> Links:
        """The `k` best values for the one part that is None. `allowed`: the sorted, distinct candidates."""
        if relation is None:
            assert head is not None and tail is not None  # noqa: PT018
            return self._predict_relation(head, tail, k, method, allowed, include_known)
        anchor, role = (head, 2 * int(relation)) if tail is None else (tail, 2 * int(relation) + 1)
        assert anchor is not None
        answers = ranked(
            self.scorers[method], int(anchor), role, k, allowed=allowed, include_known=include_known
        )
        triples = np.empty((len(answers.entities), 3), np.int32)
        triples[:] = (anchor, relation, anchor)
        triples[:, 0 if role & 1 else 2] = answers.entities
        return Links(
            triples,
            answers.score,
            self.chances(answers, anchor, role, method).shown(answers.stated),
            answers.stated,
        )

    def score(self, triples: Ints, *, method: Method = "best") -> Links:
        """Each of `[n, 3]` triples as the answer to its tail question, just as `predict` gives it."""
        score, known, chances = self.ask(as_questions(triples)[: len(triples)], method)
        return Links(triples, score, chances.shown(known), known)

    def judge(self, triples: Ints, *, method: Method = "best") -> Links:
        """Each triple asked from both ends. Its score is the mean of the two log-odds."""
        _, known, chances = self.ask(as_questions(triples), method)
        score = logit(chances.shown(known).clip(min=_LEAST_CHANCE)).reshape(2, -1).mean(0)
        return Links(triples, score, expit(score), known[: len(triples)])

    def ask(self, questions: Ints, method: Method = "best") -> tuple[Floats, Bools, Chances]:
        """For `[n, 3]` anchors, roles and answers: each one's score, whether it is stated, and its chances."""
        count = len(questions)
        score, known, chances = np.empty(count, np.float32), np.empty(count, bool), np.empty((3, count))
        for anchor, role, rows in group_questions(questions):
            checkpoint()
            answers = score_given(self.scorers[method], anchor, role, questions[rows, 2])
            score[rows], known[rows] = answers.score, answers.stated
            chances[:, rows] = self.chances(answers, anchor, role, method)
        return score, known, Chances._make(chances)

    def chances(self, answers: ScoredCandidates, anchor: int, role: int, method: Method = "best") -> Chances:
        return self.calibrations[method].chances(
            answers, int(anchor), role, self.index, self.snapshot.tables.completeness
        )

    def explain(self, links: Ints) -> list[list[Evidence]]:
        found = explain_links(self.index, links)
        # The rules may have been counted on an earlier version. An earlier release's snapshot answers as it did.
        if self.snapshot.fit.drift and not self.snapshot.fit.outdated:
            found = [
                [self._recount(link, each) for each in paths]
                for link, paths in zip(links.tolist(), found, strict=True)
            ]
        return (
            [[self._as_stated(each) for each in paths] for paths in found] if self.graph.symmetric else found
        )

    def _predict_relation(
        self, head: int, tail: int, k: int, method: Method, allowed: Ints | None, include_known: bool
    ) -> Links:
        relations = np.arange(len(self.graph.relations)) if allowed is None else allowed
        relations = relations[
            np.argsort(-relation_promise(self.sources, head, tail)[relations], kind="stable")
        ]
        triples = np.column_stack([np.full_like(relations, head), relations, np.full_like(relations, tail)])
        if not include_known:
            triples = triples[~self.sources.knows(triples)]
        pages: list[Links] = []
        for start in range(0, max(min(k, len(triples)), 1), _RELATIONS):
            page = self.judge(triples[start : start + _RELATIONS], method=method)
            page = page.take(np.lexsort((page.triples[:, 1], -page.score)))
            if pages:  # a later page may not overtake an earlier one
                score = page.score.clip(max=pages[-1].score[-1])
                page = replace(page, score=score, chance=expit(score))
            pages.append(page)
        return Links.join(pages).take(np.arange(min(k, len(triples))))

    def _recount(self, link: list[int], evidence: Evidence) -> Evidence:
        body = tuple(2 * step[1] + back for step, back in zip(evidence.path, evidence.backwards, strict=True))
        support, pairs = self._count_rule(body, 2 * link[1])
        own = int(self.index.states(np.array([link]))[0])
        support, pairs = max(support - own, 0), max(pairs - own, 1)
        return replace(evidence, support=support, confidence=support / pairs)

    def _as_stated(self, evidence: Evidence) -> Evidence:
        """A symmetric relation is walked either way, but the user stated only one."""
        rows = self.graph.triples
        path, backwards = list(evidence.path), list(evidence.backwards)
        for hop, triple in enumerate(path):
            row = bisect_left(range(len(rows)), triple, key=lambda row: tuple(rows[row].tolist()))
            if row == len(rows) or tuple(rows[row].tolist()) != triple:
                path[hop], backwards[hop] = triple[::-1], not backwards[hop]
        return replace(evidence, path=tuple(path), backwards=tuple(backwards))


def warm_up() -> None:
    """Compile or load every kernel that answering uses."""
    exercise(Predictor(sample_snapshot()))


def warm_up_shortlist() -> None:
    """Just the kernels that every question needs, with or without text."""
    tables = sample_snapshot(reads=False).tables
    EvidenceScorer(Sources(tables.index), tables.ranker).answer(0, 0)


def exercise(predictor: Predictor) -> None:
    """Ask one question of each kind."""
    for method in predictor.scorers:
        predictor.predict(0, 0, None, k=len(predictor.vectors), method=method, include_known=True)
        predictor.predict(0, None, 1, k=1, method=method)
    predictor.explain(predictor.graph.triples[:1])
    count_rule(predictor.index, (0,), 0)
