"""Graphs and vectors to and from DGL. Needs the `dgl` extra."""

from collections.abc import Sequence
from typing import Any

import dgl
import polars as pl
import torch

from kgserve.arrays import Floats
from kgserve.edges import edge_tensors
from kgserve.errors import InvalidInput
from kgserve.graph import Graph
from kgserve.subgraphs import Subgraph

_DEFAULT_RELATION = "linked_to"


def to_dgl(graph: Graph | Subgraph, vectors: Floats | None = None, *, inverse_edges: bool = False) -> Any:
    """A `DGLGraph` whose node `i` is `graph.entities[i]`, with each edge's relation in `edata[dgl.ETYPE]`.

    `vectors`, `[num_entities, dim]` in the same order and by default a subgraph's own, become `ndata["feat"]`.
    A subgraph's `node_type` becomes `ndata["node_type"]`.
    `inverse_edges` adds each edge reversed, with its type raised by `len(graph.relations)`.
    """
    edge_index, edge_type = edge_tensors(graph, inverse_edges=inverse_edges)
    result = dgl.graph(tuple(edge_index), num_nodes=len(graph.entities))
    result.edata[dgl.ETYPE] = edge_type
    if isinstance(graph, Subgraph):
        result.ndata["node_type"] = torch.tensor(graph.node_type, dtype=torch.int64)
        vectors = graph.vectors if vectors is None else vectors
    if vectors is not None:
        result.ndata["feat"] = torch.tensor(vectors)
    return result


def from_dgl(
    graph: Any, *, entities: Sequence[str] | None = None, relations: Sequence[str] | None = None
) -> Graph:
    """The edges of a `DGLGraph`; a node without any is left out.

    Nodes are named by `entities`, else by their number, as `type/number` where there are several types.
    Relations are a heterogeneous graph's edge types, or `edata[dgl.ETYPE]` named by `relations`.
    """
    if entities is not None and len(graph.ntypes) > 1:
        raise InvalidInput(
            f"`entities` cannot name the nodes of a graph with several node types: {graph.ntypes}."
        )

    def node_names(numbers: torch.Tensor, kind: str) -> pl.Series:
        names = _named(numbers, entities, "entities")
        return f"{kind}/" + names if len(graph.ntypes) > 1 else names

    frames = []
    for edge_type in graph.canonical_etypes:
        heads, tails = graph.edges(etype=edge_type)
        numbers = graph.edges[edge_type].data.get(dgl.ETYPE)
        relation: pl.Series | pl.Expr = pl.lit(_DEFAULT_RELATION if edge_type[1] == "_E" else edge_type[1])
        if numbers is not None:
            relation = _named(numbers, relations, "relations")
        ends = pl.DataFrame(
            {"head": node_names(heads, edge_type[0]), "tail": node_names(tails, edge_type[2])}
        )
        frames.append(ends.with_columns(relation=relation))
    return Graph.from_frame(pl.concat(frames))


def _named(numbers: torch.Tensor, names: Sequence[str] | None, option: str) -> pl.Series:
    indexes = pl.Series(numbers.cpu().numpy())
    if names is None:
        return indexes.cast(pl.String)
    if len(numbers) and int(numbers.max()) >= len(names):
        raise InvalidInput(
            f"`{option}` has {len(names)} names, but the graph uses number {int(numbers.max())}."
        )
    if len(set(names)) < len(names):
        raise InvalidInput(f"`{option}` repeats a name, which would merge two of them.")
    return pl.Series(names, dtype=pl.String).gather(indexes)
