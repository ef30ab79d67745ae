import numpy as np
import polars as pl
import pytest

from kgserve.graph import Graph
from model.bundled import GENERAL, bundled_models
from model.graph.indexed import IndexedGraph
from model.morse import adapting
from model.morse.weights import Weights
from tests.support.worlds import closed_world


@pytest.fixture
def steps_taken(monkeypatch):
    monkeypatch.setattr(adapting, "_LARGE_TRIPLES", 0)
    monkeypatch.setattr(adapting, "_LARGE_STEPS", 70)
    monkeypatch.setattr(adapting, "_TRIPLES_PER_FACT", 8)

    def steps_taken(graph):
        start = Weights.load(bundled_models()[GENERAL]).for_relations(graph.relations.series.to_list())
        return adapting.adapt(start, IndexedGraph.of(graph)).card.steps - start.card.steps

    return steps_taken


def test_training_on_a_large_graph_ends_sooner_where_there_is_nothing_to_learn(steps_taken):
    columns = np.random.default_rng(0).integers([500, 2, 500], size=(12_000, 3))
    noise = Graph.from_frame(pl.DataFrame(columns, ["head", "relation", "tail"]).cast(pl.String))

    assert steps_taken(noise) < steps_taken(Graph.from_triples(closed_world(400)))
