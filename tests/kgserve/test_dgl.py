import numpy as np
import pytest

from kgserve.errors import InvalidInput
from kgserve.graph import Graph

dgl = pytest.importorskip("dgl")
from kgserve.dgl import from_dgl, to_dgl  # noqa: E402


def test_a_graph_returns_from_dgl_unchanged():
    graph = Graph.from_triples([("b", "likes", "a"), ("a", "knows", "c"), ("c", "likes", "c")])
    vectors = np.arange(6, dtype=np.float32).reshape(3, 2)

    converted = to_dgl(graph, vectors)

    assert converted.ndata["feat"][graph.entities.index("c")].tolist() == [4, 5]
    back = from_dgl(converted, entities=["a", "b", "c"], relations=["knows", "likes"])
    assert back.to_frame().equals(graph.to_frame())


def test_node_types_keep_equal_numbers_apart():
    graph = dgl.heterograph(
        {("drug", "treats", "illness"): ([0], [0]), ("drug", "blocks", "drug"): ([0], [1])}
    )

    assert from_dgl(graph).to_frame().rows() == [
        ("drug/0", "blocks", "drug/1"),
        ("drug/0", "treats", "illness/0"),
    ]


def test_a_plain_graph_has_one_relation_and_needs_enough_names():
    graph = dgl.graph(([0], [2]))

    assert from_dgl(graph).to_frame().rows() == [("0", "linked_to", "2")]
    with pytest.raises(InvalidInput, match="has 2 names"):
        from_dgl(graph, entities=["a", "b"])
