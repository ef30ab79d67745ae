"""Looking over a whole graph for the links that it lacks, or should not have."""

from typing import Any

from kgserve.labels import LabelledGraph
from kgserve.links import Row, describe_links
from kgserve.options import AnomaliesRequest, CompleteRequest
from kgserve.progress import portion
from model.predictor.answering import Predictor
from model.predictor.explain_text import with_text_evidence
from model.predictor.surveys import missing, suspects
from model.predictor.surveys.common import SurveyedLinks
from worker.kinds.context import Context
from worker.kinds.reasons import reasons

_SURVEY_SHARE = 0.9
_EXPLAINED_AT_ONCE = 100


def complete(context: Context) -> dict[str, Any]:
    options = context.options(CompleteRequest)
    predictor, graph = _open(context)
    found = missing.complete(
        predictor,
        k=options.k,
        relations=graph.relations.select(names=options.relations),
        heads=graph.entities.select(type=options.head_type),
        tails=graph.entities.select(type=options.tail_type),
        max_per_entity=options.max_per_entity,
        progress=portion(context.progress, 0, _SURVEY_SHARE),
    )
    return _report(context, predictor, graph, found)


def anomalies(context: Context) -> dict[str, Any]:
    options = context.options(AnomaliesRequest)
    predictor, graph = _open(context)
    found = suspects.anomalies(
        predictor,
        k=options.k,
        relations=graph.relations.select(names=options.relations),
        progress=portion(context.progress, 0, _SURVEY_SHARE),
    )
    return _report(context, predictor, graph, found)


def _open(context: Context) -> tuple[Predictor, LabelledGraph]:
    with context.snapshot() as folder:
        predictor = Predictor.open(folder)
    labels = context.tenant.graphs.load_labels(context.job.graphs[0].labels)
    return predictor, LabelledGraph.align(predictor.graph, labels)


def _report(
    context: Context, predictor: Predictor, graph: LabelledGraph, found: SurveyedLinks
) -> dict[str, Any]:
    progress, triples = portion(context.progress, _SURVEY_SHARE, 1), found.links.triples
    evidence = []
    for start in range(0, len(triples), _EXPLAINED_AT_ONCE):
        progress("explaining", start / len(triples))
        evidence += predictor.explain(triples[start : start + _EXPLAINED_AT_ONCE])
    rows: list[Row] = describe_links(graph, found.links, evidence)
    rows = with_text_evidence(rows, triples, predictor.snapshot, graph.entities)
    if isinstance(found, suspects.Suspects):
        rows = [row | {"reason": reason} for row, reason in zip(rows, reasons(found, rows), strict=True)]
    return {**context.provenance(), "coverage": found.coverage, **context.save_links(rows)}
