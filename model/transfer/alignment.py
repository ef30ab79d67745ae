"""Deciding which entities of several graphs are one, and what each is called in the output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kgserve.arrays import Bools, Ints
from kgserve.errors import InvalidInput
from kgserve.graph import COLUMNS, Graph, canonical
from kgserve.replies.transfer import AlignmentReport, Conflicts
from kgserve.spelling import spelt
from model.graph.hashing import hash_names
from model.graph.indexed import IndexedGraph

TARGET = 0
_NO_GRAPH = -1
_EXAMPLES = 20
# Fewer ambiguous pairs than this are taken for mistakes, and reported as conflicts.
_AMBIGUOUS_PAIRS = 20


@dataclass(frozen=True)
class GivenPairs:
    """Each triple of `pairs` says that head and tail are one entity; `head_in` and `tail_in` are graph ids."""

    id: str
    pairs: Graph
    head_in: str | None = None
    tail_in: str | None = None


@dataclass(frozen=True, eq=False)
class AlignedGraphs:
    """All the graphs, the target first, over one index of entities that starts with the target's own.

    members: for each graph, the index here of each of its entities.
    eligible: `[num_entities]` those that the output may hold.
    """

    ids: list[str]
    graphs: list[Graph]
    names: pl.Series
    members: list[Ints]
    eligible: Bools
    reports: list[AlignmentReport]
    conflicts: Conflicts

    @cached_property
    def indexed(self) -> list[IndexedGraph]:
        """Each graph with the shared entities and its own relations."""
        hashes, indexed = hash_names(self.names), []
        for graph, members in zip(self.graphs, self.members, strict=True):
            # What the target says of a relation holds for its namesakes too.
            symmetric = graph.symmetric + self.graphs[TARGET].symmetric
            triples = replace(graph, symmetric=symmetric).with_mirrors().triples.copy()
            triples[:, ::2] = members[triples[:, ::2]]
            indexed.append(IndexedGraph(canonical(triples), hashes, hash_names(graph.relations.series)))
        return indexed

    def to_frame(self, triples: Ints) -> pl.DataFrame:
        """The names in `triples`, whose relations are the target's."""
        names = (self.names, self.graphs[TARGET].relations.series, self.names)
        return pl.DataFrame({column: names[i].gather(triples[:, i]) for i, column in enumerate(COLUMNS)})

    def aligned(self, graph: int) -> int:
        """How many of the target's entities a graph has."""
        return int((np.unique(self.members[graph]) < len(self.members[TARGET])).sum())


def align(graphs: Mapping[str, Graph], alignments: Sequence[GivenPairs], *, by_name: bool) -> AlignedGraphs:
    """`graphs` starts with the target. A node is a name in a graph, or one that only an alignment has."""
    if not (alignments or by_name):
        raise InvalidInput("With align_by_name false and no alignments, the graphs share nothing.")
    ids, target = list(graphs), next(iter(graphs.values()))
    stated = pl.concat(
        graph.entities.series.to_frame("name").with_columns(graph=pl.lit(position, pl.Int32))
        for position, graph in enumerate(graphs.values())
    )
    ends = [_locate(alignment, ids, stated) for alignment in alignments]
    nodes = pl.concat([stated, *(each.select(stated.columns) for each in ends)]).unique(maintain_order=True)
    nodes = nodes.with_row_index("node").with_columns(pl.col("node").cast(pl.Int32))
    links = [_links(each.join(nodes, on=["name", "graph"])) for each in ends]
    explicit = np.concatenate([np.zeros((0, 2), np.int32), *links])
    equal = nodes.select(first=pl.col("node").min().over("name"), node="node").to_numpy()
    entity, clashes = _merge(explicit, equal if by_name else equal[:0], len(nodes), len(target.entities))

    # An entity is numbered, and named, after the first of its nodes that has the best claim.
    nodes = nodes.with_columns(entity=entity, stated=pl.col("node") < len(stated))
    leaders = (
        nodes.filter(pl.col("stated").any().over("entity"))
        .sort(pl.col("graph") != TARGET, ~pl.col("stated"), "node")
        .unique("entity", keep="first", maintain_order=True)
    )
    index = np.zeros(len(nodes), np.int32)
    index[leaders["entity"].to_numpy()] = np.arange(len(leaders))
    members = np.split(index[entity[: len(stated)]], np.cumsum([len(g.entities) for g in graphs.values()]))
    named = (leaders["graph"] == TARGET).to_numpy()
    return AlignedGraphs(
        ids,
        list(graphs.values()),
        _distinct_names(leaders, ids),
        members[:-1],
        named | (by_name or not _names_newcomers(target, members[1:], int(named.sum()))),
        [_report(alignment, each) for alignment, each in zip(alignments, ends, strict=True)],
        Conflicts(
            total=len(clashes),
            examples=[target.entities.take(each[:_EXAMPLES]) for each in clashes[:_EXAMPLES]],
        ),
    )


def _locate(alignment: GivenPairs, ids: list[str], stated: pl.DataFrame) -> pl.DataFrame:
    """Columns `pair`, `side`, `name`, `graph` and `found`: a row for each graph that a name may belong to."""
    sides = []
    for side, scope in (("head", alignment.head_in), ("tail", alignment.tail_in)):
        if scope is not None and scope not in ids:
            raise InvalidInput(f"{side}_in of {alignment.id!r} is {scope!r}, which is not one of {ids}.")
        known = stated if scope is None else stated.filter(pl.col("graph") == ids.index(scope))
        name = pl.col("name")
        located = (
            alignment.pairs.to_frame()
            .select(name=side, side=pl.lit(side))
            .with_row_index("pair")
            # Data frames write whole numbers as 12.0.
            .with_columns(
                pl.when(name.is_in(known["name"].implode()))
                .then(name)
                .otherwise(name.str.replace(r"^(\d+)\.0$", "$1"))
            )
            .join(known, on="name", how="left", maintain_order="left_right")
            .with_columns(found=pl.col("graph").is_not_null())
        )
        # A name that no graph has belongs with the others of its column and namespace.
        usual = pl.col("graph").drop_nulls().mode().min().over(name.str.extract(r"^(\w+://[^/]*|\w+:)"))
        owner = usual.fill_null(_NO_GRAPH) if scope is None else ids.index(scope)
        sides.append(located.with_columns(pl.col("graph").fill_null(owner)))
    ends = pl.concat(sides)
    _check_unambiguous(alignment, ends)
    return ends


def _check_unambiguous(alignment: GivenPairs, ends: pl.DataFrame) -> None:
    pairs = ends.group_by("pair").agg(
        differ=pl.col("name").n_unique() > 1,
        in_target=(pl.col("found") & (pl.col("graph") == TARGET)).sum() == 2,
        in_several=pl.len() > 2,
    )
    ambiguous = len(pairs.filter("differ", "in_target", "in_several"))
    if ambiguous >= max(_AMBIGUOUS_PAIRS, len(pairs) / 10):
        raise InvalidInput(
            f"In {ambiguous:,} pairs of the alignment {alignment.id!r} both names occur in the target and one "
            "in a source too, as when graphs reuse ids. Say which graphs they belong to: "
            f"{spelt('head_in and tail_in', command_line='--alignment FILE,HEAD_IN,TAIL_IN')}."
        )


def _links(ends: pl.DataFrame) -> Ints:
    """`[n, 2]` nodes. Two names of one graph are linked only if the pair can mean nothing else."""
    heads, tails = (ends.filter(pl.col("side") == side) for side in ("head", "tail"))
    across = pl.col("graph") != pl.col("graph_right")
    links = heads.join(tails, on="pair").filter(across | ~across.any().over("pair"))
    return links.select("node", "node_right").to_numpy()


def _report(alignment: GivenPairs, ends: pl.DataFrame) -> AlignmentReport:
    unmatched = ends.filter(~pl.col("found"))["pair"].n_unique()
    return AlignmentReport(
        id=alignment.id, matched=len(alignment.pairs.triples) - unmatched, unmatched=unmatched
    )


def _components(links: Ints, num_nodes: int) -> Ints:
    matrix = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(num_nodes, num_nodes))
    labels: Ints = connected_components(matrix, directed=False)[1]
    return labels


def _merge(explicit: Ints, equal: Ints, num_nodes: int, num_targets: int) -> tuple[Ints, list[Ints]]:
    """Each node's entity, and the groups of target nodes (the first `num_targets`) that links would join.

    In such a group a node keeps only a direct link to one target node, and an alignment overrides a name.
    """
    links = np.sort(np.concatenate([explicit, equal]), axis=1)
    group = _components(links, num_nodes)
    clashing = np.bincount(group[:num_targets], minlength=num_nodes)[group] > 1
    frame = pl.DataFrame({"target": links[:, 0], "node": links[:, 1]})
    direct = (
        frame.with_columns(by_name=pl.int_range(pl.len()) >= len(explicit))
        .filter(clashing[links[:, 0]] & (links[:, 0] < num_targets) & (links[:, 1] >= num_targets))
        .filter(pl.col("by_name") == pl.col("by_name").min().over("node"))
        .filter(pl.col("target").n_unique().over("node") == 1)
    )
    kept = np.concatenate([links[~clashing[links[:, 0]]], direct.select("target", "node").to_numpy()])
    targets = np.flatnonzero(clashing[:num_targets])
    clashes = pl.DataFrame({"group": group[targets], "node": targets}).group_by("group", maintain_order=True)
    return _components(kept, num_nodes), [each.to_numpy() for each in clashes.agg("node")["node"]]


def _names_newcomers(target: Graph, source_members: list[Ints], num_named: int) -> bool:
    """Whether the alignments list entities that the target has yet to mention, and so say which belong in it.

    A graph lacks about as many entities as it mentions just once.
    """
    count = len(target.entities)
    once = np.flatnonzero(np.bincount(target.triples[:, ::2].ravel(), minlength=count) == 1)
    return bool(num_named - count > max(np.isin(once, np.concatenate(source_members)).sum() / 10, 2))


def _distinct_names(leaders: pl.DataFrame, ids: list[str]) -> pl.Series:
    """A source's name that means something else in another graph takes the source's id as a prefix."""
    name, graph = pl.col("name"), pl.col("graph")
    taken = ~name.is_first_distinct()
    prefixed = graph.replace_strict(dict(enumerate(ids)), return_dtype=pl.String) + ":" + name
    # Where many names clash the graphs reuse ids, and the rest would clash as the target grows.
    clashes = (taken | (taken.mean().over("graph") > 0.1)) & (graph != TARGET)
    while leaders["name"].is_duplicated().any():
        leaders, clashes = leaders.with_columns(name=pl.when(clashes).then(prefixed).otherwise(name)), taken
    return leaders["name"]
