"""DGL and PyTorch Geometric must each see the triples of a subgraph, alone and in a batch."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from kgserve.subgraphs import Subgraph

RELATIONS = ["isa", "partof", "usedfor"]


def random_subgraph(generator, nodes, edges):
    return Subgraph(
        entities=[f"e{number}" for number in range(nodes)],
        node_type=np.sort(generator.integers(3, size=nodes)),
        edge_index=generator.integers(max(nodes, 1), size=(2, edges)),
        edge_type=generator.integers(2, size=edges),
        vectors=generator.random((nodes, 4), np.float32),
        unlinked=[],
        relations=RELATIONS,
    )


def through_dgl(subgraphs, device, **options):
    dgl = pytest.importorskip("dgl")
    from kgserve.dgl import to_dgl

    if device != "cpu":
        pytest.skip("DGL's build on PyPI has no CUDA")
    batch = dgl.batch([to_dgl(subgraph, **options) for subgraph in subgraphs])
    edges = torch.stack([*batch.edges(), batch.edata[dgl.ETYPE]])
    return batch.batch_num_nodes(), batch.ndata["node_type"], batch.ndata.get("feat"), edges


def through_pyg(subgraphs, device, **options):
    pyg = pytest.importorskip("torch_geometric")
    from kgserve.pyg import to_pyg

    batch = pyg.data.Batch.from_data_list([to_pyg(subgraph, **options) for subgraph in subgraphs]).to(device)
    assert batch.validate()
    assert batch.entities == [subgraph.entities for subgraph in subgraphs]
    return batch.ptr.diff(), batch.node_type, batch.x, torch.vstack([batch.edge_index, batch.edge_type])


@pytest.mark.parametrize("through", [through_dgl, through_pyg])
@pytest.mark.parametrize("inverse_edges", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_batch_keeps_every_node_and_triple(through, inverse_edges, seed, device):
    generator = np.random.default_rng(seed)
    sizes = [(0, 0), (3, 0), (9, 2), (0, 0), (4, 10), (0, 0)]
    subgraphs = [random_subgraph(generator, *size) for size in sizes]
    expected, first = [], 0
    for subgraph in subgraphs:
        edges = (np.vstack([subgraph.edge_index + first, subgraph.edge_type])).T.tolist()
        expected += edges + [[tail, head, kind + 3] for head, tail, kind in edges if inverse_edges]
        first += len(subgraph.entities)

    counts, node_type, vectors, edges = through(subgraphs, device, inverse_edges=inverse_edges)

    assert counts.tolist() == [nodes for nodes, _ in sizes]
    assert node_type.tolist() == np.concatenate([subgraph.node_type for subgraph in subgraphs]).tolist()
    assert vectors.tolist() == np.concatenate([subgraph.vectors for subgraph in subgraphs]).tolist()
    assert edges.T.tolist() == expected


@pytest.mark.parametrize("through", [through_dgl, through_pyg])
def test_nodes_without_edges_or_vectors_still_count(through):
    subgraph = replace(random_subgraph(np.random.default_rng(0), 50, 1), vectors=None)

    counts, _, vectors, _ = through([subgraph, subgraph], "cpu")

    assert counts.tolist() == [50, 50]
    assert vectors is None
