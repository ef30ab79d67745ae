"""Which names of several graphs are one entity. Two entities of the first graph never are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kgserve.arrays import Bools, Ints
from kgserve.graph import Graph
from kgserve.replies.transfer import AlignmentReport, Conflicts
from model.alignment.given import NO_GRAPH, GivenPairs, links_of, locate, report
from model.alignment.pairs import Known, Pairs, key_of, union

_EXAMPLES = 20
_NO_LINKS = np.zeros((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Identities:
    """A node is a name in a graph, or one that only an alignment has. The former come first, graph by graph.

    nodes: `node`, `name` and `graph`. starts: `[num_graphs + 1]` into the nodes.
    entity: `[num_nodes]` equal for those that are one. rejected: `[n, 2]` nodes that are not.
    """

    nodes: pl.DataFrame
    starts: Ints
    entity: Ints
    rejected: Ints
    reports: list[AlignmentReport]
    conflicts: Conflicts

    @classmethod
    def given(cls, graphs: Mapping[str, Graph], alignments: Sequence[GivenPairs]) -> Self:
        first = next(iter(graphs.values())).entities
        stated = pl.concat(
            graph.entities.series.to_frame("name").with_columns(graph=pl.lit(position, pl.Int32))
            for position, graph in enumerate(graphs.values())
        )
        ends = [locate(alignment, list(graphs), stated) for alignment in alignments]
        named = (each.filter(~pl.col("rejected")).select(stated.columns) for each in ends)
        nodes = pl.concat([stated, *named]).unique(maintain_order=True)
        nodes = nodes.with_row_index("node").with_columns(pl.col("node").cast(pl.Int32))
        found = [each.join(nodes, on=["name", "graph"]) for each in ends]
        links, rejected = (
            np.sort(np.concatenate([_NO_LINKS, *(links_of(each.filter(rejected=no)) for each in found)]))
            for no in (False, True)
        )
        links = links[~np.isin(key_of(*links.T), key_of(*rejected.T))]
        entity, clashes = _merge(links, len(nodes), len(first))
        return cls(
            nodes,
            np.cumsum([0, *(len(graph.entities) for graph in graphs.values())]),
            entity,
            rejected,
            list(map(report, alignments, ends)),
            Conflicts(
                total=len(clashes), examples=[first.take(each[:_EXAMPLES]) for each in clashes[:_EXAMPLES]]
            ),
        )

    def of_graph(self, graph: int) -> Ints:
        """The entity of each of a graph's names."""
        return self.entity[self.starts[graph] : self.starts[graph + 1]]

    def between(self, left: int, right: int) -> Known:
        """What is settled about two of the graphs, directly or by way of the others."""
        own, theirs = (
            pl.DataFrame({"entity": self.of_graph(graph)}).with_row_index(side)
            for graph, side in ((left, "left"), (right, "right"))
        )
        apart = pl.from_numpy(self._apart(), ["entity", "other"], orient="row")
        same = own.join(theirs, on="entity")
        rejected = own.join(apart, on="entity").join(theirs, left_on="other", right_on="entity")
        keys = (union(key_of(*each.select("left", "right").to_numpy().T)) for each in (same, rejected))
        held = self._graphs_held()
        taken: list[Bools] = [held[self.of_graph(a)] >> b & 1 == 1 for a, b in ((left, right), (right, left))]
        return Known(next(keys), next(keys), taken[0], taken[1])

    def merged(self, left: int, right: int, pairs: Pairs) -> Self:
        """With those of the one-to-one `pairs` that are not rejected, and join no two names of any graph."""
        own, theirs, held = (
            self.of_graph(left)[pairs.left],
            self.of_graph(right)[pairs.right],
            self._graphs_held(),
        )
        fit = (held[own] & held[theirs] == 0) & ~np.isin(key_of(own, theirs), key_of(*self._apart().T))
        # Given pairs may have made several names of a source one entity.
        for ends in (own, theirs):
            fit &= np.bincount(ends, fit, len(held))[ends] == 1
        renumbered = np.arange(len(held), dtype=self.entity.dtype)
        renumbered[theirs[fit]] = own[fit]
        return replace(self, entity=renumbered[self.entity])

    def _apart(self) -> Ints:
        return self.entity.take(np.concatenate([self.rejected, self.rejected[:, ::-1]]))

    def _graphs_held(self) -> Ints:
        """For each entity, a bit for each graph in which it has a name."""
        held, graph = np.zeros(len(self.entity), np.int64), self.nodes["graph"].to_numpy()
        np.bitwise_or.at(held, self.entity[graph != NO_GRAPH], np.int64(1) << graph[graph != NO_GRAPH])
        return held


def _components(links: Ints, num_nodes: int) -> Ints:
    matrix = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(num_nodes, num_nodes))
    labels: Ints = connected_components(matrix, directed=False)[1]
    return labels


def _merge(links: Ints, num_nodes: int, num_first: int) -> tuple[Ints, list[Ints]]:
    """Each node's entity, and the groups of the first graph's nodes that the sorted `links` would join.

    In such a group a node keeps only a direct link to one node of the first graph.
    """
    group = _components(links, num_nodes)
    clashing = np.bincount(group[:num_first], minlength=num_nodes)[group] > 1
    direct = (
        pl.DataFrame({"first": links[:, 0], "node": links[:, 1]})
        .filter(clashing[links[:, 0]] & (links[:, 0] < num_first) & (links[:, 1] >= num_first))
        .filter(pl.col("first").n_unique().over("node") == 1)
    )
    kept = np.concatenate([links[~clashing[links[:, 0]]], direct.to_numpy()])
    firsts = np.flatnonzero(clashing[:num_first])
    clashes = pl.DataFrame({"group": group[firsts], "node": firsts}).group_by("group", maintain_order=True)
    return _components(kept, num_nodes), [each.to_numpy() for each in clashes.agg("node")["node"]]
