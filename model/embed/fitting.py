"""Fitting the predictor to one graph, on facts hidden from it: tuning the ranker, calibrating, measuring."""

from dataclasses import dataclass

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.names import Names
from kgserve.options import Method
from kgserve.progress import Progress, portion, silent
from model.bundled import bundled_ranker
from model.jit.threads import map_in_threads
from model.predictor.calibration import Calibration
from model.predictor.counts.index import Index
from model.predictor.evaluation import shortlist_ranks, summarise
from model.predictor.questions import HiddenQuestion, hidden_questions, with_blanks
from model.predictor.ranker.examples import make_examples
from model.predictor.ranker.network import Ranker
from model.predictor.ranker.training import train_ranker
from model.predictor.ranking import best_rows
from model.predictor.scorers import EvidenceScorer, ScoredCandidates, Scorer, VectorScorer
from model.predictor.vector_tables import VectorTables
from model.results import Evaluation

# In hidden facts. Fewer than the first say little about quality, and tuning on fewer than the second harms.
LEAST_TO_MEASURE, _LEAST_TO_TUNE = 20, 1500
_CHECKED, _TUNED = 800, 4000
# Scoring by vectors visits every entity, so its questions are limited to this many visits.
_VECTOR_WORK = 200_000_000


@dataclass(frozen=True)
class Fitted:
    ranker: Ranker
    calibrations: dict[Method, Calibration]
    evaluations: dict[Method, Evaluation]


@dataclass(frozen=True)
class _Check:
    """For each question, its best answers and the ranks of its hidden ones."""

    questions: list[HiddenQuestion]
    answers: list[ScoredCandidates]
    ranks: list[Floats]

    def evaluation(self, relations: Names) -> Evaluation:
        answered = [position for position, question in enumerate(self.questions) if len(question.answers)]
        return summarise(
            [self.questions[at] for at in answered], (self.ranks[at] for at in answered), relations
        )


def fit_predictor(
    index: Index,
    vectors: VectorTables,
    hidden: Ints,
    relations: Names,
    *,
    tune: bool = True,
    device: str = "cpu",
    progress: Progress = silent,
) -> Fitted:
    """`index` and `vectors` are those of the graph without `hidden`, which is in a random order."""
    asked = hidden_questions(hidden, _CHECKED)
    questions = with_blanks(index, hidden, asked, len(asked) // 3 + 1) if asked else []
    scorer = EvidenceScorer(index, vectors, bundled_ranker())
    tunes = tune and len(hidden) >= _LEAST_TO_TUNE
    best = _check(scorer, questions, portion(progress, 0, 0.15 if tunes else 0.8))
    if tunes:
        tuned = _tune(scorer, hidden, device, portion(progress, 0.15, 0.75))
        rival = _check(tuned, questions, portion(progress, 0.75, 0.9))
        if rival.evaluation(relations).mrr > best.evaluation(relations).mrr:
            scorer, best = tuned, rival
    stride = max(len(questions) * len(vectors.entities) // _VECTOR_WORK, 1)
    checks: dict[Method, _Check] = {
        "best": best,
        "vectors": _check(VectorScorer(index, vectors), questions[::stride], portion(progress, 0.9, 1)),
    }
    calibrations = {
        method: Calibration.fit(
            list(zip(check.questions, check.answers, strict=True)),
            len(index.inverse),
            absolute=method == "best",
        )
        for method, check in checks.items()
    }
    measured = checks if len(hidden) >= LEAST_TO_MEASURE else {}
    return Fitted(
        scorer.ranker, calibrations, {name: check.evaluation(relations) for name, check in measured.items()}
    )


def _check(scorer: Scorer, questions: list[HiddenQuestion], progress: Progress) -> _Check:
    def ask(question: HiddenQuestion) -> tuple[ScoredCandidates, Floats]:
        answers = scorer.answer(question.anchor, question.role)
        rows = best_rows(answers.score, answers.entities, np.flatnonzero(~answers.stated), 16)
        return answers.take(rows), shortlist_ranks(scorer, question, answers)

    check = _Check(questions, [], [])
    for answers, ranks in map_in_threads(ask, questions):
        check.answers.append(answers)
        check.ranks.append(ranks)
        progress("calibrating", len(check.ranks) / len(questions))
    return check


def _tune(scorer: EvidenceScorer, hidden: Ints, device: str, progress: Progress) -> EvidenceScorer:
    """Train on the hidden facts that the check does not draw."""
    spared = {
        (question.anchor, question.role): question.answers for question in hidden_questions(hidden[:_CHECKED])
    }
    questions = hidden_questions(hidden[_CHECKED:], _TUNED)
    questions = with_blanks(scorer.index, hidden, questions, len(questions) // 8 + 1)
    examples = make_examples(
        scorer.index,
        scorer.vectors,
        questions,
        judge=scorer.ranker,
        spared=spared,
        progress=portion(progress, 0, 0.8),
    )
    ranker = train_ranker(
        examples,
        start=scorer.ranker,
        num_roles=len(scorer.index.inverse),
        epochs=5,
        learning_rate=0.0004,
        device=device,
        progress=portion(progress, 0.8, 1),
    )
    return EvidenceScorer(scorer.index, scorer.vectors, ranker)
