"""Tables with a row for each node."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl

from kgserve.files import headers
from kgserve.files.headers import Role
from kgserve.files.layout import Layout, find_layout
from kgserve.files.node_columns import LabelChoice, find_roles, has_definitions
from kgserve.files.roles import statements, with_roles
from kgserve.files.table import SAMPLE_ROWS, Row, Table, cell, explain_gap, lacks_name
from kgserve.files.values import ENOUGH_ROWS, look_of, repeats
from kgserve.graph import Graph
from kgserve.labels import LABEL_SCHEMA, NO_LABELS
from kgserve.limits import FileLimits

# These say nothing of a node: a data frame's nameless index, how it is drawn, and what kind of record it is.
_IDLE_COLUMN = re.compile(r"^$|^(viz|graphics|position|style|itemStyle)\.|\bselected$")
_IDLE_VALUES = {"node", "nodes", "entity"}


@dataclass(frozen=True)
class NodeTable:
    """rows: all of the data, as one batch. uploaded: whether it came by itself, not in a graph's file."""

    layout: Layout
    rows: pl.DataFrame
    graph: Graph
    uploaded: bool = False

    @classmethod
    def of(cls, table: Table, graph: Graph, limits: FileLimits, header: bool | None = None) -> Self:
        layout = find_layout(table, header, partial(_is_header, graph))
        if layout.names is None and layout.width > 1:
            # A count or a title may come first, and most names may lack a type.
            layout = layout.without_titles()
            layout = replace(layout, width=3) if layout.width == 2 < table.sure_width else layout
        return cls(layout, pl.concat(layout.batches(limits), how="diagonal"), graph)

    def find_id(self) -> int | None:
        """The column that holds the graph's names: one that is called so, or else the one that has the most."""
        hits, called = {}, self.called(headers.NAME)
        for i in range(self.layout.width):
            values = self._column(i).unique()
            found = (self.graph.entities.find_all(values) >= 0) | (self.graph.relations.find_all(values) >= 0)
            # Types and small counts may coincide with names.
            if found.any() and (
                i in called or 2 * len(values) > len(self.rows) or (i == 0 and self.uploaded)
            ):
                hits[i] = int(found.sum())
        most = max(hits.values(), default=0)
        if called := [i for i in called if 2 * hits.get(i, 0) > most]:
            return called[0]
        by_position = not self.uploaded and most < len(self.graph.entities) and self.counts_rows()
        return None if by_position else max(hits, key=hits.__getitem__, default=None)

    def counts_rows(self) -> bool:
        """Whether the edges may refer to the rows by their position from 0."""
        positions = pl.int_range(len(self.rows), eager=True).cast(pl.String)
        kinds = (self.graph.entities, self.graph.relations) if self.uploaded else (self.graph.entities,)
        return any(names.series.is_in(positions.implode()).all() for names in kinds)

    def called(self, words: list[str]) -> list[int]:
        return headers.find_all([headers.unwrapped(name) for name in self.layout.names or ()], words)

    def read(self, id: int | None, choice: LabelChoice) -> tuple[pl.DataFrame, dict[str, str | None]]:
        """A label table whose `kind` may be null, and the columns that were read. Without `id`, rows are counted."""
        layout, names = (
            self.layout,
            pl.int_range(pl.len()).cast(pl.String) if id is None else cell(self.rows, id),
        )
        rows = self.rows.with_columns(name=names)
        if self.uploaded:
            explain = partial(explain_gap, columns=["name"])
            rows = layout.table.without(
                rows, lacks_name("name"), lambda row: f"{explain(row)} {layout.preview()}"
            )
        columns: dict[str, str | None] = dict.fromkeys(LabelChoice._fields)
        columns["id"] = "(position)" if id is None else layout.title(id)
        used = (i for i in range(layout.width) if not (layout.names and _IDLE_COLUMN.search(layout.names[i])))
        samples = {i: self._column(i).head(SAMPLE_ROWS).to_list() for i in used if i != id}
        samples = {
            i: values for i, values in samples.items() if not _IDLE_VALUES.issuperset(map(str.lower, values))
        }
        if not any(choice[1:]) and (long := self._read_long(rows, samples)) is not None:
            return long, columns
        roles, parts = find_roles(layout, id, samples, choice, uploaded=self.uploaded), [NO_LABELS]
        titles = {i: headers.unwrapped(layout.title(i)) for i in samples | roles}
        for i, title in titles.items():
            role, values = (
                roles[i].name if i in roles else None,
                rows.select("name", value=cell(self.rows, i)),
            )
            if (
                role == "label"
                and len(titles) == 1
                and not layout.names
                and has_definitions(samples.get(i, []))
            ):
                halves = pl.col("value").str.splitn(", ", 2).struct
                parts.append(statements(values.with_columns(value=halves[1]), pl.lit("description")))
                values, columns["description"] = values.with_columns(value=halves[0]), title
            if not self.uploaded:
                values = values.filter(pl.col("name") != pl.col("value"))
            parts.append(statements(values, pl.lit(title), split=role in ("type", "alias")))
            if role:
                key = "aliases" if role == "alias" else role
                columns[key] = ", ".join(filter(None, [columns[key], layout.title(i)]))
        known = {titles[i]: roles[i] for i in roles} | (
            {} if layout.names else {"description": Role("description")}
        )
        return with_roles(pl.concat(parts), known), columns

    def _column(self, position: int) -> pl.Series:
        return self.rows.select(cell(self.rows, position)).to_series().drop_nulls()

    def _read_long(self, rows: pl.DataFrame, samples: dict[int, list[str]]) -> pl.DataFrame | None:
        """A table with a row for each value, as label tables are exported."""
        found = {word: i for word in LABEL_SCHEMA for i in self.called([word])}
        if not self.layout.names and list(samples) == [1, 2] and len(samples[1]) >= ENOUGH_ROWS:
            numeric = repeats(samples[1]) and look_of(samples[2]) in ("whole", "measure")
            found = {"attribute": 1, "value": 2} if numeric else {}
        if not found.keys() >= {"attribute", "value"}:
            return None
        cells = {word: cell(self.rows, found.get(word)) for word in LABEL_SCHEMA} | {"name": pl.col("name")}
        table = rows.select(**cells).drop_nulls(["name", "attribute", "value"])
        if table["kind"].is_in(["entity", "relation"]).fill_null(False).all():
            return table
        return with_roles(table.with_columns(kind=pl.lit(None, pl.String)))


def _is_header(graph: Graph, row: Row, below: list[Row]) -> bool:
    words = [headers.plain(text) for text in row.cells if text]
    known = {text for text in row.cells if headers.plain(text) in headers.KNOWN or headers.role_of(text)}
    known = {text for text in known if len(text) > 1}
    if len(known) >= 2 or (words[0].isalpha() and words[1:2] in ([f"{words[0]}label"], [f"{words[0]}name"])):
        return True
    in_graph = any(
        names.find(text) is not None for text in row.cells for names in (graph.entities, graph.relations)
    )
    if in_graph or (len(words) < 2 and any(len(each.cells) > 1 for each in below)):
        return False
    # Any other first row may be about a name that the graph lacks, unless it is the only one without digits.
    digits = [any(map(str.isdigit, each.cells[0])) for each in (row, *below)]
    return bool(known) or (len(digits) > 2 and not digits[0] and all(digits[1:]))
