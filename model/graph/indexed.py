"""A graph as the models take it: indexes, and hashes in place of names."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kgserve.arrays import Bools, Hashes, Ints
from kgserve.graph import Graph
from model.graph.adjacency import Adjacency, are_stated, build_adjacency
from model.graph.hashing import hash_names, hash_triples
from model.jit.compiling import kernel

HIDDEN_SHARE = 0.1
_MOST_HIDDEN_DEGREE = 100


@dataclass(frozen=True, eq=False)
class IndexedGraph:
    """`triples`: `[n, 3]`, sorted, with symmetric relations stated both ways."""

    triples: Ints
    entity_hashes: Hashes
    relation_hashes: Hashes

    @classmethod
    def of(cls, graph: Graph) -> Self:
        triples = np.require(graph.with_mirrors().triples, np.int32, ["C", "W"])
        return cls(triples, hash_names(graph.entities.series), hash_names(graph.relations.series))

    @property
    def num_entities(self) -> int:
        return len(self.entity_hashes)

    @property
    def num_relations(self) -> int:
        return len(self.relation_hashes)

    @cached_property
    def adjacency(self) -> Adjacency:
        return build_adjacency(self.triples, self.num_entities, self.num_relations)

    @cached_property
    def two_way(self) -> Bools:
        """`[num_relations]`: those that are always stated both ways."""
        lonely = ~are_stated(self.adjacency, self.triples[:, ::-1].copy())
        return np.logical_not(np.bincount(self.triples[lonely, 1], minlength=self.num_relations))

    @cached_property
    def mirror_rows(self) -> Ints:
        """For each triple of a two-way relation, the row of its mirror; else its own."""
        rows, mirrored = np.arange(len(self.triples)), np.flatnonzero(self.two_way[self.triples[:, 1]])
        rows[mirrored] = mirrored[np.lexsort(self.triples[mirrored].T)]
        return rows

    def with_triples(self, triples: Ints) -> Self:
        return replace(self, triples=triples)

    def hide(self, wished: Bools) -> Bools:
        """The `wished` triples that can be hidden: mirrors go together, and every name keeps a triple."""
        hidden = keep_supported(self.triples, wished, self.num_entities, self.num_relations)
        return hidden & hidden[self.mirror_rows]

    def hold_out(self, share: float = HIDDEN_SHARE, seed: int = 0) -> tuple[Self, Ints]:
        """The graph less some facts, and those facts in a random order.

        Names alone decide, so a fact that training never saw stays hidden as the graph changes.
        """
        hashes = hash_triples(self.triples, self.entity_hashes, self.relation_hashes, seed)
        hashes = np.where(self.triples[:, 0] <= self.triples[:, 2], hashes, hashes[self.mirror_rows])
        hidden = self.hide(hashes < np.uint64(share * 2.0**64))
        return self.with_triples(self.triples[~hidden]), self.triples[hidden][
            np.argsort(hashes[hidden], kind="stable")
        ]

    def hold_out_entities(self, share: float, seed: int = 0) -> tuple[Self, Ints]:
        """The graph less every fact of some entities, and those facts. Hubs stay, and so do whole relations."""
        draws = np.random.default_rng(seed).random(self.num_entities)
        chosen = (draws < share) & (self.adjacency.degrees() <= _MOST_HIDDEN_DEGREE)
        hidden = chosen[self.triples[:, ::2]].any(1)
        hidden &= np.bincount(self.triples[:, 1], ~hidden)[self.triples[:, 1]] > 0
        return self.with_triples(self.triples[~hidden]), self.triples[hidden]


@kernel
def keep_supported(triples: Ints, wished: Bools, num_nodes: int, num_relations: int) -> Bools:
    """Those of the `wished` triples that can be hidden while every entity and relation keeps one (equation 7)."""
    node_left, relation_left = np.zeros(num_nodes, np.bool_), np.zeros(num_relations, np.bool_)
    hidden = wished.copy()
    for considered in (False, True):
        for row in range(len(triples)):
            head, relation, tail = triples[row, 0], triples[row, 1], triples[row, 2]
            if wished[row] == considered:
                hidden[row] &= node_left[head] & node_left[tail] & relation_left[relation]
                if not hidden[row]:
                    node_left[head] = node_left[tail] = relation_left[relation] = True
    return hidden
