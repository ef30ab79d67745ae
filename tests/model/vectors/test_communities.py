import numpy as np
import pytest

from kgserve.graph import Graph
from model.graph.indexed import IndexedGraph
from model.vectors.communities import find_anchors, spread
from model.vectors.smoothing import Smoother, padded


def dense(graph):
    matrix = np.zeros((graph.num_entities, graph.num_entities))
    np.add.at(matrix, (graph.triples[:, 0], graph.triples[:, 2]), 1)
    return matrix + matrix.T


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("width", [5, 32, 70])
def test_mixing_is_the_matrix_product(random_graph, width):
    graph, random = IndexedGraph.of(random_graph(width)), np.random.default_rng(0)
    rows, into = (padded(random.normal(size=(graph.num_entities, width))) for _ in range(2))
    shares = random.random((2, graph.num_entities), np.float32)
    expected = shares[0][:, None] * (dense(graph) @ rows) + shares[1][:, None] * rows - 2 * into

    mixed = Smoother(graph.adjacency).mix(rows, into, neighbours=shares[0], own=shares[1], keep=-2)

    np.testing.assert_allclose(mixed, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_anchors_are_the_weighted_leading_eigenvectors(random_graph, seed):
    graph = IndexedGraph.of(random_graph(seed, entities=200, triples=500))
    linked = dense(graph) + np.eye(graph.num_entities)
    scale = (linked.sum(1) + linked.sum(1).mean()) ** -0.5
    leading = np.linalg.eigh(scale[:, None] * linked * scale)[1][:, :-9:-1]
    reached = np.linalg.norm(leading, axis=1) > 1e-6
    expected = unit(leading[reached] * (np.arange(8) + 4) ** -0.75)

    anchors = find_anchors(graph.adjacency, graph.entity_hashes, 8)[reached]

    np.testing.assert_allclose(anchors @ anchors.T, expected @ expected.T, atol=0.02)


def test_new_nodes_join_their_neighbours_or_else_each_other():
    groups = [(f"{group}{a}", "r", f"{group}{b}") for group in "xy" for a in range(5) for b in range(a)]
    new = [("x0", "r", "new1"), ("new1", "r", "new2"), ("far1", "r", "far2")]
    named = Graph.from_triples(groups + new)
    old, graph = IndexedGraph.of(Graph.from_triples(groups)), IndexedGraph.of(named)
    anchors = np.pad(find_anchors(old.adjacency, old.entity_hashes, 64), ((4, 0), (0, 0)))

    vectors = dict(
        zip(named.entities.series, spread(graph.adjacency, graph.entity_hashes, anchors), strict=True)
    )

    assert vectors["new2"] @ vectors["x3"] > 0.8
    assert vectors["far1"] @ vectors["far2"] > 0.8
    assert max(vectors["new2"] @ vectors["y3"], vectors["far1"] @ vectors["x3"]) < 0.4
