"""Where each added fact came from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from kgserve.graph import COLUMNS, Graph
from kgserve.labels import LabelledGraph
from kgserve.links import Row, describe_links
from model.results import Evidence
from model.transfer.alignment import TARGET, AlignedGraphs
from model.transfer.candidates import CandidateRows, Proposals
from model.transfer.deciding import Decision

# A rule much weaker than a fact's best one is no reason for it.
_LEAST_SHARE_OF_BEST = 0.25


def find_reasons(candidates: Proposals, view: CandidateRows, decision: Decision) -> pl.DataFrame:
    """For each `link` and `graph`, the best rule that fired. `states` says that it is the fact in other words."""
    short, support = pl.col("length") == 1, pl.col("support")
    translates = short & (support == support.max().over("graph", "first_role", "length"))
    rules = candidates.rules.with_columns(
        length=candidates.length, support=view.support.astype(int), confidence=view.confidence
    ).with_columns(states=(pl.col("graph") != TARGET) & (pl.col("same_name") | translates))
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
            parts.append(tables[id])
        elif id in tables:
            found = graph.entities.find_all(tables[id]["name"])
            new = (found >= 0) & (members[found] >= len(world.members[TARGET]))
            parts.append(tables[id].with_columns(name=world.names.gather(members[found])).filter(new))
    return pl.concat(parts).unique(maintain_order=True) if parts else None
