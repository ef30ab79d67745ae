"""A graph's edges as the tensors that GNN libraries take."""

import torch

from kgserve.graph import Graph
from kgserve.subgraphs import Subgraph


def edge_tensors(graph: Graph | Subgraph, *, inverse_edges: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """`edge_index`, `[2, num_edges]`, and `edge_type`, `[num_edges]`.

    With `inverse_edges` the same edges follow reversed, their types raised by the number of relations.
    """
    if isinstance(graph, Subgraph):
        ends, kinds = graph.edge_index, graph.edge_type
    else:
        triples = graph.with_mirrors().triples
        ends, kinds = triples[:, ::2].T, triples[:, 1]
    edge_index, edge_type = torch.tensor(ends, dtype=torch.int64), torch.tensor(kinds, dtype=torch.int64)
    if inverse_edges:
        edge_index = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        edge_type = torch.cat([edge_type, edge_type + len(graph.relations)])
    return edge_index.contiguous(), edge_type
