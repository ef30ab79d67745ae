"""From a user's examples to clauses that are labelled with the paths which reproduce their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Floats, Ints
from kgserve.examples import AnsweredQuestion
from model.graph.adjacency import Adjacency
from model.jit.compiling import int64, kernel
from model.retrieval.asking.asker import Asker
from model.retrieval.asking.clauses import Clause, read_clause, scopes
from model.retrieval.asking.readings import MOST_TOPICS
from model.retrieval.asking.search import LAST, LONGEST_PATH, FoundPaths, search, turns_back
from model.retrieval.asking.trails import MOST_LINKS
from model.retrieval.asking.walking import first_level, step
from model.retrieval.asking.wording import Wording
from model.retrieval.retriever import CLEAR_NAME, Retriever, Topic
from model.text.linker import LinkedText

_BEAM, _PATHS_CHECKED, _MOST_LABELS = 128, 128, 12
# A path is a label by its F1 against the best path's, to this power.
_SHARPNESS, _LEAST_LABEL = 4, 0.02
UNREACHED = f"No path of up to {LONGEST_PATH} facts leads from the topic to an answer."


@dataclass(frozen=True)
class LabelledClause:
    """The paths from a clause's topic that reach the answers, how well each does, and the F1 of the best."""

    clause: Clause
    start: int
    paths: FoundPaths
    labels: Floats
    weight: float


class LabelledExample(NamedTuple):
    """`fault`: why it has no clauses."""

    linked: LinkedText
    entities: list[int] | None
    answers: Ints
    clauses: list[LabelledClause]
    fault: str = ""


def label_examples(retriever: Retriever, examples: Sequence[AnsweredQuestion]) -> Iterator[LabelledExample]:
    names, texts = retriever.graph.entities.names, retriever.linker.link([each.question for each in examples])
    found = iter(_find(retriever, [answer for each in examples for answer in each.answers]))
    for linked, example in zip(texts, examples, strict=True):
        answers = np.unique(
            [index for each in islice(found, len(example.answers)) for index in each or ()]
        ).astype(np.int32)
        entities = [index for index in map(names.find, example.entities or ()) if index is not None] or None
        mentions, clauses = Asker(retriever).mentions(linked, entities), []
        if not len(answers):
            fault = f"No answer, such as {example.answers[0][:80]!r}, is an entity of the graph."
        elif len(entities or ()) < len(example.entities or ()):
            fault = "One of its entities is not in the graph."
        elif not mentions:
            fault = "The question mentions no entity of the graph."
        else:
            clauses = _label(retriever, linked, mentions, answers)
            fault = "" if clauses else UNREACHED
        yield LabelledExample(linked, entities, answers, clauses, fault)


def _find(retriever: Retriever, answers: list[str]) -> list[list[int] | None]:
    """The entity of each name, or else those that are shown so."""
    wanted = pl.DataFrame({"title": answers})
    shown = retriever.titles.to_frame("title").with_row_index().join(wanted, on="title", how="semi")
    by_title = dict(shown.group_by("title").agg("index").rows())
    indexes = retriever.graph.entities.names.find_all(wanted["title"]).tolist()
    return [
        [index] if index >= 0 else by_title.get(answer)
        for index, answer in zip(indexes, answers, strict=True)
    ]


def _label(
    retriever: Retriever, linked: LinkedText, mentions: list[list[Topic]], answers: Ints
) -> list[LabelledClause]:
    """One clause for each clear name, or else that of the mention which best leads to the answers."""
    mentions = sorted(mentions, key=lambda each: -each[0].candidate.evidence)[:MOST_TOPICS]
    clear = sorted(
        (each for each in mentions if each[0].candidate.evidence >= CLEAR_NAME),
        key=lambda each: each[0].words.start,
    )
    if len(clear) > 1:
        shares = scopes(linked.passage, [each[0].words for each in clear])
        groups = [[(topic, scope) for topic in each[:2]] for each, scope in zip(clear, shares, strict=True)]
    else:
        whole = range(len(linked.passage.folded))
        groups = [[(topic, whole) for each in clear or mentions for topic in each[:2]]]
    found = []
    for group in groups:
        tried = [
            _paths_to(
                retriever, read_clause(linked.passage, topic.words, scope), topic.candidate.entity, answers
            )
            for topic, scope in group
        ]
        found.append(max(tried, key=lambda each: each.weight))
    return [each for each in found if each.weight]


def _paths_to(retriever: Retriever, clause: Clause, start: int, answers: Ints) -> LabelledClause:
    adjacency, scores = retriever.adjacency, Wording(retriever.schema, clause).scores(clause.orders[0])
    arriving = np.full(scores.places.shape[1], -np.inf)
    for answer in answers[:_PATHS_CHECKED].tolist():
        arriving[adjacency.roles_of(answer) ^ 1] = 0
    scores.places[LAST] += arriving
    paths = search(adjacency, retriever.schema.fits, scores, start, -np.inf, _BEAM, _PATHS_CHECKED)
    f1, _ = check_paths(adjacency, start, paths.roles, answers)
    weight = float(f1.max(initial=0))
    labels = (f1 / (weight or 1)) ** _SHARPNESS
    rows = np.lexsort((-paths.score, -labels))[: min(np.count_nonzero(labels > _LEAST_LABEL), _MOST_LABELS)]
    return LabelledClause(clause, start, FoundPaths._make(each[rows] for each in paths), labels[rows], weight)


@kernel
def check_paths(adjacency: Adjacency, start: int, paths: Ints, answers: Ints) -> tuple[Floats, Bools]:
    """The F1 of each path's ends against the sorted `answers`, and whether it has no end."""
    f1, broken = np.zeros(len(paths)), np.zeros(len(paths), np.bool_)
    for row, path in enumerate(paths):
        level = first_level(start)
        for hop in range(np.count_nonzero(path >= 0)):
            level = step(
                adjacency, level, path[hop], start if turns_back(path, hop) else int64(-1), int64(MOST_LINKS)
            )
        broken[row] = len(level.entities) == 0
        for entity in level.entities:
            at = np.searchsorted(answers, entity)
            f1[row] += (
                2 * (at < len(answers) and answers[at] == entity) / (len(answers) + len(level.entities))
            )
    return f1, broken
