"""The link predictor's scores for the candidates."""

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.progress import Progress, silent
from model.bundled import bundled_ranker
from model.graph.adjacency import as_questions
from model.jit.threads import map_in_threads
from model.predictor.counts.index import Index
from model.predictor.questions import group_questions
from model.predictor.scorers import EvidenceScorer, score_given
from model.predictor.sources import Sources

_MOST_PATHS = 2000


def predictor_scores(index: Index, triples: Ints, progress: Progress = silent) -> Floats:
    """`[len(triples), 4]`: for the tail question and the head question, the score and its log share."""
    scorer = EvidenceScorer(Sources(index._replace(budget=min(index.budget, _MOST_PATHS))), bundled_ranker())
    rows = as_questions(triples)
    questions, scores = group_questions(rows), np.zeros((len(rows), 2), np.float32)

    def ask(question: tuple[int, int, Ints]) -> None:
        anchor, role, at = question
        answers = score_given(scorer, anchor, role, rows[at, 2])
        scores[at, 0], scores[at, 1] = answers.score, answers.score - answers.log_total

    for done, _ in enumerate(map_in_threads(ask, questions)):
        progress("asking the predictor", done / len(questions))
    return np.hstack(np.split(scores.clip(-15, 15), 2))
