"""Surveys of a whole graph, with bounded work: its likeliest missing links, and its least supported stated ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.progress import Progress, portion, silent
from model.graph.adjacency import as_questions
from model.jit.threads import map_in_threads
from model.predictor.answering import Predictor, links_by_chance
from model.predictor.counts.index import Index
from model.predictor.questions import Plausibility, group_questions, question_keys
from model.predictor.ranking import ranked
from model.results import Links

# A survey asks as many questions as may walk this many paths in all: about a minute of one core.
_WORK = 1_200_000_000
_PER_QUESTION, _LEAST_RATE = 64, 0.01
_LEAST_QUESTIONS, _BATCH = 20_000, 64
_UNSEEN_END = 0.05

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class SurveyedLinks:
    """`coverage`: the share of the possible questions that the bound on work allowed."""

    links: Links
    coverage: float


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
    limit = min(_WORK // index.budget // 2, max(2 * len(predictor.graph.triples), _LEAST_QUESTIONS))
    everyone = np.arange(len(predictor.graph.entities))
    heads = everyone if heads is None else heads
    relations = np.arange(len(predictor.graph.relations)) if relations is None else relations
    if not len(heads) or not len(relations):
        return SurveyedLinks(predictor.judge(predictor.graph.triples[:0]), 1.0)
    grid = Plausibility.of(index, heads, 2 * relations, limit=20_000_000)
    rates = grid.rates.ravel()
    plausible = np.flatnonzero(rates >= min(_LEAST_RATE, rates.max()))
    asked = plausible[np.argsort(-rates[plausible], kind="stable")[:limit]]
    roles, positions = np.divmod(asked, len(grid.anchors))
    share = 8 * k // len(asked) + 1
    per_question = min(max_per_entity or k, k, max(_PER_QUESTION, share))

    def ask(question: tuple[int, int]) -> Links:
        anchor, role = question
        answers = ranked(predictor.scorers["best"], anchor, role, per_question, allowed=tails, enough=share)
        chance = predictor.calibrations["best"].link_probability(answers.score, answers.log_total, role)
        triples = np.column_stack([np.tile([anchor, role >> 1], (len(chance), 1)), answers.entities])
        return links_by_chance(triples, chance, answers.stated)

    questions = list(zip(grid.anchors[positions].tolist(), grid.roles[roles].tolist(), strict=True))
    found = _collect(ask, questions, "finding links", portion(progress, 0, 0.8))
    spare = max_per_entity and 3 * max_per_entity
    finalists = _best(predictor, found, min(3 * k + 100, max(limit // 2, k)), spare).triples
    batches = np.array_split(finalists[np.argsort(finalists[:, 0])], len(finalists) // _BATCH + 1)
    judged = _collect(predictor.judge, batches, "judging links", portion(progress, 0.8, 1))
    coverage = len(asked) / len(plausible) * len(grid.anchors) / len(heads)
    return SurveyedLinks(_best(predictor, judged, k, max_per_entity), coverage)


def anomalies(
    predictor: Predictor, *, k: int, relations: Ints | None = None, progress: Progress = silent
) -> SurveyedLinks:
    """Judge each stated link as if it were absent, from both ends or, past the bound, from whichever was asked.

    The score sets its probability against that of a chance link, or an entity's only fact, which nothing can
    support, would always come first.
    """
    index, triples = predictor.index, predictor.graph.triples
    if relations is not None:
        triples = triples[np.isin(triples[:, 1], relations)]
    triples = triples[_distinct_facts(predictor, triples)]
    if not len(triples):
        return SurveyedLinks(predictor.judge(triples), 1.0)
    rows = as_questions(triples)
    _, question_of, sizes = np.unique(question_keys(rows), return_inverse=True, return_counts=True)
    # The largest questions settle the most links for their cost.
    largest = np.argsort(-sizes, kind="stable")[: _WORK // index.budget]
    chosen = np.flatnonzero(np.isin(question_of, largest))
    asked = [chosen[positions] for _, _, positions in group_questions(rows[chosen])]
    sides = _collect(lambda positions: predictor.chances(rows[positions]), asked, "judging links", progress)
    judged, link_of, times = np.unique(
        np.concatenate(asked) % len(triples), return_inverse=True, return_counts=True
    )
    logs = np.bincount(link_of, np.log(sides.probability + 1e-300)) / times
    score = logs - _log_chance_links(index, triples[judged])
    links = Links(triples[judged], score, np.exp(logs), np.ones(len(judged), bool))
    return SurveyedLinks(links.take(np.argsort(score, kind="stable")[:k]), len(largest) / len(sizes))


def _log_chance_links(index: Index, triples: Ints) -> Floats:
    """How often each stated triple would arise if its relation's other heads and tails were paired at random."""
    adjacency, rows = index.adjacency, as_questions(triples)
    rows[:, 1] = index.inverse[index.inverse[rows[:, 1]]]
    groups = question_keys(np.column_stack([adjacency.group_nodes(), adjacency.role]))
    others = adjacency.group_sizes()[np.searchsorted(groups, question_keys(rows))] - 1
    logs: Floats = np.log(others + _UNSEEN_END).reshape(2, -1).sum(0)
    return logs - np.log(index.profiles.edges[2 * triples[:, 1]])


def _collect(work: Callable[[_Item], Links], items: Sequence[_Item], stage: str, progress: Progress) -> Links:
    parts = []
    for part in map_in_threads(work, items):
        parts.append(part)
        progress(stage, len(parts) / len(items))
    return Links.join(parts)


def _distinct_facts(predictor: Predictor, triples: Ints) -> Ints:
    """The rows of `triples` less the later of each mirrored pair of a two-way relation, in order."""
    facts = triples.copy()
    two_way = predictor.index.inverse[2 * facts[:, 1]] == 2 * facts[:, 1]
    facts[two_way, ::2] = np.sort(facts[two_way, ::2], axis=1)
    return np.sort(np.unique(facts, axis=0, return_index=True)[1]) if two_way.any() else np.arange(len(facts))


def _best(predictor: Predictor, links: Links, k: int, max_per_entity: int | None) -> Links:
    """The `k` best, with no entity in more than `max_per_entity` of them."""
    order = np.argsort(-links.score, kind="stable")
    links = links.take(order if max_per_entity else order[: 2 * k])
    rows = _distinct_facts(predictor, links.triples)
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
