"""The likeliest missing links of a whole graph."""

from collections import Counter

import numpy as np

from kgserve.arrays import Ints
from kgserve.progress import Progress, portion, silent
from model.predictor.answering import Predictor
from model.predictor.questions import Plausibility
from model.predictor.ranking import ranked
from model.predictor.surveys.common import WORK, SurveyedLinks, collect, distinct_facts
from model.results import Links

_PER_QUESTION, _LEAST_RATE = 64, 0.01
_LEAST_QUESTIONS, _BATCH = 20_000, 64


def complete(
    predictor: Predictor,
    *,
    k: int,
    relations: Ints | None = None,
    heads: Ints | None = None,
    tails: Ints | None = None,
    max_per_entity: int | None = None,
    progress: Progress = silent,
) -> SurveyedLinks:
    """Ask the tail questions that are likeliest to lack answers, then judge the best links from both ends."""
    index = predictor.index
    # With thousands of relations, even a small graph has more plausible questions than the work allows.
    limit = min(WORK // index.budget // 2, max(2 * len(predictor.graph.triples), _LEAST_QUESTIONS))
    everyone = np.arange(len(predictor.graph.entities))
    heads = everyone if heads is None else heads
    relations = np.arange(len(predictor.graph.relations)) if relations is None else relations
    if not len(heads) or not len(relations):
        return SurveyedLinks(predictor.judge(predictor.graph.triples[:0]), 1.0)
    grid = Plausibility.of(index, heads, 2 * relations, limit=20_000_000)
    # An entity with no fact has no roles to go by, so it is as likely to have an answer as any.
    usual = index.profiles.degree_counts[grid.roles, -1:] / len(everyone)
    rates = np.where(index.adjacency.degrees()[grid.anchors] == 0, usual, grid.rates).ravel()
    plausible = np.flatnonzero(rates >= min(_LEAST_RATE, rates.max()))
    asked = plausible[np.argsort(-rates[plausible], kind="stable")[:limit]]
    roles, positions = np.divmod(asked, len(grid.anchors))
    share = 8 * k // len(asked) + 1
    per_question = min(max_per_entity or k, k, max(_PER_QUESTION, share))

    def ask(question: tuple[int, int]) -> Links:
        anchor, role = question
        answers = ranked(predictor.scorers["best"], anchor, role, per_question, allowed=tails, enough=share)
        chance = predictor.chances(answers, anchor, role).true
        triples = np.column_stack([np.tile([anchor, role >> 1], (len(chance), 1)), answers.entities])
        return Links(triples, chance, chance, answers.stated)

    # In order, since an entity's questions share one walk.
    questions = sorted(zip(grid.anchors[positions].tolist(), grid.roles[roles].tolist(), strict=True))
    runs = [questions[start : start + _BATCH] for start in range(0, len(questions), _BATCH)]
    found = collect(
        lambda run: Links.join([ask(each) for each in run]), runs, "finding links", portion(progress, 0, 0.8)
    )
    spare = max_per_entity and 3 * max_per_entity
    finalists = _best(predictor, found, min(3 * k + 100, max(limit // 2, k)), spare).triples
    batches = np.array_split(finalists[np.argsort(finalists[:, 0])], len(finalists) // _BATCH + 1)
    judged = collect(predictor.judge, batches, "judging links", portion(progress, 0.8, 1))
    coverage = len(asked) / len(plausible) * len(grid.anchors) / len(heads)
    return SurveyedLinks(_best(predictor, judged, k, max_per_entity), coverage)


def _best(predictor: Predictor, links: Links, k: int, max_per_entity: int | None) -> Links:
    """The `k` best, with no entity in more than `max_per_entity` of them."""
    order = np.argsort(-links.score, kind="stable")
    links = links.take(order if max_per_entity else order[: 2 * k])
    rows = distinct_facts(predictor, links.triples)
    if max_per_entity is None:
        return links.take(rows[:k])
    uses: Counter[int] = Counter()
    chosen: list[int] = []
    for row in rows:
        ends = set(links.triples[row, ::2].tolist())
        if all(uses[end] < max_per_entity for end in ends):
            uses.update(ends)
            chosen.append(row)
            if len(chosen) == k:
                break
    return links.take(np.array(chosen, np.int64))
