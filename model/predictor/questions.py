"""Questions whose answers are known: those that hidden facts answer, and blank ones that none does."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kgserve.arrays import Floats, Ints
from model.graph.adjacency import as_questions
from model.graph.indexed import HIDDEN_SHARE
from model.predictor.counts.index import Index

_SURVEYED_QUESTIONS = 1_000_000
_ANY_QUESTION = 0.003


class HiddenQuestion(NamedTuple):
    """`answers`: sorted hidden answers. `draws`: how many of them were sampled.

    log_bias: the log of how much likelier this question is to be sampled with hidden answers than without.
    """

    anchor: int
    role: int
    answers: Ints
    draws: int
    log_bias: float = 0.0


def question_keys(rows: Ints) -> Ints:
    """One number for each row's anchor and role, in the same order as they."""
    return rows[:, 0].astype(np.int64) << 32 | rows[:, 1]


def group_questions(rows: Ints) -> list[tuple[int, int, Ints]]:
    """From `[n, 3]` anchors, roles and answers: each distinct anchor and role, with the positions of its rows."""
    if not len(rows):
        return []
    order = np.lexsort(rows.T[::-1])
    starts = np.flatnonzero(np.diff(rows[order, :2], axis=0).any(1)) + 1
    return [(int(rows[each[0], 0]), int(rows[each[0], 1]), each) for each in np.split(order, starts)]


def hidden_questions(hidden: Ints, limit: int | None = None) -> list[HiddenQuestion]:
    """The questions that the first `limit` of the `hidden` triples answer, each with all its hidden answers."""
    rows = as_questions(hidden)
    sampled = np.tile(np.arange(len(hidden)) < (len(hidden) if limit is None else limit), 2)
    keys = question_keys(rows)
    asked = np.isin(keys, keys[sampled])
    rows, sampled = rows[asked], sampled[asked]
    return [
        HiddenQuestion(anchor, role, rows[at, 2], int(sampled[at].sum()))
        for anchor, role, at in group_questions(rows)
    ]


@dataclass(frozen=True)
class Plausibility:
    """`rates`: `[len(roles), len(anchors)]`, in proportion to the answers that each question is likely missing."""

    anchors: Ints
    roles: Ints
    rates: Floats

    @classmethod
    def of(cls, index: Index, anchors: Ints, roles: Ints, limit: int = _SURVEYED_QUESTIONS) -> Self:
        """For a sample of the anchors, where there are more than `limit` questions."""
        if len(anchors) * len(roles) > limit:
            anchors = np.sort(
                np.random.default_rng(0).choice(anchors, max(limit // len(roles), 1), replace=False)
            )
        return cls(
            anchors, roles, np.stack([index.expected_missing(anchors, role) for role in roles.tolist()])
        )


def with_blanks(
    index: Index, hidden: Ints, questions: list[HiddenQuestion], count: int, share: float = HIDDEN_SHARE
) -> list[HiddenQuestion]:
    """`questions`, sampled from `hidden`, and about `count` blank ones. Plausible blanks are drawn more often.

    `share`: of the facts that are hidden. Scores are to be the odds of being hidden when the usual share is.
    """
    num_nodes = index.adjacency.num_nodes
    grid = Plausibility.of(index, np.arange(num_nodes), np.arange(len(index.inverse)))
    weights = grid.rates.ravel().astype(np.float64) + _ANY_QUESTION
    drawn = np.random.default_rng(0).choice(len(weights), count, p=weights / weights.sum())
    roles, positions = np.divmod(drawn, len(grid.anchors))
    answered = set(question_keys(as_questions(hidden)).tolist())
    blanks = [
        HiddenQuestion(anchor, role, hidden[:0, 0], 0)
        for anchor, role in zip(grid.anchors[positions].tolist(), roles.tolist(), strict=True)
        if (anchor << 32) + role not in answered
    ]
    blanks_per_weight = count / weights.sum() * len(grid.anchors) / num_nodes
    sampled_share = sum(question.draws for question in questions) / (2 * len(hidden))
    sampled_share *= share / HIDDEN_SHARE

    def biased(question: HiddenQuestion) -> HiddenQuestion:
        weight = index.expected_missing(np.array([question.anchor]), question.role)[0] + _ANY_QUESTION
        return question._replace(log_bias=float(np.log(sampled_share / (blanks_per_weight * weight))))

    return [biased(question) for question in questions + blanks]
