"""Tables with a row for each node: which column is the id, and what the others say."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from kgserve.errors import InvalidInput
from kgserve.files import headers
from kgserve.files.headers import Role
from kgserve.files.layout import Layout, find_layout
from kgserve.files.roles import statements, with_roles
from kgserve.files.table import SAMPLE_ROWS, Row, Table, cell, explain_gap, lacks_name
from kgserve.files.values import look_of, mean_words, repeats
from kgserve.graph import Graph
from kgserve.limits import FileLimits
from kgserve.spelling import spelt

# How a drawing shows a node, which says nothing of the node.
_DRAWING = re.compile(r"(viz|graphics|position|style|itemStyle)\.|selected$")
# With fewer rows, that values repeat is no evidence of what they are.
_ENOUGH_ROWS = 20
_DESCRIPTION_WORDS, _PARAGRAPH_WORDS = 3, 20


class LabelChoice(NamedTuple):
    """The user's options: each a column's name or its position from 1."""

    id: str | None = None
    label: str | None = None
    description: str | None = None
    aliases: str | None = None
    type: str | None = None


@dataclass(frozen=True)
class NodeTable:
    """rows: all of the data, as one batch. uploaded: whether it came by itself, not in a graph's file."""

    layout: Layout
    rows: pl.DataFrame
    graph: Graph
    uploaded: bool = False

    @classmethod
    def of(
        cls,
        table: Table,
        graph: Graph,
        limits: FileLimits,
        header: bool | None = None,
        *,
        uploaded: bool = False,
    ) -> "NodeTable":
        layout = find_layout(table, header, partial(_is_header, graph))
        if layout.names is None and layout.width > 1:
            first = next(
                i for i, row in enumerate(layout.rows) if len(row.cells) > 1
            )  # Below a count or a title.
            # Most names may lack a type.
            width = 3 if layout.width == 2 < table.sure_width else layout.width
            layout = replace(
                layout, above=layout.above + layout.rows[:first], rows=layout.rows[first:], width=width
            )
        return cls(layout, pl.concat(layout.batches(limits), how="diagonal"), graph, uploaded)

    def find_id(self) -> int | None:
        """The column that holds the graph's names: one that is called so, or else the one that has the most."""
        layout, hits = self.layout, {}
        for i in range(layout.width):
            values = self._column(i).drop_nulls().unique()
            found = (self.graph.entities.find_all(values) >= 0) | (self.graph.relations.find_all(values) >= 0)
            # Types and small counts may coincide with names.
            if found.any() and (i == 0 or 2 * len(values) > len(self.rows) or self.is_called_id(i)):
                hits[i] = int(found.sum())
        most = max(hits.values(), default=0)
        called = [i for i in headers.find_all(self._titles(), headers.NAME) if 2 * hits.get(i, 0) > most]
        return next(iter(called), None) if called else max(hits, key=hits.__getitem__, default=None)

    def counts_rows(self) -> bool:
        """Whether the edges may refer to the rows by their position from 0."""
        positions = pl.int_range(len(self.rows), eager=True).cast(pl.String)
        return bool(self.graph.entities.series.is_in(positions.implode()).all())

    def read(self, id: int | None, choice: LabelChoice) -> tuple[pl.DataFrame, dict[str, str | None]]:
        """A label table whose `kind` may be null, and the columns that were read. Without `id`, rows are counted."""
        layout, rows = self.layout, self.rows
        rows = rows.with_columns(
            name=pl.int_range(pl.len()).cast(pl.String) if id is None else cell(rows, id)
        )
        if self.uploaded:
            rows = layout.table.without(
                rows, lacks_name("name"), lambda row: f"{explain_gap(row, ['name'])} {layout.preview()}"
            )
        columns: dict[str, str | None] = dict.fromkeys(LabelChoice._fields)
        columns["id"] = "(position)" if id is None else layout.title(id)
        samples = {
            i: self._column(i).drop_nulls().head(SAMPLE_ROWS).to_list()
            for i in range(layout.width)
            if i != id
        }
        # A column without a name is a data frame's index, and "node" is what a record is, not its type.
        samples = {
            i: values
            for i, values in samples.items()
            if set(values) - {"node"}
            and (not layout.names or (layout.names[i] and not _DRAWING.match(layout.names[i])))
        }
        if not any(choice[1:]) and (long := self._read_long(rows, samples)) is not None:
            return long, columns
        roles, parts = self._find_roles(id, samples, choice), []
        titles = {i: headers.unwrapped(layout.title(i)) for i in samples | roles}
        for i, title in titles.items():
            role = roles[i].name if i in roles else None
            values = rows.select("name", value=cell(self.rows, i))
            if (
                role == "label"
                and len(titles) == 1
                and not layout.names
                and _has_definitions(samples.get(i, []))
            ):
                halves = pl.col("value").str.splitn(", ", 2).struct
                parts.append(statements(values.with_columns(value=halves[1]), pl.lit("")))
                values, columns["description"] = values.with_columns(value=halves[0]), layout.title(i)
            if not self.uploaded:
                values = values.filter(pl.col("name") != pl.col("value"))
            parts.append(statements(values, pl.lit(title), split=role in ("type", "alias")))
            if role:
                key = "aliases" if role == "alias" else role
                columns[key] = ", ".join(filter(None, [columns[key], layout.title(i)]))
        table = pl.concat([statements(rows.clear().with_columns(value="name"), pl.lit("")), *parts])
        return with_roles(table, {"": Role("description")} | {titles[i]: roles[i] for i in roles}), columns

    def unsure(self) -> InvalidInput:
        fix = spelt(" Or choose them with the options of those names.", command_line="")
        return InvalidInput(
            f"It is not evident which columns are id, label, description, aliases and type. {self.layout.preview()} "
            f"Give the table a header with those words; all but id may be left out.{fix}"
        )

    def _column(self, position: int) -> pl.Series:
        return self.rows.select(cell(self.rows, position)).to_series()

    def _titles(self) -> list[str]:
        return [headers.unwrapped(name) for name in self.layout.names or ()]

    def is_called_id(self, position: int) -> bool:
        return position in headers.find_all(self._titles(), headers.NAME)

    def _read_long(self, rows: pl.DataFrame, samples: dict[int, list[str]]) -> pl.DataFrame | None:
        """A table with a row for each value, as label tables are exported."""
        found = {
            word: i
            for word in ("kind", "attribute", "value", "language")
            for i in headers.find_all(self._titles(), [word])
        }
        if not self.layout.names and list(samples) == [1, 2] and len(samples[1]) >= _ENOUGH_ROWS:
            numeric = repeats(samples[1]) and look_of(samples[2]) in ("whole", "measure")
            found = {"attribute": 1, "value": 2} if numeric else {}
        if not found.keys() >= {"attribute", "value"}:
            return None
        kind, attribute, value, language = (
            cell(self.rows, found.get(word)) for word in ("kind", "attribute", "value", "language")
        )
        rows = rows.select("name", kind=kind, attribute=attribute, value=value, language=language)
        own = rows["kind"].is_in(["entity", "relation"]).all(ignore_nulls=False)
        table = rows.select(
            pl.col("kind") if own else pl.lit(None, pl.String).alias("kind"),
            *rows.columns[:1],
            *rows.columns[2:],
        )
        table = table.drop_nulls(["attribute", "value"])
        return table if own else with_roles(table)

    def _find_roles(
        self, id: int | None, samples: dict[int, list[str]], choice: LabelChoice
    ) -> dict[int, Role]:
        layout, names = self.layout, self.layout.names
        chosen = {
            layout.position(column): Role(role, -1)
            for role, column in zip(("label", "description", "alias", "type"), choice[1:], strict=True)
            if column
        }
        free = {i: values for i, values in samples.items() if i not in chosen}
        roles: dict[int, Role] = {}
        if names:
            # As in "gene" and "gene_name".
            short = {} if id is None else {i: words for words, i in headers.beside(names, id).items()}
            roles = {
                i: role
                for i in free
                if (role := headers.role_of(names[i]) or headers.role_of(short.get(i, "")))
            }
            labels = [i for i, role in roles.items() if role.name == "label"]
            for i in labels:
                # Graph databases call a type a label.
                if (
                    headers.plain(names[i]) == "label"
                    and repeats(free[i])
                    and (len(labels) > 1 or not self.uploaded)
                ):
                    roles[i] = Role("type", len(headers.TYPE))
            types = sorted((role.rank, i) for i, role in roles.items() if role.name == "type")
            roles = {i: role for i, role in roles.items() if role.name != "type" or i == types[0][1]}
        elif layout.width > 3 and not chosen:
            raise self.unsure()
        texts = [
            i for i, values in free.items() if i not in roles and look_of(values) not in ("whole", "measure")
        ]
        texts = [i for i in texts if not (self.is_called_id(i) and look_of(free[i]) == "codes")]
        lacks_label = all(role.name != "label" for role in (roles | chosen).values())
        if not names and not chosen:
            for position, i in enumerate(free):
                roles[i] = _role_by_values(free[i], first=position == 0 and i < 2)
        elif self.uploaded and lacks_label and len(texts) == 1 and not repeats(free[texts[0]]):
            roles[texts[0]] = _role_by_values(free[texts[0]], first=True)
        taken = {role.name for role in chosen.values()}
        return {i: role for i, role in roles.items() if role.name not in taken} | chosen


def _role_by_values(values: list[str], *, first: bool) -> Role:
    if first and len(values) >= _ENOUGH_ROWS and 2 * len(set(values)) <= len(values):
        return Role("type")
    if first:
        return Role(
            "description"
            if mean_words(values) > _PARAGRAPH_WORDS and not _has_definitions(values)
            else "label"
        )
    return Role("description" if mean_words(values) > _DESCRIPTION_WORDS else "type")


def _has_definitions(values: list[str]) -> bool:
    """Whether labels are of the form "kiln, an oven that fires clay"."""
    rests = [text.partition(", ")[2] for text in values]
    return (
        4 * sum(rest[:1].islower() for rest in rests) > 3 * len(values)
        and mean_words(rests) > _DESCRIPTION_WORDS
        and mean_words([text.partition(", ")[0] for text in values]) <= _DESCRIPTION_WORDS + 1
    )


def _is_header(graph: Graph, row: Row, below: list[Row]) -> bool:
    def has_name(each: Row) -> bool:
        return any(
            names.find(text) is not None for text in each.cells for names in (graph.entities, graph.relations)
        )

    known = {
        text
        for text in row.cells
        if len(text) > 1 and (headers.plain(text) in headers.KNOWN or headers.role_of(text))
    }
    words = [headers.plain(text) for text in row.cells if text]
    if len(known) >= 2 or (
        len(words) > 1 and words[0].isalpha() and words[1] in (f"{words[0]}label", f"{words[0]}name")
    ):
        return True
    if has_name(row) or (len(words) < 2 and any(len(each.cells) > 1 for each in below)):
        return False
    # Any other first row may be about a name that the graph lacks, unless it is the only one without digits.
    digits = [any(map(str.isdigit, each.cells[0])) for each in (row, *below)]
    return bool(known) or (len(digits) > 2 and not digits[0] and all(digits[1:]))
