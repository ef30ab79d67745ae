"""Where each added fact came from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph, as_label_table
from kgserve.links import Row, describe_links
from model.results import Evidence
from model.transfer.alignment import TARGET, AlignedGraphs
from model.transfer.candidates import CandidateRows, Proposals
from model.transfer.deciding import Decision

# A rule much weaker than a fact's best one is no reason for it.
_LEAST_SHARE_OF_BEST = 0.25
_LEAST_TRANSLATED = 2


def find_reasons(candidates: Proposals, view: CandidateRows, decision: Decision) -> pl.DataFrame:
    """For each `link` and `graph`, the best rule that fired. `states` says that it is the fact in other words."""
    rules = candidates.rules.with_columns(
        length=candidates.length, support=view.support.astype(int), confidence=view.confidence
    )
    rules = rules.with_columns(states=_states(rules, np.bincount(candidates.triples[view.kept, 1])))
    return (
        pl.DataFrame({"candidate": decision.rows.astype(np.uint32)})
        .with_row_index("link")
        .join(
            candidates.firings.filter(view.paths > 0).select("candidate", "rule", "first", "second"),
            on="candidate",
        )
        .join(rules, on="rule")
        .filter(
            pl.col("states")
            | (pl.col("confidence") >= _LEAST_SHARE_OF_BEST * pl.col("confidence").max().over("link"))
        )
        .sort("link", "states", "confidence", "rule", descending=[False, True, True, False])
        .unique(["link", "graph"], keep="first", maintain_order=True)
    )


def _states(rules: pl.DataFrame, facts: Ints) -> pl.Series:
    """Whether each rule only translates: its source's relation is the target's, and does not just go with it.

    That is so of namesakes. Two relations without a namesake must each be the other's closest counterpart.
    facts: `[num_relations]` the number that the target states of each.
    """
    support, direct = pl.col("support"), (pl.col("graph") != TARGET) & (pl.col("length") == 1)
    # Relations that are merely numbered alike explain far less than the best rules do.
    best = (support * direct).max().over("graph", "relation")
    margin = (support - _LEAST_SHARE_OF_BEST * pl.col("best")) * pl.col("same_name")
    rules = rules.with_columns(best=best, facts=facts[rules["relation"].to_numpy()]).with_columns(
        source=pl.col("first_role") // 2,
        namesake=pl.col("same_name") & (margin.sum().over("graph") >= 0),
        fit=direct * pl.col("confidence") * support / pl.col("facts"),
    )
    unnamed, closest = pl.lit(True), direct & (support >= _LEAST_TRANSLATED)
    for relation in ("source", "relation"):
        unnamed &= ~pl.col("namesake").any().over("graph", relation)
        closest &= pl.col("fit") == pl.col("fit").max().over("graph", relation)
    return rules.select(pl.col("namesake") | (unnamed & closest)).to_series()


def describe_additions(
    world: AlignedGraphs, decision: Decision, reasons: pl.DataFrame, labels: pl.DataFrame | None
) -> list[Row]:
    """Rows of links. Paths use the output's entity names, and `id:name` for a source's relations."""
    links = decision.links
    if not len(links):
        return []
    relations = [
        graph.relations.series if position == TARGET else f"{id}:" + graph.relations.series
        for position, (id, graph) in enumerate(zip(world.ids, world.graphs, strict=True))
    ]
    offsets = np.cumsum([0, *map(len, relations)])
    steps = np.zeros((len(reasons), 2, 3), np.int64)
    for graph, indexed in enumerate(world.indexed):
        own = (reasons["graph"] == graph).to_numpy()
        steps[own] = indexed.triples[reasons.select("first", "second").to_numpy()[own]] + [
            0,
            offsets[graph],
            0,
        ]
    triples, names = (
        np.concatenate([links.triples, steps.reshape(-1, 3)]),
        (world.names, pl.concat(relations), world.names),
    )
    frame = pl.DataFrame({column: names[i].gather(triples[:, i]) for i, column in enumerate(COLUMNS)})
    shown = Graph.from_frame(frame)
    triples = shown.find_triples(frame)
    heads, walked = triples[: len(links), 0].tolist(), triples[len(links) :].reshape(-1, 2, 3).tolist()

    evidence: list[list[Evidence]] = [[] for _ in heads]
    origins: list[list[tuple[int, bool]]] = [[] for _ in heads]
    for reason, path in zip(reasons.iter_rows(named=True), walked, strict=True):
        link, path = reason["link"], path[: reason["length"]]
        evidence[link].append(_walk_from(heads[link], path, reason["support"], reason["confidence"]))
        origins[link].append((reason["graph"], reason["states"]))
    rows = describe_links(
        LabelledGraph.align(shown, labels), replace(links, triples=triples[: len(links)]), evidence
    )
    for row, origin in zip(rows, origins, strict=True):
        row["sources"] = [world.ids[graph] for graph, _ in origin if graph != TARGET]
        row["stated_by"] = [world.ids[graph] for graph, states in origin if states]
        row["implied_by"] = [id for id in row["sources"] if id not in row["stated_by"]]
        for path, (graph, _) in zip(row["explanation"], origin, strict=True):
            path["graph"] = world.ids[graph]
    return rows


def _walk_from(node: int, path: list[list[int]], support: int, confidence: float) -> Evidence:
    if node not in path[0][::2]:  # the link is the mirror of its candidate
        path = path[::-1]
    backwards = []
    for head, _, tail in path:
        backwards.append(head != node)
        node = head if backwards[-1] else tail
    return Evidence(tuple((h, r, t) for h, r, t in path), tuple(backwards), support, confidence)


def merge_labels(world: AlignedGraphs, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame | None:
    """The target's labels, and the sources' for the entities that the target lacks, under the output's names."""
    parts = []
    for position, (id, graph, members) in enumerate(zip(world.ids, world.graphs, world.members, strict=True)):
        if id in tables and position == TARGET:
            parts.append(as_label_table(tables[id]))
        elif id in tables:
            table = as_label_table(tables[id]).filter(kind="entity")
            found = graph.entities.find_all(table["name"])
            new = (found >= 0) & (members[found] >= len(world.members[TARGET]))
            parts.append(table.with_columns(name=world.names.gather(members[found])).filter(new))
    return pl.concat(parts).unique(maintain_order=True) if parts else None
