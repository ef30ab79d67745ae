"""From a file or a list to a graph, under one set of rules."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from pydantic import BaseModel, Field

from kgserve.errors import InvalidInput, NotFound
from kgserve.files import headers
from kgserve.files.columns import DIRECTIONS, Choice, Columns, check_order, find_columns, unsure
from kgserve.files.formats import open_table
from kgserve.files.layout import Layout
from kgserve.files.source import open_source
from kgserve.files.table import cell, check_names
from kgserve.graph import COLUMNS, Graph
from kgserve.limits import DEFAULT_LIMITS, FileLimits, enforce
from kgserve.spelling import option

DEFAULT_RELATION = "linked_to"
_RELATION_NAMES = headers.RELATION + headers.MAYBE_RELATION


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
    skipped: dict[str, int] = Field(description="Lines that are not data: header, title, comment or blank.")
    mirrored: int = Field(description="Triples added as the other direction of an undirected row.")
    self_loops: int = Field(description="Triples, all kept, whose head is their tail.")


def read_graph(
    path: Path,
    *,
    filename: str | None = None,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    symmetric: Sequence[str] = (),
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limits: FileLimits = DEFAULT_LIMITS,
) -> tuple[Graph, ReadReport]:
    """Read a graph in any supported format; `filename` stands in for the name of `path`."""
    choice = Choice(head, relation, tail)
    with (
        open_source(path, filename, encoding, limits) as source,
        open_table(source, separator=separator, sheet=sheet) as table,
    ):
        layout, columns = find_columns(table, choice, header)
        frame = pl.concat([_triples(batch, layout, columns, limits) for batch in layout.batches(limits)])
    if table.set_aside["no_edge"] and not any(choice):
        _check_one_naming(layout, columns)
    if frame.is_empty():
        raise InvalidInput(f"No row states a link. Set aside: {dict(+table.set_aside)}.")
    if layout.names is None and columns.relation is not None and not any(choice):
        check_order(layout, frame)
    graph = Graph.from_frame(frame, symmetric=[name.strip() for name in symmetric])
    kept = len(graph.triples)
    if frame["undirected"].any():
        mirrors = frame.filter("undirected").rename({"head": "tail", "tail": "head"})
        graph = Graph.from_frame(pl.concat([frame, mirrors], how="diagonal"), symmetric=graph.symmetric)
    check_limits(graph, limits)
    try:
        for name in graph.symmetric:
            graph.relations.index(name)
    except NotFound as error:
        raise InvalidInput(
            f"The option {option('symmetric')} must name a relation of the file. {error}"
        ) from None
    return graph, ReadReport(
        format=table.format,
        columns={role: None if i is None else layout.title(i) for role, i in columns._asdict().items()},
        rows=len(frame) + table.set_aside.total(),
        kept=kept,
        merged=len(frame) - kept,
        set_aside=+table.set_aside,
        skipped=+table.skipped,
        mirrored=len(graph.triples) - kept,
        self_loops=int((graph.triples[:, 0] == graph.triples[:, 2]).sum()),
    )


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
    check_names(frame, "Triple", limits)
    if gap := _first_gap(frame):
        raise InvalidInput(f"Triple {gap}.")
    return frame.select(COLUMNS)


def check_limits(graph: Graph, limits: FileLimits) -> None:
    enforce(limits, "max_triples", len(graph.triples), "triples")
    enforce(limits, "max_relations", len(graph.relations), "relations")
    for names in (graph.entities, graph.relations):
        longest = names.series.str.len_chars().to_numpy().max(initial=0)
        enforce(limits, "max_name_length", int(longest), "characters in a name")


def _triples(batch: pl.DataFrame, layout: Layout, columns: Columns, limits: FileLimits) -> pl.DataFrame:
    table = layout.table

    def says(names: list[str], *values: str) -> pl.Expr:
        positions = (
            i for i in headers.find_all(table.names or layout.names or (), names) if i not in columns
        )
        matches = (cell(batch, i).str.to_lowercase().is_in(values).fill_null(False) for i in positions)
        return pl.any_horizontal(False, *matches)

    frame = (
        batch.lazy()
        .select(
            "line",
            **{role: cell(batch, i) for role, i in columns._asdict().items()},
            negated=says(headers.NEGATION, "not", "true", "yes", "y", "1", "1.0"),
            undirected=says(headers.DIRECTION, "undirected") | says(["directed"], "false", "no", "0"),
        )
        .collect()
    )
    edges = frame.filter(pl.any_horizontal(pl.col(COLUMNS).is_not_null()))
    stated = edges.filter(~pl.col("negated"))
    table.set_aside.update(no_edge=len(frame) - len(edges), negated=len(edges) - len(stated))
    if columns.relation is None:
        _check_no_relation(batch, layout, columns)
        stated = stated.with_columns(relation=pl.lit(DEFAULT_RELATION))
    check_names(stated, table.unit, limits)
    if gap := _first_gap(stated):
        raise InvalidInput(f"{table.unit} {gap}. {layout.preview()}")
    return stated.select(*COLUMNS, "undirected")


def _check_no_relation(batch: pl.DataFrame, layout: Layout, columns: Columns) -> None:
    """The first rows had no relation, but later ones might."""
    for i in set(headers.find_all(layout.table.names or layout.names or (), _RELATION_NAMES)) - set(columns):
        named = ~cell(batch, i).str.to_lowercase().is_in(DIRECTIONS) & cell(batch, columns.head).is_not_null()
        for line in batch.filter(named)["line"].head(1):
            raise unsure(layout, f"{layout.table.unit} {line} has a relation, but the first rows have none.")


def _check_one_naming(layout: Layout, columns: Columns) -> None:
    """Records that seem to hold no edge may only call its ends something else."""
    names = [name for i, name in enumerate(layout.table.names or ()) if i not in columns]
    for head, tail in headers.find_ends(names):
        raise unsure(
            layout, f"Some rows have {names[head]!r} and {names[tail]!r} as their ends. Use one naming."
        )


def _first_gap(frame: pl.DataFrame) -> str | None:
    if not any(frame[role].has_nulls() for role in COLUMNS):
        return None
    row = frame.filter(pl.any_horizontal(pl.col(COLUMNS).is_null())).row(0, named=True)
    has = " and ".join(f"{role} {row[role][:60]!r}" for role in COLUMNS if row[role])
    lacks = " or ".join(role for role in COLUMNS if not row[role])
    return f"{row['line']} has {f'{has} but ' if has else ''}no {lacks}"
