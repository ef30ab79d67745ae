"""One of the two graphs, in the forms that the aligner walks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgserve.arrays import Floats, Ints
from kgserve.graph import Graph, canonical
from kgserve.labels import LabelledGraph
from model.alignment.texts import texts_of
from model.graph.adjacency import Adjacency, as_questions, build_adjacency

# Tables of roles by roles are dense, so relations beyond the most frequent ones count as one.
_MOST_RELATIONS = 768
# Edges between two pairs of entities are compared each with each.
_MOST_PARALLEL = 6


class Edges(NamedTuple):
    """Each fact as seen from both of its ends, sorted by `node` and `other`.

    start: `[num_nodes + 1]`. fact: the row of the triple. rivals: how many nodes have this role to `other`.
    """

    start: Ints
    node: Ints
    other: Ints
    role: Ints
    fact: Ints
    rivals: Floats


@dataclass(frozen=True, eq=False)
class Side:
    """relations: the names behind the roles. neighbours: `[n, n]` and roles: `[n, num_roles]` count edges."""

    graph: Graph
    labelled: LabelledGraph
    relations: pl.Series
    edges: Edges
    adjacency: Adjacency
    neighbours: csr_array
    roles: csr_array

    @classmethod
    def of(cls, labelled: LabelledGraph) -> Self:
        graph = labelled.graph
        triples, size = graph.with_mirrors().triples.copy(), len(graph.entities)
        by_count = np.argsort(-np.bincount(triples[:, 1]), kind="stable")
        triples[:, 1] = np.argsort(by_count).clip(max=_MOST_RELATIONS - 1)[triples[:, 1]]
        relations = graph.relations.series.gather(by_count[:_MOST_RELATIONS])
        edges = (
            pl.from_numpy(as_questions(triples), ["node", "role", "other"], orient="row")
            .with_columns(fact=np.tile(np.arange(len(triples), dtype=np.int32), 2))
            .filter(pl.col("node") != pl.col("other"))
            .with_columns(rivals=pl.len().over("other", "role").cast(pl.Float32))
            .sort("node", "other", "role", "fact")
            .filter(pl.int_range(pl.len()).over("node", "other") < _MOST_PARALLEL)
        )
        node, other, role, fact, rivals = (edges[name].to_numpy(writable=True) for name in Edges._fields[1:])
        ones = np.ones(len(node), np.float32)
        return cls(
            graph,
            labelled,
            relations,
            Edges(np.searchsorted(node, np.arange(size + 1)), node, other, role, fact, rivals),
            build_adjacency(canonical(triples[triples[:, 0] != triples[:, 2]]), size, len(relations)),
            csr_array((ones, (node, other)), shape=(size, size)),
            csr_array((ones, (node, role)), shape=(size, 2 * len(relations))),
        )

    def __len__(self) -> int:
        return len(self.graph.entities)

    @cached_property
    def texts(self) -> pl.DataFrame:
        return texts_of(self.labelled.entities)

    @cached_property
    def degree(self) -> Ints:
        """`[n]` distinct neighbours."""
        return np.diff(np.asarray(self.neighbours.indptr))
