"""Retrieved subgraphs: one at a time for users, and joined into flat arrays for the wire."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from kgserve.arrays import Floats, Ints
from kgserve.errors import Problem
from kgserve.packing import Arrays


class NodeType(IntEnum):
    QUESTION = 0
    ANSWER = 1
    OTHER = 2


@dataclass(frozen=True, eq=False)
class Subgraph:
    """The question's entities, then the answer's, then the others from the most relevant down.

    node_type: `[num_nodes]`, each a `NodeType`.
    edge_index: `[2, num_edges]`, the head and tail of each triple, as positions in `entities`.
    edge_type: `[num_edges]`, positions in `relations`, which are all those of the graph.
    vectors: `[num_nodes, dim]`, unless none were asked for.
    unlinked: the words of the texts that no entity matched.
    """

    entities: list[str]
    node_type: Ints
    edge_index: Ints
    edge_type: Ints
    vectors: Floats | None
    unlinked: list[str]
    relations: list[str]

    @property
    def triples(self) -> list[tuple[str, str, str]]:
        edges = zip(*self.edge_index.tolist(), self.edge_type.tolist(), strict=True)
        return [
            (self.entities[head], self.relations[kind], self.entities[tail]) for head, tail, kind in edges
        ]


def split_subgraphs(fields: Mapping[str, Any], arrays: Arrays) -> Iterator[Subgraph | Problem]:
    """The items of a batch in binary form, which names each entity, and holds its vector, only once."""
    names, vectors = fields["entities"], arrays.get("vectors")
    node_start, edge_start = arrays["node_start"].tolist(), arrays["edge_start"].tolist()
    for item, (unlinked, error) in enumerate(zip(fields["unlinked"], fields["errors"], strict=True)):
        if error:
            yield Problem(**error)
            continue
        nodes, edges = slice(*node_start[item : item + 2]), slice(*edge_start[item : item + 2])
        rows = arrays["node_entity"][nodes]
        yield Subgraph(
            entities=[names[row] for row in rows.tolist()],
            node_type=arrays["node_type"][nodes].astype(int),
            edge_index=arrays["edge_index"][:, edges].astype(int),
            edge_type=arrays["edge_type"][edges].astype(int),
            vectors=None if vectors is None else vectors[rows],
            unlinked=unlinked,
            relations=fields["relations"],
        )
