"""The link predictor's opinion of the candidates."""

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.progress import Progress, silent
from model.adjacency import as_questions
from model.bundled import bundled_ranker
from model.paths.index import Index
from model.questions import group_questions
from model.scorers import EvidenceScorer
from model.threads import map_in_threads

_MOST_PATHS = 2000


def predictor_opinion(index: Index, triples: Ints, progress: Progress = silent) -> Floats:
    """`[len(triples), 4]`: for the tail question and the head question, the score and its log share."""
    scorer = EvidenceScorer(index._replace(budget=min(index.budget, _MOST_PATHS)), None, bundled_ranker())
    rows = as_questions(triples)
    questions, opinion = group_questions(rows), np.zeros((len(rows), 2), np.float32)

    def ask(question: tuple[int, int, Ints]) -> None:
        anchor, role, at = question
        pool = np.unique(rows[at, 2]).astype(np.int32)
        answers = scorer.answer(anchor, role, pool, len(pool))
        order = np.argsort(answers.entities)
        found = order[np.searchsorted(answers.entities, rows[at, 2], sorter=order)]
        opinion[at, 0], opinion[at, 1] = answers.score[found], (answers.score - answers.log_total)[found]

    for done, _ in enumerate(map_in_threads(ask, questions)):
        progress("asking the predictor", done / len(questions))
    return np.hstack(np.split(opinion.clip(-15, 15), 2))
