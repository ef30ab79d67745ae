"""Learning a user's wording from questions and their answers.

The paths that reproduce an example's answers are its labels. Each step raises their share among the paths that the
search prefers at that moment, so a path that fits by chance fades as the other examples settle what the words mean.
"""

from collections.abc import Sequence

import numpy as np

from kgserve.errors import InvalidInput
from kgserve.examples import AnsweredQuestion
from kgserve.progress import Progress, silent
from kgserve.replies.asking import Taught, UnusedExample
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.clauses import hash_words
from model.retrieval.asking.examples import (
    UNREACHED,
    LabelledClause,
    LabelledExample,
    check_paths,
    label_examples,
)
from model.retrieval.asking.lessons import BoundLessons, Lessons
from model.retrieval.asking.readings import BEAM, MISSING
from model.retrieval.asking.search import align, search
from model.retrieval.asking.wording import Wording
from model.retrieval.retriever import Retriever

_HELD_BACK, _MOST_HELD_BACK = 0.15, 300
# The held-back examples join for the last passes.
_PASSES, _LAST_PASSES, _STEP = 4, 3, 1.0
_GAP_WEIGHT = 2
_RIVALS, _FAULTS_REPORTED, _LABELLING_SHARE = 16, 100, 0.3


def teach(
    retriever: Retriever, questions: Sequence[AnsweredQuestion], progress: Progress = silent
) -> tuple[Lessons, Taught]:
    examples: list[LabelledExample] = []
    for example in label_examples(retriever, questions):
        progress("finding paths", _LABELLING_SHARE * len(examples) / len(questions))
        examples.append(example)
    unused = [UnusedExample(position=at, reason=each.fault) for at, each in enumerate(examples) if each.fault]
    if len(unused) == len(examples):
        raise InvalidInput(f"No example can be used. The first: {unused[0].reason}")

    # Answers that no path reaches show how much the graph lacks.
    gaps = sum(each.reason == UNREACHED for each in unused) / len(examples)
    gaps = min(_GAP_WEIGHT * gaps, 1)
    random = np.random.default_rng(0)
    shuffled = [examples[at] for at in random.permutation(len(examples))]
    # Unusable examples are held back like any others, or the figure would flatter.
    held_back = shuffled[: min(int(_HELD_BACK * len(examples)), _MOST_HELD_BACK)]

    def learn(some: list[LabelledExample], earlier: Lessons, passes: range) -> Lessons:
        clauses = [clause for example in some for clause in example.clauses]
        roles = np.array([role for each in clauses for role in each.paths.roles.flat if role >= 0], np.int64)
        words = hash_words(sorted({stem for each in clauses for stem in each.clause.stems}))
        lessons = Lessons(earlier.weights, np.unique(retriever.relation_keys[roles >> 1]), words)
        taught = BoundLessons(lessons, retriever.relation_keys)
        for count in passes:
            for done, at in enumerate(random.permutation(len(clauses)).tolist()):
                share = (count + done / len(clauses)) / (_PASSES + _LAST_PASSES)
                progress("learning", _LABELLING_SHARE + (1 - _LABELLING_SHARE) * share)
                _step(
                    retriever,
                    taught,
                    clauses[at],
                    _STEP / (1 + count / 2),
                    gaps,
                    grounded=random.random() < 0.5,
                )
        return lessons

    lessons = learn(shuffled[len(held_back) :], Lessons.blank(), range(_PASSES))
    report = Taught(
        examples=len(examples),
        used=len(examples) - len(unused),
        unused=unused[:_FAULTS_REPORTED],
        held_back=len(held_back),
        hits_at_1=_hits_at_1(Asker(retriever, None, lessons), held_back),
        hits_at_1_untaught=_hits_at_1(Asker(retriever), held_back),
    )
    return learn(shuffled, lessons, range(_PASSES, _PASSES + _LAST_PASSES)), report


def _hits_at_1(asker: Asker, examples: list[LabelledExample]) -> float | None:
    found = [asker.ask(each.linked, each.entities, k=1, max_facts=0).answers for each in examples]
    hits = [
        any(best.entity in each.answers for best in answers)
        for answers, each in zip(found, examples, strict=True)
    ]
    return sum(hits) / len(hits) if hits else None


def _step(
    retriever: Retriever,
    taught: BoundLessons,
    example: LabelledClause,
    size: float,
    gaps: float,
    *,
    grounded: bool,
) -> None:
    """gaps: the label of a path that breaks off, which in a graph that lacks links may well be the right one.

    Half of the steps are not `grounded`: the wording alone must win, as it has to where a link is missing.
    """
    clause, schema = example.clause, retriever.schema
    wording, tables = Wording(schema, clause), []
    grounding = dict(
        zip(map(tuple, example.paths.roles.tolist()), example.paths.grounding.tolist(), strict=True)
    )
    for order in clause.orders:
        tables.append(wording.scores(order))
        taught.add_to(tables[-1], clause, order)
        rivals = search(
            retriever.adjacency, schema.fits, tables[-1], example.start, MISSING * grounded, BEAM, _RIVALS
        )
        for roles, value in zip(map(tuple, rivals.roles.tolist()), rivals.grounding.tolist(), strict=True):
            grounding.setdefault(roles, value)
    paths = np.array(list(grounding))
    aligned = [align(scores, paths) for scores in tables]
    totals = np.array([total for total, _ in aligned])
    score = totals.max(0) + grounded * np.array(list(grounding.values()))
    chance = np.exp(score - score.max()) + 1e-300
    labels = np.zeros(len(paths))
    if gaps:
        labels += gaps * check_paths(retriever.adjacency, example.start, paths, np.zeros(0, np.int32))[1]
    labels[: len(example.labels)] = example.labels
    wanted = labels * chance
    amounts = size * example.weight * (wanted / wanted.sum() - chance / chance.sum()) / len(clause.keys[1])
    for choice, (order, (_, cuts)) in enumerate(zip(clause.orders, aligned, strict=True)):
        rows = (totals.argmax(0) == choice) & (np.abs(amounts) > 1e-5)
        taught.learn(clause, order, paths[rows], cuts[rows], amounts[rows])
