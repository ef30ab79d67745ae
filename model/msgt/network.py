"""The model: intra-graph encoder, graph-level aggregator, cross-graph attention and decoder."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from kgserve.arrays import Ints
from model.graph.adjacency import build_adjacency
from model.morse.messages import Messages

LAYERS, BASES = 2, 2


class JoinedGraphs:
    """Several graphs as one disjoint graph.

    triples: for each graph `[n, 3]`, over its own nodes and the shared relations.
    entities: for each graph `[num_nodes]` distinct entities. Nodes of one entity are aligned.
    """

    def __init__(
        self, triples: Sequence[Ints], entities: Sequence[Ints], num_relations: int, device: str = "cpu"
    ) -> None:
        self.sizes = [len(each) for each in entities]
        self.starts = np.cumsum([0, *self.sizes])
        self.triples = [
            each + np.array([1, 0, 1]) * start for each, start in zip(triples, self.starts, strict=False)
        ]
        edges = np.concatenate(self.triples)
        if num_relations == 1:  # a GCN's graph is undirected
            edges[:, ::2].sort(1)
            edges = np.unique(edges[edges[:, 0] != edges[:, 2]], axis=0)
        self.messages = Messages(build_adjacency(edges, int(self.starts[-1]), num_relations), device)
        self.degree = self.messages.tensor(self.messages.adjacency.degrees().astype(np.float32))
        self.graph_of = self.messages.tensor(np.arange(len(entities)).repeat(self.sizes))
        nodes = pl.DataFrame({"entity": np.concatenate(entities)}).with_row_index("node").cast(pl.Int64)
        pairs = nodes.join(nodes, on="entity", maintain_order="left_right").select("node", "node_right")
        aligned = pairs.filter(pl.col("node") != pl.col("node_right")).to_numpy()
        self.node, self.counterpart = self.messages.tensor(aligned.T.copy())


class MSGT(nn.Module):
    """With one relation the encoder is a GCN and the decoder an inner product; else R-GCN and DistMult."""

    def __init__(self, num_features: int, num_relations: int, dim: int, *, cross_graph: bool = True) -> None:
        super().__init__()
        self.homogeneous, self.cross_graph = num_relations == 1, cross_graph
        self.project = nn.Linear(num_features, dim)
        self.own = nn.Parameter(torch.randn(LAYERS, dim, dim) / dim**0.5)
        self.bases = nn.Parameter(torch.randn(LAYERS, BASES, dim, dim) / dim**0.5)
        self.coefficients = nn.Parameter(0.5 + 0.2 * torch.randn(LAYERS, 2 * num_relations, BASES))
        self.gate, self.summary = nn.Linear(dim, dim), nn.Linear(dim, dim)
        self.graph_mlp = nn.Sequential(nn.Linear(dim, dim), nn.ReLU(), nn.Linear(dim, dim))
        self.attention = nn.Parameter(torch.zeros(2 * dim, dim))
        self.cross_own, self.cross_other = nn.Linear(dim, dim, bias=False), nn.Linear(dim, dim, bias=False)
        self.diagonals = nn.Parameter(torch.full((num_relations, dim), dim**-0.5))

    def forward(self, graphs: JoinedGraphs, features: Tensor) -> Tensor:
        """`[num_nodes, num_features]` to `[num_nodes, dim]`."""
        nodes: Tensor = self.project(features)
        for layer in range(LAYERS):
            nodes = (self.gcn if self.homogeneous else self.rgcn)(graphs, nodes, layer).tanh()
        return self.transfer(graphs, nodes).tanh() if self.cross_graph else nodes

    def gcn(self, graphs: JoinedGraphs, nodes: Tensor, layer: int) -> Tensor:
        """Equation 1, before its activation."""
        scale = (graphs.degree + 1).rsqrt()[:, None]
        scaled = nodes * scale
        sums = scaled + graphs.messages.gated_sum(scaled, nodes.new_ones(2, nodes.shape[1]))
        return (sums * scale) @ self.own[layer]

    def rgcn(self, graphs: JoinedGraphs, nodes: Tensor, layer: int) -> Tensor:
        """Equation 2, before its activation. Each `W_r` mixes the bases, and `c` is the node's degree."""
        messages = graphs.messages
        return messages.convolve(
            nodes, self.coefficients[layer], self.bases[layer], self.own[layer], 1 / messages.degree
        )

    def aggregate(self, graphs: JoinedGraphs, nodes: Tensor) -> Tensor:
        """`[num_graphs, dim]`: an MLP over the gated mean of each graph's nodes."""
        gated = self.gate(nodes).sigmoid() * self.summary(nodes)
        means = torch.stack([each.sum(0) / max(len(each), 1) for each in gated.split(graphs.sizes)])
        summaries: Tensor = self.graph_mlp(means)
        return summaries

    def attend(self, graphs: JoinedGraphs, nodes: Tensor) -> Tensor:
        """Equation 4, `[num_aligned_pairs]`: a softmax over each node's counterparts."""
        by_node, by_graph = self.attention.chunk(2)
        keys = nodes @ by_node + embedding(graphs.graph_of, self.aggregate(graphs, nodes) @ by_graph)
        logits = (keys.index_select(0, graphs.counterpart) * nodes.index_select(0, graphs.node)).sum(1)
        zeros = nodes.new_zeros(len(nodes))
        top = zeros.scatter_reduce(0, graphs.node, logits.detach(), "amax", include_self=False)
        weights = (logits - top[graphs.node]).exp()
        return weights / zeros.index_add(0, graphs.node, weights).index_select(0, graphs.node)

    def transfer(self, graphs: JoinedGraphs, nodes: Tensor) -> Tensor:
        """Equation 3, before its activation."""
        weighted = self.attend(graphs, nodes)[:, None] * nodes.index_select(0, graphs.counterpart)
        mixed = torch.zeros_like(nodes).index_add_(0, graphs.node, weighted)
        result: Tensor = self.cross_own(nodes) + self.cross_other(mixed)
        return result

    def decode(self, vectors: Tensor, triples: Tensor) -> Tensor:
        """`[n]` plausibilities of `[n, 3]` triples of nodes."""
        products = vectors.index_select(0, triples[:, 0]) * vectors.index_select(0, triples[:, 2])
        return (products * self.relation_vectors().index_select(0, triples[:, 1])).sum(1)

    def relation_vectors(self) -> Tensor:
        """`[num_relations, dim]`: the diagonal of each `D_r`."""
        return torch.ones_like(self.diagonals) if self.homogeneous else self.diagonals
