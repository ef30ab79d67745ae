"""The predictor's half of the `embed` job: fitting it afresh, or carrying it over a small change."""

import numpy as np

from kgserve.graph import Graph
from kgserve.labels import LabelledGraph
from kgserve.progress import Progress, portion
from model.embed.fitting import LEAST_TO_MEASURE, fit_predictor
from model.embed.history import History
from model.graph.indexed import IndexedGraph
from model.morse.network import compute_vectors
from model.morse.weights import Weights
from model.predictor.completeness import Completeness
from model.predictor.counts.index import build_index
from model.predictor.counts.rules import most_starts
from model.predictor.snapshot import Fit, Snapshot, Tables
from model.predictor.vector_tables import VectorTables
from model.results import Metrics, Quality

# Until this share of the facts has changed, a graph keeps its rules, ranker and calibration.
_MOST_DRIFT = 0.05
_MOST_RELATION_CHANGE, _FEW_FACTS = 0.25, 10


def fit_snapshot(
    graph: Graph,
    labelled: LabelledGraph | None,
    indexed: IndexedGraph,
    weights: Weights,
    tune: bool,
    device: str,
    progress: Progress,
) -> Snapshot:
    kept, hidden = indexed.hold_out()
    index = build_index(kept, progress=portion(progress, 0, 0.2))
    fitted = fit_predictor(
        index,
        VectorTables(
            weights.architecture, *compute_vectors(weights, kept.adjacency, kept.entity_hashes, device)
        ),
        hidden,
        graph.relations,
        tune=tune,
        device=device,
        progress=portion(progress, 0.2, 0.8),
    )
    del kept
    # Rules from a small sample of the entities would be no better for being counted again on a tenth more facts.
    sampled = 2 * most_starts(index.budget) < indexed.num_entities
    index = build_index(indexed, earlier=index if sampled else None, progress=portion(progress, 0.8, 1))
    tables = Tables(
        *compute_vectors(weights, indexed.adjacency, indexed.entity_hashes, device),
        index,
        fitted.ranker,
        fitted.calibrations["best"],
        fitted.calibrations["vectors"],
        Completeness.of(index),
    )
    return Snapshot(
        graph, weights.architecture, tables, Fit(hidden_facts=len(hidden), hold_out=fitted.evaluations)
    )


def is_small_change(history: History, graph: Graph) -> bool:
    earlier = history.snapshot
    if earlier.fit.outdated or not earlier.graph.relations.series.equals(graph.relations.series):
        return False
    # A small change to the graph can be a large one to a relation, and so to its rules.
    before, now = (np.bincount(each.triples[:, 1]) for each in (earlier.graph, graph))
    is_upset = np.abs(now - before) > np.maximum(_MOST_RELATION_CHANGE * before, _FEW_FACTS)
    return not is_upset.any() and earlier.fit.drift + history.change <= _MOST_DRIFT


def refresh_snapshot(
    history: History,
    graph: Graph,
    labelled: LabelledGraph | None,
    indexed: IndexedGraph,
    weights: Weights,
    device: str,
) -> Snapshot:
    """Just the forward pass and the cheap counts."""
    earlier = history.snapshot
    vectors, role_vectors = compute_vectors(weights, indexed.adjacency, indexed.entity_hashes, device)
    index = build_index(indexed, earlier=earlier.tables.index)
    tables = earlier.tables._replace(
        vectors=vectors, role_vectors=role_vectors, index=index, completeness=Completeness.of(index)
    )
    fit = earlier.fit.model_copy(update={"drift": earlier.fit.drift + history.change})
    return Snapshot(graph, weights.architecture, tables, fit)


def quality_of(fit: Fit) -> Quality:
    if not fit.hold_out:
        note = (
            f"The graph is too small to learn much from or to measure: {fit.hidden_facts} facts could be hidden, "
            f"and {LEAST_TO_MEASURE} are needed. Predictions rest mostly on what other graphs taught."
        )
        return Quality(hidden_facts=fit.hidden_facts, note=note)
    best, vectors = (Metrics(**dict(fit.hold_out[method])) for method in ("best", "vectors"))
    return Quality(hidden_facts=fit.hidden_facts, best=best, vectors=vectors)
