"""Filtered ranking of hidden facts, over head and tail questions, with ties counted against the answer."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kgserve.arrays import Floats, Ints
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.names import Names
from kgserve.options import Method
from kgserve.progress import Progress, silent
from model.jit.threads import map_in_threads
from model.predictor.answering import Predictor
from model.predictor.questions import HiddenQuestion, hidden_questions
from model.predictor.ranking import DEEPEST, eligible_rows, ranked, settled_count
from model.predictor.scorers import ScoredCandidates, Scorer
from model.predictor.snapshot import Snapshot
from model.results import Evaluation, Metrics


def evaluate(
    predictor: Predictor, test: Graph, *, method: Method = "best", progress: Progress = silent
) -> Evaluation:
    """Rank each triple of `test` as `predict` would, with the stated and the other test triples filtered out."""
    triples = predictor.graph.find_triples(test.to_frame())
    triples = triples[(triples >= 0).all(1)]
    triples = triples[~predictor.sources.knows(triples)]
    if not len(triples):
        raise InvalidInput(
            f"None of the {len(test.triples)} test triples can be ranked: each names an entity or relation "
            "that the graph lacks, or is stated in it."
        )
    questions = hidden_questions(triples)
    mirrors = triples[
        np.isin(triples[:, 1], predictor.graph.relations.find_all(predictor.graph.symmetric)), ::-1
    ]
    also_true = {(each.anchor, each.role): each.answers for each in hidden_questions(mirrors)}

    def rank(question: HiddenQuestion) -> Floats:
        return deep_ranks(
            predictor.scorers[method], question, also_true.get((question.anchor, question.role))
        )

    ranks = []
    for found in map_in_threads(rank, questions):
        ranks.append(found)
        progress("ranking", len(ranks) / len(questions))
    evaluation = summarise(questions, ranks, predictor.graph.relations)
    return evaluation.model_copy(update={"skipped": len(test.triples) - len(triples)})


def hold_out_evaluation(folder: Path, method: Method) -> Evaluation:
    """What was measured when the graph was embedded, on facts hidden from training."""
    measured = Snapshot.open(folder).fit.hold_out
    if method not in measured:
        raise InvalidInput("The graph is too small to hide facts from. Give a graph of test facts as `test`.")
    return measured[method]


def shortlist_ranks(scorer: Scorer, question: HiddenQuestion, answers: ScoredCandidates) -> Floats:
    """`[len(question.answers)]` ranks among `answers`; infinite for an answer that is not there."""
    rows = eligible_rows(scorer, answers, question.anchor, question.role)
    return _ranks(answers.entities[rows], answers.score[rows], question.answers, question.answers)


def deep_ranks(scorer: Scorer, question: HiddenQuestion, also_true: Ints | None = None) -> Floats:
    """The same in the longest list that `predict` gives, which is built only where the short one will not do."""
    anchor, role = question.anchor, question.role
    filtered = question.answers if also_true is None else np.union1d(question.answers, also_true)
    answers = scorer.answer(anchor, role)
    rows = eligible_rows(scorer, answers, anchor, role)
    ranks = _ranks(answers.entities[rows], answers.score[rows], question.answers, filtered)
    num_entities = scorer.sources.index.adjacency.num_nodes
    if answers.shortlisted == num_entities or ranks.max() + len(filtered) <= settled_count(
        answers, rows, num_entities
    ):
        return ranks
    answers = ranked(scorer, anchor, role, DEEPEST)
    return _ranks(answers.entities, answers.score, question.answers, filtered)


def summarise(questions: list[HiddenQuestion], ranks: Iterable[Floats], relations: Names) -> Evaluation:
    """Where a question's answers were sampled, each counts by the share that was drawn."""
    counts = [len(question.answers) for question in questions]
    rank = np.concatenate(list(ranks))
    weight = np.repeat(
        [question.draws / count for question, count in zip(questions, counts, strict=True)], counts
    )
    relation = np.repeat([question.role >> 1 for question in questions], counts)
    order = np.argsort(relation, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(relation[order])) + 1)
    per_relation = {relations[relation[rows[0]]]: _metrics(rank[rows], weight[rows]) for rows in groups}
    return Evaluation(**_metrics(rank, weight).model_dump(), per_relation=per_relation)


def _ranks(entities: Ints, score: Floats, wanted: Ints, filtered: Ints) -> Floats:
    """`wanted` is a sorted part of `filtered`."""
    is_true = np.isin(entities, filtered, kind="sort")
    rivals, ranks = score[~is_true], np.full(len(wanted), np.inf)
    for row in np.flatnonzero(is_true):
        position = np.searchsorted(wanted, entities[row])
        if position < len(wanted) and wanted[position] == entities[row]:
            ranks[position] = 1 + np.count_nonzero(rivals >= score[row])
    return ranks


def _metrics(rank: Floats, weight: Floats) -> Metrics:
    mrr, first, third, tenth = np.stack([1 / rank, rank <= 1, rank <= 3, rank <= 10]) @ weight / weight.sum()
    return Metrics(questions=round(weight.sum()), mrr=mrr, hits_at_1=first, hits_at_3=third, hits_at_10=tenth)
