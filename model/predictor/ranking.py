"""Putting a question's candidates in order, so that a short list is always the start of a longer one."""

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.pacing import checkpoint
from model.predictor.scorers import ScoredCandidates, Scorer, better_half
from model.predictor.sources import NOBODY

# Candidates scored for a filtered question, and for a long list. Neither may depend on how many are asked for.
_FILTERED, DEEPEST = 256, 4096


def best_rows(score: Floats, entities: Ints, rows: Ints, k: int) -> Ints:
    """The `k` best of `rows`. Equal scores go to the lower index, that is, the earlier name."""
    if len(rows) > 4 * k + 64:
        scores = score[rows]
        rows = rows[scores >= np.partition(scores, -k)[-k]]
    return rows[np.lexsort((entities[rows], -score[rows]))[:k]]


def settled_count(answers: ScoredCandidates, rows: Ints, num_entities: int) -> int:
    """How many of the best of `rows` keep their places when more candidates are scored."""
    return len(rows) if answers.shortlisted == num_entities else better_half(len(rows))


def eligible_rows(
    scorer: Scorer, answers: ScoredCandidates, anchor: int, role: int, include_known: bool = False
) -> Ints:
    """An entity answers its own question only if the relation has self-loops."""
    keep = np.ones(len(answers.entities), bool) if include_known else ~answers.stated
    if not scorer.sources.index.has_loops(role):
        keep &= answers.entities != anchor
    return np.flatnonzero(keep)


def ranked(
    scorer: Scorer,
    anchor: int,
    role: int,
    k: int,
    *,
    allowed: Ints | None = None,
    include_known: bool = False,
    enough: int | None = None,
) -> ScoredCandidates:
    """The best `k` candidates, in order.

    The better half of the shortlist keeps its place. Past that, many more candidates are scored. If that half has
    `enough`, the shortlist is all that is scored, and there may be fewer than `k`.
    """
    num_entities = scorer.sources.index.adjacency.num_nodes

    def candidates(pool: Ints, wanted: int) -> tuple[ScoredCandidates, Ints]:
        checkpoint()
        if len(pool) and not include_known:
            pool = np.setdiff1d(pool, scorer.sources.known_answers(anchor, role), assume_unique=True)
        answers = scorer.answer(anchor, role, pool.astype(np.int32), wanted)
        rows = eligible_rows(scorer, answers, anchor, role, include_known)
        return answers, rows if allowed is None else rows[np.isin(answers.entities[rows], allowed)]

    if allowed is not None:
        answers, rows = candidates(allowed, _FILTERED)
    elif include_known:
        answers, rows = candidates(scorer.sources.known_answers(anchor, role), DEEPEST)
    else:
        answers, rows = candidates(NOBODY, 0)
    settled = settled_count(answers, rows, num_entities)
    if (
        min(k, enough or k) <= settled
        or answers.shortlisted == num_entities
        or (allowed is not None and len(allowed) <= _FILTERED)
    ):
        return answers.take(best_rows(answers.score, answers.entities, rows, k))

    first = answers.take(best_rows(answers.score, answers.entities, rows, settled) if settled else rows)
    answers, rows = candidates(np.arange(num_entities) if allowed is None else allowed, 2 * DEEPEST)
    rows = rows[~np.isin(answers.entities[rows], first.entities)]
    rest = answers.take(best_rows(answers.score, answers.entities, rows, k - settled))
    if settled:  # a filter's first page was chosen by a rough chance, which the ranker may overrule
        np.minimum(rest.score, first.score[-1], out=rest.score)
    return first.followed_by(rest)
