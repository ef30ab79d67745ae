"""Training examples for the ranker: a question's shortlist, thinned to a fixed number of rows."""

from typing import NamedTuple

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.progress import Progress, silent
from model.paths.evidence import NUM_FEATURES
from model.paths.index import Index
from model.questions import Question
from model.scorers import Vectors, describe
from model.threads import map_in_threads

ROWS = 48
_LEADING, _MOST_ANSWERS = 22, 8


class Examples(NamedTuple):
    """features: `[n, ROWS, NUM_FEATURES]` in half precision, starting with the shortlist's first rows.
    right, wrong: `[n, ROWS]` how many hidden answers, or other candidates, a row stands for.
    weight: `[n]` the share of the question's hidden answers that were drawn; 0 for a blank one.
    role, log_bias: `[n]`, as in `Question`.
    """

    features: Floats
    right: Floats
    wrong: Floats
    weight: Floats
    role: Ints
    log_bias: Floats


def make_examples(
    index: Index, vectors: Vectors | None, questions: list[Question], progress: Progress = silent
) -> Examples:
    examples = Examples(
        np.zeros((len(questions), ROWS, NUM_FEATURES), np.float16),
        np.zeros((len(questions), ROWS), np.float32),
        np.zeros((len(questions), ROWS), np.float32),
        np.array([question.draws / max(len(question.answers), 1) for question in questions], np.float32),
        np.array([question.role for question in questions], np.int64),
        np.array([question.log_bias for question in questions], np.float32),
    )

    def fill(position: int) -> None:
        question = questions[position]
        entities, features, _, _ = describe(index, vectors, question.anchor, question.role)
        is_right = np.isin(entities, question.answers, kind="sort")
        later = np.random.default_rng(position).permutation(np.arange(_LEADING, len(entities)))
        right, wrong = later[is_right[later]], later[~is_right[later]]
        kept_right = right[:_MOST_ANSWERS]
        kept_wrong = wrong[: ROWS - _LEADING - len(kept_right)]
        parts = (np.arange(min(_LEADING, len(entities))), kept_right, kept_wrong)
        counts = (1, len(right) / max(len(kept_right), 1), len(wrong) / max(len(kept_wrong), 1))
        rows, stands_for = np.concatenate(parts), np.repeat(counts, [len(part) for part in parts])
        examples.features[position, : len(rows)] = features[rows]
        examples.right[position, : len(rows)] = stands_for * is_right[rows]
        examples.wrong[position, : len(rows)] = stands_for * ~is_right[rows]

    for done, _ in enumerate(map_in_threads(fill, range(len(questions)))):
        progress("gathering evidence", done / len(questions))
    return examples


def join_examples(parts: list[Examples]) -> Examples:
    return Examples._make(np.concatenate(column) for column in zip(*parts, strict=True))
