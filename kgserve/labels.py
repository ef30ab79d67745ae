"""What is known of a graph's names: labels, aliases, descriptions, types and other attributes.

It is read and stored as a label table, with one row for each value:

    kind    name  attribute  value        language
    entity  Q42   label      Alien        en
    entity  Q42   released   1979-05-25   null

`kind` is "entity" or "relation". The attributes in `ROLES` have a meaning here; any other is the user's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
from rapidfuzz import process

from kgserve.arrays import Ints
from kgserve.errors import NotFound
from kgserve.graph import Graph
from kgserve.names import Names, take
from kgserve.spelling import spelt

ROLES = ("label", "alias", "description", "type")
# The kind of a row that holds a triple which its file negates: name, attribute and value are its three parts.
DENIED = "denied"
LABEL_SCHEMA = dict.fromkeys(("kind", "name", "attribute", "value", "language"), pl.String)
NO_LABELS = pl.DataFrame(schema=LABEL_SCHEMA)
_NO_ATTRIBUTES = pl.DataFrame(schema={"index": pl.Int32, **LABEL_SCHEMA}).drop("kind", "name")


def as_label_table(table: pl.DataFrame) -> pl.DataFrame:
    """A label table as it is, or made of a column `name` and one for each attribute, as format 1 stored it.

    The second form does not say whose its names are, so it applies to entities and relations alike.
    """
    if "attribute" in table.columns:
        return table
    rows = table.cast(pl.String).unpivot(index="name", variable_name="attribute").drop_nulls("value")
    kinds = pl.DataFrame({"kind": ["entity", "relation"]})
    return kinds.join(rows, how="cross", maintain_order="left_right").with_columns(
        language=pl.lit(None, pl.String)
    )


def overlay(top: pl.DataFrame, bottom: pl.DataFrame) -> pl.DataFrame:
    """Two label tables as one. Where both give a name the same attribute, `top` has the say."""
    if top.is_empty() or bottom.is_empty():
        return pl.concat([top, bottom])
    rest = bottom.join(top, on=["kind", "name", "attribute"], how="anti", maintain_order="left")
    return pl.concat([top, rest])


def for_export(table: pl.DataFrame | None) -> pl.DataFrame:
    return NO_LABELS if table is None else table.filter(pl.col("kind") != DENIED)


@dataclass(frozen=True, eq=False)
class Labels:
    """A label table, lined up with the indexes of one kind of name.

    labels: `[num_names]`, null where there is none; None without a label table.
    members: for each type, the sorted indexes of its names.
    descriptions: `[num_names]`, null where there is none; None if no name has one.
    aliases: `index`, `value` and `language` of every further name, such as a label in another language.
    attributes: `index`, `attribute`, `value` and `language` of everything else. Both are sorted by index.
    """

    names: Names
    labels: pl.Series | None
    members: dict[str, Ints]
    descriptions: pl.Series | None = None
    aliases: pl.DataFrame = field(default_factory=lambda: _NO_ATTRIBUTES.drop("attribute"))
    attributes: pl.DataFrame = field(default_factory=_NO_ATTRIBUTES.clone)

    @classmethod
    def align(cls, names: Names, table: pl.DataFrame | None) -> Self:
        """Names that the graph lacks are passed over."""
        if table is None or ((table := as_label_table(table))["kind"] == DENIED).all():
            return cls(names, None, {})
        own = table.filter(kind=names.kind)
        attribute = pl.col("attribute")
        # Of several labels or descriptions, the first that is in English or in no language is shown.
        foreign = ~pl.col("language").str.contains("(?i)^en(-|$)").fill_null(True)
        rows = (
            own.select(pl.Series("index", names.find_all(own["name"])), "attribute", "value", "language")
            .filter(pl.col("index") >= 0)
            .sort("index", foreign, maintain_order=True)
        )

        def shown(role: str) -> pl.Series:
            first = rows.filter(attribute=role).filter(pl.col("index").is_first_distinct())
            texts = pl.repeat(None, len(names), dtype=pl.String, eager=True)
            return texts.scatter(first["index"], first["value"]).rechunk()

        labels = shown("label")
        descriptions = shown("description") if (rows["attribute"] == "description").any() else None
        typed = rows.filter(attribute="type").group_by("value").agg(pl.col("index").unique().sort())
        members = {name: np.array(indexes, np.int32) for name, indexes in typed.sort("value").iter_rows()}
        named = rows.filter(attribute.is_in(["label", "alias"])).drop("attribute")
        aliases = named.filter(named["value"].ne_missing(labels.gather(named["index"])))
        return cls(
            names,
            labels,
            members,
            descriptions,
            aliases.unique(["index", "value"], keep="first", maintain_order=True),
            rows.filter(~attribute.is_in(ROLES)),
        )

    @property
    def nbytes(self) -> int:
        parts = (self.labels, self.descriptions, self.aliases, self.attributes)
        text = sum(int(part.estimated_size()) for part in parts if part is not None)
        return text + sum(indexes.nbytes for indexes in self.members.values())

    def take(self, indexes: Ints) -> list[str | None]:
        return [None] * len(indexes) if self.labels is None else take(self.labels, indexes)

    def descriptions_of(self, indexes: Ints) -> list[str | None]:
        return [None] * len(indexes) if self.descriptions is None else take(self.descriptions, indexes)

    def describe(self, indexes: Ints) -> list[dict[str, Any]]:
        """All that is known of each: `label`, `types`, `description`, `aliases` and `attributes`."""
        shown = zip(self.take(indexes), self.types_of(indexes), self.descriptions_of(indexes), strict=True)
        rows = zip(shown, _rows_of(self.aliases, indexes), _rows_of(self.attributes, indexes), strict=True)
        return [
            {"label": label, "types": types, "description": description}
            | {"aliases": [alias["value"] for alias in aliases], "attributes": attributes}
            for (label, types, description), aliases, attributes in rows
        ]

    def of_type(self, name: str) -> Ints:
        """A type that is an IRI may be given by its last part, if no other ends so."""
        if name in self.members:
            return self.members[name]
        if len(whole := [each for each in self.members if each.endswith((f"/{name}", f"#{name}"))]) == 1:
            return self.members[whole[0]]
        if not self.members:
            fix = spelt("Upload labels with types", command_line="Give --labels with a column of types")
            raise NotFound(f"Unknown type {name!r}: no {self.names.kind} has one. {fix}.")
        closest = process.extract(name[:256], list(self.members), processor=str.casefold, limit=10)
        raise NotFound(f"Unknown type {name!r}. Closest: {', '.join(repr(match[0]) for match in closest)}.")

    def select(self, *, type: str | None = None, names: Sequence[str] | None = None) -> Ints | None:
        """The sorted indexes that pass both filters, or None if neither is given."""
        typed = None if type is None else self.of_type(type)
        if names is None:
            return typed
        named = np.unique(self.names.index_all(names))
        return named if typed is None else np.intersect1d(typed, named)

    def types_of(self, indexes: Ints) -> list[list[str]]:
        types: list[list[str]] = [[] for _ in indexes]
        for name, members in self.members.items():
            nearest = members[np.searchsorted(members, indexes).clip(max=len(members) - 1)]
            for row in np.flatnonzero(nearest == indexes):
                types[row].append(name)
        return types


def _rows_of(frame: pl.DataFrame, indexes: Ints) -> list[list[dict[str, Any]]]:
    found = frame.filter(pl.col("index").is_in(indexes.tolist())).rows_by_key("index", named=True)
    return [found.get(index, []) for index in indexes.tolist()]


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    graph: Graph
    entities: Labels
    relations: Labels

    @classmethod
    def align(cls, graph: Graph, table: pl.DataFrame | None) -> Self:
        return cls(graph, Labels.align(graph.entities, table), Labels.align(graph.relations, table))

    @property
    def has_labels(self) -> bool:
        return self.entities.labels is not None


def with_described_entities(graph: Graph, labels: pl.DataFrame | None) -> Graph:
    """The graph, with the entities that have a description and no fact among its names."""
    if labels is None:
        return graph
    described = as_label_table(labels).filter(kind="entity", attribute="description")["name"]
    names = Names("entity", pl.concat([graph.entities.series, described]).unique().sort().rechunk())
    if len(names) == len(graph.entities):
        return graph
    triples = np.array(graph.triples)
    triples[:, ::2] = names.find_all(graph.entities.series)[triples[:, ::2]]
    return replace(graph, entities=names, triples=triples)
