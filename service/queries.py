"""Multi-hop queries in the user's names."""

from collections.abc import Iterator, Sequence

import numpy as np

from kgserve.arrays import Ints
from kgserve.errors import NotFound, Problem
from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from kgserve.links import Row, describe_triples
from model.retrieval.multihop import Answer, RolePath, answer_query
from service.answers import Answerer
from service.limits import LIMITS
from service.schemas.common import check_size
from service.schemas.retrieval import QueryRequest, RelationPath


def query_one(answerer: Answerer, paths: Sequence[RelationPath], options: QueryRequest) -> Row:
    allowed = answerer.graph.entities.select(type=options.type)
    return _answer(answerer, _locate(answerer.graph.graph, paths, in_batch=False), options, allowed)


def query_each(answerer: Answerer, request: QueryRequest) -> Iterator[Row]:
    """`{answers}` or `{error}` for each query."""
    queries, allowed = request.queries or [], answerer.graph.entities.select(type=request.type)
    hops = sum(len(path.relations) for query in queries for path in query.paths)
    check_size(hops, LIMITS.max_hops_in_all, "relations in its paths", "max_hops_in_all")
    for query in queries:
        try:
            paths = _locate(answerer.graph.graph, query.paths, in_batch=True)
        except NotFound as error:
            yield {"error": Problem.of(error).model_dump()}
        else:
            yield _answer(answerer, paths, request, allowed)


def _locate(graph: Graph, paths: Sequence[RelationPath], *, in_batch: bool) -> list[RolePath]:
    def role(name: str) -> int:
        # A relation's own name may start with the sign.
        if name.startswith("^") and (
            graph.relations.find(name[1:]) is not None or graph.relations.find(name) is None
        ):
            return 2 * graph.relations.index(name[1:], in_batch=in_batch) + 1
        return 2 * graph.relations.index(name, in_batch=in_batch)

    return [
        RolePath(graph.entities.index(path.start, in_batch=in_batch), [role(name) for name in path.relations])
        for path in paths
    ]


def _answer(answerer: Answerer, paths: list[RolePath], options: QueryRequest, allowed: Ints | None) -> Row:
    answers = answer_query(
        answerer.predictor, paths, k=options.k, revisit_start=options.revisit_start, allowed=allowed
    )
    return {"answers": describe_answers(answerer.graph, answers)}


def describe_answers(graph: LabelledGraph, answers: Sequence[Answer]) -> list[Row]:
    triples = [step.triple for answer in answers for way in answer.ways for step in way]
    steps = iter(describe_triples(graph, np.array(triples, np.int32).reshape(-1, 3)))
    entities, indexes = graph.entities, np.array([answer.entity for answer in answers], np.int32)
    return [
        {
            "entity": name,
            "label": label,
            "probability": answer.probability,
            "proven": answer.proven,
            "paths": [
                [next(steps) | {"known": step.known, "probability": step.probability} for step in way]
                for way in answer.ways
            ],
        }
        for answer, name, label in zip(
            answers, entities.names.take(indexes), entities.take(indexes), strict=True
        )
    ]
