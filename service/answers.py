"""Questions in the user's names, answered from a snapshot. The command line shares this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput, NotFound, Problem
from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from kgserve.links import Row, describe_links
from kgserve.options import Method
from kgserve.pacing import checkpoint
from kgserve.spelling import option
from model.predictor.answering import Predictor
from model.predictor.explain_text import with_text_evidence
from model.results import Links
from model.retrieval.retriever import Retriever
from model.vectors.layout import MapLayout
from model.vectors.served import ServedVectors
from model.vectors.text_search import TextSearch
from service.schemas.questions import PredictOptions, Question

Parts = tuple[int | None, int | None, int | None]


def locate(graph: Graph, question: Question, *, in_batch: bool = False) -> Parts:
    """The indexes of the two parts of a triple that a question gives, and None for the one that it asks."""
    head, relation, tail = question.head, question.relation, question.tail
    if (head, relation, tail).count(None) != 1:
        raise InvalidInput(
            f"Give exactly two of {option('head')}, {option('relation')} and {option('tail')}; "
            "the third is predicted."
        )
    return (
        None if head is None else graph.entities.index(head, in_batch=in_batch),
        None if relation is None else graph.relations.index(relation, in_batch=in_batch),
        None if tail is None else graph.entities.index(tail, in_batch=in_batch),
    )


def candidates_for(graph: LabelledGraph, question: Question, options: PredictOptions) -> Ints | None:
    return (graph.relations if question.relation is None else graph.entities).select(
        type=options.type if question.type is None else question.type,
        names=options.candidates if question.candidates is None else question.candidates,
    )


@dataclass(frozen=True)
class Answerer:
    predictor: Predictor
    graph: LabelledGraph
    vectors: ServedVectors

    @classmethod
    def open(cls, folder: Path, labels: pl.DataFrame | None) -> Self:
        predictor = Predictor.open(folder)
        graph = LabelledGraph.align(predictor.graph, labels)
        return cls(predictor, graph, ServedVectors.open(folder, predictor.snapshot))

    @property
    def nbytes(self) -> int:
        built = [vars(self)[name] for name in ("text_search",) if name in vars(self)]
        parts: list[Any] = [self.predictor, self.vectors, self.retriever, *built]
        return sum(part.nbytes for part in parts)

    @cached_property
    def retriever(self) -> Retriever:
        return Retriever(self.graph)

    @cached_property
    def text_search(self) -> TextSearch:
        return TextSearch.of(self.graph.entities)

    @cached_property
    def layout(self) -> MapLayout:
        return MapLayout.of(self.vectors, self.predictor.index.adjacency.degrees())

    def predict(self, question: Question, options: PredictOptions) -> list[Row]:
        return self._predict(
            locate(self.graph.graph, question), options, candidates_for(self.graph, question, options)
        )

    def predict_each(self, questions: Iterable[Question], options: PredictOptions) -> Iterator[Row]:
        """`{predictions}` or `{error}` for each question."""
        # The batch's own filters may be long, so they are looked up once for entities and once for relations.
        shared: dict[bool, Ints | None] = {}
        for question in questions:
            try:
                parts = locate(self.graph.graph, question, in_batch=True)
                asks_relation = question.relation is None
                if question.type is not None or question.candidates is not None:
                    allowed = candidates_for(self.graph, question, options)
                elif asks_relation in shared:
                    allowed = shared[asks_relation]
                else:
                    allowed = shared[asks_relation] = candidates_for(self.graph, question, options)
                yield {"predictions": self._predict(parts, options, allowed)}
            except (InvalidInput, NotFound) as error:
                yield {"error": Problem.of(error).model_dump()}

    def score(self, triples: Sequence[tuple[str, str, str]], *, method: Method, explain: bool) -> list[Row]:
        """A link or `{error}` for each triple."""
        graph = self.graph.graph
        kinds = (graph.entities, graph.relations, graph.entities)
        found = np.column_stack(
            [names.find_all([triple[i] for triple in triples]) for i, names in enumerate(kinds)]
        )
        is_known = (found >= 0).all(1)
        links = self.predictor.score(found[is_known].astype(np.int32), method=method)
        described = iter(self._describe(links, explain=explain))
        return [
            next(described) if known else _unknown(graph, triple)
            for triple, known in zip(triples, np.ravel(is_known), strict=True)
        ]

    def _predict(self, parts: Parts, options: PredictOptions, allowed: Ints | None) -> list[Row]:
        links = self.predictor.predict(
            *parts,
            k=options.k,
            method=options.method,
            allowed=allowed,
            include_known=options.include_known,
        )
        return self._describe(links, explain=options.explain)

    def _describe(self, links: Links, *, explain: bool) -> list[Row]:
        if not explain:
            return describe_links(self.graph, links)
        rows = describe_links(self.graph, links, self.predictor.explain(links.triples))
        return with_text_evidence(rows, links.triples, self.predictor.snapshot, self.graph.entities)


def _unknown(graph: Graph, triple: tuple[str, str, str]) -> Row:
    checkpoint()
    try:
        for names, name in zip((graph.entities, graph.relations, graph.entities), triple, strict=True):
            names.index(name, in_batch=True)
    except NotFound as error:
        return {"error": Problem.of(error).model_dump()}
    raise AssertionError("The graph has every name of the triple.")
