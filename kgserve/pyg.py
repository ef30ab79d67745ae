"""Subgraphs for PyTorch Geometric. Needs the `pyg` extra."""

from typing import Any

import torch
from torch_geometric.data import Data

from kgserve.edges import edge_tensors
from kgserve.subgraphs import Subgraph


def to_pyg(subgraph: Subgraph, *, inverse_edges: bool = False) -> Any:
    """A `Data` with `edge_index`, `edge_type`, `node_type`, `entities`, and any vectors as `x`.

    `inverse_edges` adds each edge reversed, with its type raised by `len(subgraph.relations)`.
    """
    edge_index, edge_type = edge_tensors(subgraph, inverse_edges=inverse_edges)
    return Data(
        x=None if subgraph.vectors is None else torch.tensor(subgraph.vectors),
        edge_index=edge_index,
        edge_type=edge_type,
        node_type=torch.tensor(subgraph.node_type, dtype=torch.int64),
        entities=list(subgraph.entities),
        num_nodes=len(subgraph.entities),
    )
