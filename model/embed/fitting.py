"""Fitting the predictor to one graph, on facts hidden from it: tuning the ranker, calibrating, measuring."""

from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.names import Names
from kgserve.options import Method
from kgserve.progress import Progress, portion, silent
from model.bundled import bundled_ranker
from model.jit.threads import map_in_batches
from model.predictor.calibration import Calibration
from model.predictor.evaluation import shortlist_ranks, summarise
from model.predictor.questions import HiddenQuestion, hidden_questions, with_blanks
from model.predictor.ranker.examples import make_examples
from model.predictor.ranker.network import Ranker
from model.predictor.ranker.training import train_ranker
from model.predictor.ranking import best_rows
from model.predictor.scorers import EvidenceScorer, ScoredCandidates, Scorer, VectorScorer
from model.predictor.signals.catalogue import describe
from model.predictor.sources import Sources
from model.results import Evaluation

# In hidden facts. Fewer than the first say little about quality, and tuning on fewer than the second harms.
LEAST_TO_MEASURE, _LEAST_TO_TUNE = 20, 1500
_CHECKED = 800
# Texts nearly always help, so they are used unless the hidden facts show a loss of this many standard errors.
_TEXT_CREDIT = 0.5
# Scoring by vectors visits every entity, so its questions are limited to this many visits, down to one in ten.
_VECTOR_WORK, _LONGEST_STRIDE = 10_000_000, 10


_Scorer = TypeVar("_Scorer", bound=Scorer)


class _Effort(NamedTuple):
    facts: int
    epochs: int
    learning_rate: float


# A user's examples can differ from anything that the bundled ranker has met, so it may move further.
_USUAL, _WITH_EXAMPLES = _Effort(3200, 4, 0.0008), _Effort(12_000, 6, 0.002)


@dataclass(frozen=True)
class Fitted:
    """`reads`: whether the ranker is to be given texts and values."""

    ranker: Ranker
    reads: bool
    calibrations: dict[Method, Calibration]
    evaluations: dict[Method, Evaluation]


@dataclass(frozen=True)
class _Check(Generic[_Scorer]):
    """For each question, its best answers and the ranks of its hidden ones."""

    scorer: _Scorer
    questions: list[HiddenQuestion]
    answers: list[ScoredCandidates]
    ranks: list[Floats]

    def gain_over(self, other: "_Check[Any]") -> tuple[float, float]:
        """In summed reciprocal rank on the same questions, and its standard error."""
        rows = zip(self.questions, self.ranks, other.ranks, strict=True)
        gains = np.array(
            [each.draws * np.mean(1 / own - 1 / theirs) for each, own, theirs in rows if each.draws]
        )
        return float(gains.sum()), float(np.sqrt(np.square(gains).sum())) + 1e-9

    def evaluation(self, relations: Names) -> Evaluation:
        answered = [position for position, question in enumerate(self.questions) if len(question.answers)]
        return summarise(
            [self.questions[at] for at in answered], (self.ranks[at] for at in answered), relations
        )


def fit_predictor(
    sources: Sources,
    hidden: Ints,
    relations: Names,
    *,
    tune: bool = True,
    are_examples: bool = False,
    device: str = "cpu",
    progress: Progress = silent,
) -> Fitted:
    """`sources` are those of the graph without `hidden`, which is in a random order.

    `are_examples`: the user gave the hidden facts, as being like those that will be asked for.
    """
    index = sources.index
    share = len(hidden) / (len(hidden) + index.profiles.edges[::2].sum())
    asked = hidden_questions(hidden, _CHECKED)
    questions = with_blanks(index, hidden, asked, len(asked) // 3 + 1, share) if asked else []
    tunes = tune and len(hidden) >= _LEAST_TO_TUNE
    best = (
        _weigh_texts(sources, questions, portion(progress, 0, 0.2 if tunes else 0.9))
        if sources.reading
        else None
    )
    scorer = best.scorer if best else EvidenceScorer(sources, bundled_ranker())
    if tunes:
        effort = _WITH_EXAMPLES if are_examples else _USUAL
        tuned = _tune(scorer, hidden, share, effort, device, portion(progress, 0.2, 0.75))
        best, rival = _check([scorer, tuned], questions, portion(progress, 0.75, 0.9))
        best = rival if rival.gain_over(best)[0] > 0 else best
    elif best is None:
        [best] = _check([scorer], questions, portion(progress, 0, 0.9))
    stride = int(np.clip(len(questions) * index.adjacency.num_nodes // _VECTOR_WORK, 1, _LONGEST_STRIDE))
    [by_vectors] = _check([VectorScorer(sources)], questions[::stride], portion(progress, 0.9, 1))
    checks: dict[Method, _Check[Any]] = {"best": best, "vectors": by_vectors}
    calibrations = {
        method: Calibration.fit(
            list(zip(check.questions, check.answers, strict=True)),
            len(index.inverse),
            absolute=method == "best",
        )
        for method, check in checks.items()
    }
    measured = checks if len(hidden) >= LEAST_TO_MEASURE else {}
    evaluations = {name: check.evaluation(relations) for name, check in measured.items()}
    return Fitted(best.scorer.ranker, best.scorer.sources.reading is not None, calibrations, evaluations)


def _weigh_texts(
    sources: Sources, questions: list[HiddenQuestion], progress: Progress
) -> _Check[EvidenceScorer]:
    """The check of the bundled ranker that reads, unless the hidden facts speak against the texts."""
    scorer = EvidenceScorer(sources, bundled_ranker(reads=True))
    [reading] = _check([scorer], questions, portion(progress, 0, 0.5))
    if sources.reading and sources.reading.unlinked[0]:  # nothing else can speak for an entity with no fact
        return reading
    plain = EvidenceScorer(replace(sources, reading=None), bundled_ranker())
    [without] = _check([plain], questions, portion(progress, 0.5, 1))
    gain, error = reading.gain_over(without)
    return reading if gain > -_TEXT_CREDIT * error else without


def _check(
    scorers: list[_Scorer], questions: list[HiddenQuestion], progress: Progress
) -> list[_Check[_Scorer]]:
    """The scorers have the same sources, so a question's evidence is gathered once."""

    def ask(question: HiddenQuestion) -> list[tuple[ScoredCandidates, Floats]]:
        found, described = [], None
        for scorer in scorers:
            if isinstance(scorer, EvidenceScorer):
                described = described or describe(scorer.sources, question.anchor, question.role)
                answers = scorer.scored(*described, question.role)
            else:
                answers = scorer.answer(question.anchor, question.role)
            rows = best_rows(answers.score, answers.entities, np.flatnonzero(~answers.stated), 16)
            found.append((answers.take(rows), shortlist_ranks(scorer, question, answers)))
        return found

    checks = [_Check(scorer, questions, [], []) for scorer in scorers]
    for done, found in enumerate(map_in_batches(ask, questions), 1):
        for check, (answers, ranks) in zip(checks, found, strict=True):
            check.answers.append(answers)
            check.ranks.append(ranks)
        progress("calibrating", done / len(questions))
    return checks


def _tune(
    scorer: EvidenceScorer, hidden: Ints, share: float, effort: _Effort, device: str, progress: Progress
) -> EvidenceScorer:
    """Train on the hidden facts that the check does not draw."""
    spared = {
        (question.anchor, question.role): question.answers for question in hidden_questions(hidden[:_CHECKED])
    }
    questions = hidden_questions(hidden[_CHECKED:], effort.facts)
    questions = with_blanks(scorer.sources.index, hidden, questions, len(questions) // 8 + 1, share)
    examples = make_examples(
        scorer.sources,
        questions,
        judge=scorer.ranker,
        spared=spared,
        progress=portion(progress, 0, 0.8),
    )
    ranker = train_ranker(
        examples,
        start=scorer.ranker,
        num_roles=len(scorer.sources.index.inverse),
        epochs=effort.epochs,
        learning_rate=effort.learning_rate,
        device=device,
        progress=portion(progress, 0.8, 1),
    )
    return EvidenceScorer(scorer.sources, ranker)
