"""From a file or a list to a graph, under one set of rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field

from kgserve.errors import InvalidInput, NotFound
from kgserve.files import headers
from kgserve.files.choosing import choose_table, has_ends, holds_nodes
from kgserve.files.columns import Choice, check_order, find_columns
from kgserve.files.formats import open_tables
from kgserve.files.node_columns import LabelChoice
from kgserve.files.nodes import NodeTable
from kgserve.files.owl import without_scaffolding
from kgserve.files.roles import for_graph, summarise
from kgserve.files.rows import EdgeRows
from kgserve.files.source import Hints, naming_file
from kgserve.files.table import Table, cell, check_lengths, explain_gap, lacks_name
from kgserve.graph import COLUMNS, Graph
from kgserve.limits import DEFAULT_LIMITS, FileLimits, enforce
from kgserve.replies.graphs import LabelReport
from kgserve.spelling import option


class ReadReport(BaseModel):
    """What became of a file's rows: `rows` is `kept` plus `merged` plus all of `set_aside`."""

    format: str
    columns: dict[str, str | None] = Field(
        description="The column read as head, relation and tail: its name, or its position from 1."
    )
    rows: int = Field(description="Rows of data.")
    kept: int = Field(description="Rows that became a triple.")
    merged: int = Field(description="Rows that repeat another.")
    set_aside: dict[str, int] = Field(description="Rows that state no link, by reason.")
    skipped: dict[str, int] = Field(
        description="Lines that are not data: header, title, comment or blank; and whole tables."
    )
    mirrored: int = Field(description="Triples added as the other direction of an undirected row.")
    self_loops: int = Field(description="Triples, all kept, whose head is their tail.")
    labels: LabelReport | None = Field(description="What the file says of its nodes, if anything.")


def read_graph(path: Path, **options: Any) -> tuple[Graph, ReadReport]:
    """`read_labelled` for those who need only the triples."""
    return read_labelled(path, **options)[:2]


def read_labelled(
    path: Path,
    *,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    symmetric: Sequence[str] = (),
    limits: FileLimits = DEFAULT_LIMITS,
    **options: Any,
) -> tuple[Graph, ReadReport, pl.DataFrame | None]:
    """A graph in any supported format, with its label table if the file has one. `options` are those of `Hints`."""
    choice = Choice(head, relation, tail)
    hints = Hints(**options, columns=choice)
    with open_tables(path, hints, limits) as tables:
        table, others = choose_table(tables, hints, edges=True)
        frame, rows = read_edges(table, choice, hints.header, limits)
        if frame.is_empty():
            reasons = ", ".join(f"{count:,} ({reason})" for reason, count in (+table.set_aside).items())
            raise InvalidInput(f"No row states a link. Set aside: {reasons}.")
        if not any(choice):
            check_order(rows.layout, rows.columns, frame)
        graph = Graph.from_frame(frame, symmetric=[name.strip() for name in symmetric])
        kept = len(graph.triples)
        if frame["undirected"].any():
            mirrors = frame.filter("undirected").rename({"head": "tail", "tail": "head"})
            graph = Graph.from_frame(pl.concat([frame, mirrors], how="diagonal"), symmetric=graph.symmetric)
        check_limits(graph, limits)
        _check_symmetric(graph)
        columns = _read_nodes(rows, others, graph)
    labels = for_graph(rows.said, graph, limits)
    report = ReadReport(
        format=table.format,
        columns={
            role: None if i is None else rows.layout.title(i) for role, i in rows.columns._asdict().items()
        },
        rows=len(frame) + table.set_aside.total(),
        kept=kept,
        merged=len(frame) - kept,
        set_aside=+table.set_aside,
        skipped=+table.skipped,
        mirrored=len(graph.triples) - kept,
        self_loops=int((graph.triples[:, 0] == graph.triples[:, 2]).sum()),
        labels=summary if (summary := summarise(labels, graph, columns)).values else None,
    )
    return graph, report, None if labels.is_empty() else labels


def read_edges(
    table: Table, choice: Choice, header: bool | None, limits: FileLimits
) -> tuple[pl.DataFrame, EdgeRows]:
    layout, columns = find_columns(table, choice, header)
    rows = EdgeRows(layout, columns, limits)
    frame = rows.read(chosen=bool(choice.head and choice.tail))
    if table.set_aside["no_edge"] and not any(choice):
        # Records that seem to hold no edge may only call its ends something else.
        about_ends = {
            i for end in (columns.head, columns.tail) for i in headers.beside(table.names or (), end).values()
        }
        names = [name for i, name in enumerate(table.names or ()) if i not in {*columns, *about_ends}]
        for head, tail in headers.find_ends(names):
            raise layout.unsure(
                f"Some rows have {names[head]!r} and {names[tail]!r} as their ends. Use one naming."
            )
    return without_scaffolding(frame, rows) if table.is_rdf else frame, rows


def clean_triples(rows: Sequence[Sequence[str]], *, limits: FileLimits = DEFAULT_LIMITS) -> pl.DataFrame:
    """Triples given as lists, under the same rules for names as a file's."""
    enforce(limits, "max_triples", len(rows), "triples")
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or len(row) != 3:
            raise InvalidInput(f"Triple {number} must have three names: head, relation and tail.")
    try:
        batch = pl.DataFrame([pl.Series(str(i), [row[i] for row in rows], pl.String) for i in range(3)])
    except (TypeError, UnicodeError) as error:
        raise InvalidInput(f"Every name must be Unicode text: {error}") from None
    names = {role: cell(batch, i) for i, role in enumerate(COLUMNS)}
    frame = batch.with_row_index("line", 1).select("line", **names)
    check_lengths(frame, "Triple", limits)
    for gap in frame.filter(lacks_name(*COLUMNS)).head(1).iter_rows(named=True):
        raise InvalidInput(f"Triple {gap['line']} {explain_gap(gap, COLUMNS)}")
    return frame.select(COLUMNS)


def check_limits(graph: Graph, limits: FileLimits) -> None:
    enforce(limits, "max_triples", len(graph.triples), "triples")
    enforce(limits, "max_relations", len(graph.relations), "relations")
    for names in (graph.entities, graph.relations):
        longest = names.series.str.len_chars().to_numpy().max(initial=0)
        enforce(limits, "max_name_length", int(longest), "characters in a name")


def _check_symmetric(graph: Graph) -> None:
    try:
        for name in graph.symmetric:
            graph.relations.index(name)
    except NotFound as error:
        raise InvalidInput(
            f"The option {option('symmetric')} must name a relation of the file. {error}"
        ) from None


def _read_nodes(rows: EdgeRows, others: dict[str, Table], graph: Graph) -> dict[str, str | None]:
    """Add to `rows` what the rows without an edge and the file's other tables say. Returns the columns read."""
    layout, found = rows.layout, []
    if rows.node_rows:
        names = layout.table.names or layout.names
        mixed = replace(layout, names=names, width=len(names) if names else layout.width)
        found.append((NodeTable(mixed, pl.concat(rows.node_rows, how="diagonal"), graph), True))
    for name, table in others.items():
        # Unnamed columns that hold the graph's names are as likely to be more of its triples.
        if table.peek() and (holds_nodes(name) or (table.names and not has_ends(table))):
            with naming_file(name):
                found.append((NodeTable.of(table, graph, rows.limits), holds_nodes(name) or len(others) == 1))
        else:
            layout.table.skipped["table"] += bool(table.peek())
    columns: dict[str, str | None] = {}
    for nodes, sure in found:
        id = nodes.find_id()
        if (id is not None and (sure or id in nodes.called(headers.NAME))) or (
            id is None and sure and nodes.counts_rows()
        ):
            labels, read = nodes.read(id, LabelChoice())
            rows.said.append(labels)
            columns = read | {role: title for role, title in columns.items() if title}
        elif nodes.layout.table is not layout.table:
            layout.table.skipped["table"] += 1
    return columns
