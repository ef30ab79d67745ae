"""Scoring a choice from its text and, if there is a graph encoder, its subgraph."""

import torch
from torch import nn
from torch_geometric.utils import scatter

from kgserve import Fusion
from kgserve.subgraphs import NodeType

from .questions import NUM_CHOICES

Batch = dict[str, torch.Tensor]
TEXT_WIDTH, GRAPH_WIDTH = 128, 32
DROPOUT = 0.2


class ChoiceScorer(nn.Module):
    def __init__(self, text_dim: int, graph: nn.Module | None) -> None:
        super().__init__()
        self.text = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(3 * text_dim, TEXT_WIDTH))
        self.graph = graph
        self.score = nn.Sequential(nn.ReLU(), nn.Dropout(DROPOUT), nn.Linear(TEXT_WIDTH, 1))

    def forward(self, batch: Batch) -> torch.Tensor:
        """`[num_questions, NUM_CHOICES]` logits."""
        together, question, choice = at_unit_scale(batch["text"]).unbind(1)
        hidden = self.text(torch.cat([together, choice, question * choice], dim=1))
        if self.graph:
            hidden = hidden + self.graph(batch)
        return self.score(hidden).view(-1, NUM_CHOICES)


class AdjacencyModel(nn.Module):
    """Counts the edges that reach the choice's entities, by their type and the type of their source."""

    def __init__(self, num_edge_types: int) -> None:
        super().__init__()
        self.num_edge_types = num_edge_types
        self.out = nn.Sequential(dense(len(NodeType) * num_edge_types), nn.Linear(GRAPH_WIDTH, TEXT_WIDTH))

    def forward(self, batch: Batch) -> torch.Tensor:
        source, target = batch["edge_index"]
        column = batch["node_type"][source] * self.num_edge_types + batch["edge_type"]
        reaches_choice = (batch["node_type"][target] == NodeType.ANSWER).float()
        counts = torch.zeros(len(batch["text"]), len(NodeType) * self.num_edge_types)
        counts.index_put_((batch["choice"][target], column), reaches_choice, accumulate=True)
        return self.out(counts.log1p())


class GNN(nn.Module):
    """Two layers over the subgraph. A node starts from its encoded name, fused with any vector that it has.

    vectors: a row for each entity. subgraph_dim: the width of the batches' `subgraph_vectors`, to use those instead.
    """

    def __init__(
        self,
        names: torch.Tensor,
        num_edge_types: int,
        vectors: torch.Tensor | None = None,
        subgraph_dim: int = 0,
    ) -> None:
        super().__init__()
        self.names, self.vectors = at_unit_scale(names), vectors
        self.name = nn.Linear(names.shape[1], GRAPH_WIDTH)
        self.role = nn.Linear(len(NodeType) + 3, GRAPH_WIDTH)
        self.layers = nn.ModuleList(Layer(num_edge_types) for _ in range(2))
        self.out = nn.Linear(len(NodeType) * GRAPH_WIDTH, TEXT_WIDTH)
        self.fusion = None if vectors is None else Fusion(vectors.shape[1], GRAPH_WIDTH)
        self.subgraph_fusion = Fusion(subgraph_dim, GRAPH_WIDTH) if subgraph_dim else None

    def forward(self, batch: Batch) -> torch.Tensor:
        entities, position = batch["entity"].unique(return_inverse=True)
        nodes = self.name(self.names[entities])
        if self.fusion:
            nodes = self.fusion(self.vectors[entities], nodes)
        nodes = nodes.index_select(0, position)
        if self.subgraph_fusion:
            nodes = self.subgraph_fusion(batch["subgraph_vectors"], nodes)
        role = torch.cat([torch.eye(len(NodeType))[batch["node_type"]], batch["relevance"]], dim=1)
        nodes = nodes + self.role(role)
        for layer in self.layers:
            nodes = layer(nodes, batch["edge_index"], batch["edge_type"])
        # The mean of each type of node; zeros where a subgraph has none.
        group = batch["choice"] * len(NodeType) + batch["node_type"]
        means = scatter(nodes, group, dim_size=len(batch["text"]) * len(NodeType), reduce="mean")
        return self.out(means.view(len(batch["text"]), -1))


class Layer(nn.Module):
    """GINE (Hu et al. 2020), with a learnt vector for each edge type."""

    def __init__(self, num_edge_types: int) -> None:
        super().__init__()
        self.edge = nn.Parameter(torch.randn(num_edge_types, GRAPH_WIDTH))
        self.update = dense(2 * GRAPH_WIDTH)

    def forward(self, nodes: torch.Tensor, edge_index: torch.Tensor, edge_type: torch.Tensor) -> torch.Tensor:
        source, target = edge_index
        messages = (nodes.index_select(0, source) + self.edge.index_select(0, edge_type)).relu()
        return nodes + self.update(torch.cat([nodes, scatter(messages, target, dim_size=len(nodes))], dim=1))


def dense(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, GRAPH_WIDTH), nn.LayerNorm(GRAPH_WIDTH), nn.ReLU())


def at_unit_scale(unit_vectors: torch.Tensor) -> torch.Tensor:
    return unit_vectors * unit_vectors.shape[-1] ** 0.5
