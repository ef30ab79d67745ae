"""Scored links and their evidence, put into the user's own names and labels."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Protocol

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Floats, Ints
from kgserve.graph import COLUMNS
from kgserve.labels import LabelledGraph
from kgserve.pacing import checkpoint, paced

Row = dict[str, Any]


class ScoredLinks(Protocol):
    @property
    def triples(self) -> Ints: ...
    @property
    def score(self) -> Floats: ...
    @property
    def chance(self) -> Floats: ...
    @property
    def known(self) -> Bools: ...


class PathEvidence(Protocol):
    @property
    def path(self) -> Sequence[tuple[int, int, int]]: ...
    @property
    def backwards(self) -> Sequence[bool]: ...
    @property
    def support(self) -> int: ...
    @property
    def confidence(self) -> float: ...


def describe_links(
    graph: LabelledGraph, links: ScoredLinks, evidence: Sequence[Sequence[PathEvidence]] | None = None
) -> list[Row]:
    """One row for each link, as replies state it. `evidence` holds the paths behind each."""
    numbers = zip(links.score.tolist(), links.chance.tolist(), links.known.tolist(), strict=True)
    rows = describe_triples(graph, links.triples)
    for row, (score, chance, known) in zip(paced(rows), numbers, strict=True):
        row.update(score=score, probability=1.0 if known else chance, known=known)
        if known:
            row["probability_if_hidden"] = chance
    if evidence is not None:
        triples = [triple for paths in evidence for each in paths for triple in each.path]
        steps = iter(describe_triples(graph, np.array(triples, dtype=np.int32).reshape(-1, 3)))
        for row, paths in zip(rows, evidence, strict=True):
            row["explanation"] = [
                _describe_path(row, each, list(islice(steps, len(each.path)))) for each in paths
            ]
    return rows


def shown(row: Row, column: str) -> str:
    """The label of a row's head, relation or tail, or else its name."""
    text: str = row.get(f"{column}_label") or row[column]
    return text


def evidence_text(row: Row) -> list[str]:
    return [
        f"{path['text']} (confidence {path['confidence']:.2f}, support {path['support']})"
        if path["path"]
        else path["text"]
        for path in row.get("explanation", ())
    ] + list(row.get("text_evidence", ()))


def links_table(rows: Sequence[Row]) -> pl.DataFrame:
    """Ranked rows as a flat table for spreadsheets."""
    names = [f"{column}{suffix}" for column in COLUMNS for suffix in ("", "_label")]
    schema = {
        "rank": pl.Int64,
        **dict.fromkeys(names, pl.String),
        "probability": pl.Float64,
        "score": pl.Float64,
    }
    if rows and "reason" in rows[0]:
        schema |= {"probability_if_hidden": pl.Float64, "reason": pl.String}
    table = pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema=schema)
    for name in ("stated_by", "implied_by"):
        if rows and name in rows[0]:
            table = table.with_columns(pl.Series(name, [", ".join(row[name]) for row in rows]))
    return table.with_columns(
        evidence=pl.Series([" | ".join(evidence_text(row)) for row in rows], dtype=pl.String)
    )


def describe_triples(graph: LabelledGraph, triples: Ints) -> list[Row]:
    kinds = (graph.entities, graph.relations, graph.entities)
    names = zip(*(kind.names.take(triples[:, i]) for i, kind in enumerate(kinds)), strict=True)
    rows: list[Row] = [
        {"head": head, "relation": relation, "tail": tail} for head, relation, tail in paced(names)
    ]
    if graph.has_labels:
        labels = zip(*(kind.take(triples[:, i]) for i, kind in enumerate(kinds)), strict=True)
        for row, (head, relation, tail) in zip(paced(rows), labels, strict=True):
            row.update(head_label=head, relation_label=relation, tail_label=tail)
    return rows


def _describe_path(link: Row, evidence: PathEvidence, steps: list[Row]) -> Row:
    checkpoint()
    variables = ["X", *"ABCDEFGHIJKLMNOPQRSTUVW"[: len(steps) - 1], "Y"]
    atoms, text = [], shown(link, "head")
    for step, backwards, start, end in zip(steps, evidence.backwards, variables, variables[1:], strict=False):
        relation = shown(step, "relation")
        if backwards:
            atoms.append(f"{relation}({end}, {start})")
            text += f" <-[{relation}]- {shown(step, 'head')}"
        else:
            atoms.append(f"{relation}({start}, {end})")
            text += f" -[{relation}]-> {shown(step, 'tail')}"
    described = {
        "path": [[step[column] for column in COLUMNS] for step in steps],
        "text": text,
        "rule": f"{' & '.join(atoms)} => {shown(link, 'relation')}(X, Y)",
        "support": int(evidence.support),
        "confidence": float(evidence.confidence),
    }
    if "head_label" in link:
        described["labels"] = [[step[f"{column}_label"] for column in COLUMNS] for step in steps]
    return described
