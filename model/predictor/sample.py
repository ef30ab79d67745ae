"""A small made-up graph, for loading the kernels before the first real one arrives."""

import numpy as np

from kgserve.graph import Graph
from model.bundled import bundled_ranker
from model.graph.indexed import IndexedGraph
from model.morse.architecture import Architecture
from model.predictor.calibration import Calibration
from model.predictor.completeness import Completeness
from model.predictor.counts.index import build_index
from model.predictor.counts.reading import Reading
from model.predictor.counts.texts import Texts, as_bytes
from model.predictor.snapshot import Fit, Snapshot, Tables


def sample_graph() -> Graph:
    return Graph.from_triples(
        (f"e{i}", f"r{step}", f"e{(i + step) % 20}") for i in range(20) for step in (1, 2, 3)
    )


def sample_snapshot(*, reads: bool = True) -> Snapshot:
    """With random vectors and no rules, as the gateway has no torch and counts none."""
    graph, architecture = sample_graph(), Architecture.of()
    vectors = np.random.default_rng(0).random((len(graph.entities), architecture.dim), np.float32)
    num_roles = 2 * len(graph.relations)
    calibration = Calibration.unfitted(num_roles)
    indexed, names = IndexedGraph.of(graph), "entity " + graph.entities.series
    index = build_index(indexed, with_rules=False)
    texts = Texts.of(names, names, as_bytes(vectors / 10), indexed.entity_hashes)
    fitted = bundled_ranker(), calibration, calibration, Completeness.of(index)
    reading = Reading.of(texts, vectors[:, :0], index.adjacency, num_roles) if reads else None
    tables = Tables(vectors, vectors[:num_roles], index, *fitted, reading)
    return Snapshot(graph, architecture, tables, Fit(hidden_facts=0, hold_out={}))
