"""Training examples for the ranker: a question's shortlist, thinned to a fixed number of rows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from kgserve.progress import Progress, silent
from model.jit.threads import map_in_batches
from model.predictor.questions import HiddenQuestion
from model.predictor.ranker.network import CONTEXT, Ranker, rank
from model.predictor.signals.catalogue import describe, feature_width
from model.predictor.sources import Sources

ROWS = 48
_MOST_ANSWERS, _SAMPLED = 8, 12


class Examples(NamedTuple):
    """features: `[n, ROWS, num_features]` in half precision, starting with the shortlist's first rows.
    right, wrong: `[n, ROWS]` how many hidden answers, or other candidates, a row stands for.
    weight: `[n]` the share of the question's hidden answers that were drawn; 0 for a blank one.
    role, log_bias: `[n]`, as in `HiddenQuestion`.
    """

    features: Floats
    right: Floats
    wrong: Floats
    weight: Floats
    role: Ints
    log_bias: Floats


def make_examples(
    sources: Sources,
    questions: list[HiddenQuestion],
    *,
    judge: Ranker | None = None,
    spared: Mapping[tuple[int, int], Ints] | None = None,
    progress: Progress = silent,
) -> Examples:
    """The mistakes that `judge` scores highest are all kept, and the others sampled.

    `spared`: for an anchor and role, candidates to leave out, as neither right nor wrong.
    """
    examples = Examples(
        np.zeros((len(questions), ROWS, feature_width(sources)), np.float16),
        np.zeros((len(questions), ROWS), np.float32),
        np.zeros((len(questions), ROWS), np.float32),
        np.array([question.draws / max(len(question.answers), 1) for question in questions], np.float32),
        np.array([question.role for question in questions], np.int64),
        np.array([question.log_bias for question in questions], np.float32),
    )

    def fill(position: int) -> None:
        question = questions[position]
        shortlist, features = describe(sources, question.anchor, question.role)
        entities = shortlist.entities
        if spared and (question.anchor, question.role) in spared:
            left = ~np.isin(entities, spared[question.anchor, question.role])
            entities, features = entities[left], features[left]
        score = (
            -np.arange(len(entities))
            if judge is None
            else rank(judge, features, question.role, len(entities))
        )
        is_right = np.isin(entities, question.answers, kind="sort")
        rows, stands_for = _thin(score, is_right, np.random.default_rng(position))
        examples.features[position, : len(rows)] = features[rows]
        examples.right[position, : len(rows)] = stands_for * is_right[rows]
        examples.wrong[position, : len(rows)] = stands_for * ~is_right[rows]

    for done, _ in enumerate(map_in_batches(fill, range(len(questions)))):
        progress("gathering evidence", done / len(questions))
    return examples


def _thin(score: Floats | Ints, is_right: Bools, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """At most `ROWS` rows, and how many each stands for."""
    later = CONTEXT + np.argsort(-score[CONTEXT:], kind="stable")
    right, wrong = generator.permutation(later[is_right[later]]), later[~is_right[later]]
    room = ROWS - CONTEXT - min(len(right), _MOST_ANSWERS) - _SAMPLED
    strata = [(np.arange(len(score)), CONTEXT), (right, _MOST_ANSWERS), (wrong, room)]
    strata.append((generator.permutation(wrong[room:]), _SAMPLED))
    parts = [rows[:count] for rows, count in strata]
    weights = [1, max(len(right) / _MOST_ANSWERS, 1), 1, max((len(wrong) - room) / _SAMPLED, 1)]
    return np.concatenate(parts), np.repeat(weights, [len(part) for part in parts])


def join_examples(parts: list[Examples]) -> Examples:
    return Examples._make(np.concatenate(column) for column in zip(*parts, strict=True))
