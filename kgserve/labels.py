"""The user's labels and types, lined up with a graph's indexes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from rapidfuzz import process

from kgserve.arrays import Ints
from kgserve.errors import NotFound
from kgserve.graph import Graph
from kgserve.names import Names, take
from kgserve.spelling import spelt


def local_name(names: pl.Expr) -> pl.Expr:
    """The part that people read of a ConceptNet term or an IRI, and any other name whole."""
    return names.str.replace(r"^/c/[^/]+/([^/]+).*|^\w+://.*[/#]([^/#]+)/?$", "${1}${2}")


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels of one kind of name.

    labels: `[num_names]`, null where there is none; None without a label table.
    members: for each type, the sorted indexes of its names.
    """

    names: Names
    labels: pl.Series | None
    members: dict[str, Ints]

    @classmethod
    def align(cls, names: Names, table: pl.DataFrame | None) -> Self:
        if table is None:
            return cls(names, None, {})
        known = table.with_columns(index=names.find_all(table["name"])).filter(pl.col("index") >= 0)
        labelled = known.drop_nulls("label").unique("index", keep="first")
        labels = pl.repeat(None, len(names), dtype=pl.String, eager=True)
        typed = known.drop_nulls("type").group_by("type").agg(pl.col("index").unique().sort()).sort("type")
        members = {
            name: np.array(indexes, dtype=np.int32)
            for name, indexes in zip(typed["type"], typed["index"], strict=True)
        }
        return cls(names, labels.scatter(labelled["index"], labelled["label"]).rechunk(), members)

    @property
    def nbytes(self) -> int:
        text = 0 if self.labels is None else int(self.labels.estimated_size())
        return text + sum(indexes.nbytes for indexes in self.members.values())

    def take(self, indexes: Ints) -> list[str | None]:
        return [None] * len(indexes) if self.labels is None else take(self.labels, indexes)

    def of_type(self, name: str) -> Ints:
        if name in self.members:
            return self.members[name]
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

    def search(self, text: str, *, type: str | None = None) -> Ints:
        """Indexes whose name or label holds `text` in any letter case: equals, prefixes, the rest."""
        indexes = np.arange(len(self.names)) if type is None else self.of_type(type)
        if not text:
            return indexes
        texts = pl.DataFrame({"name": self.names.series, "label": self.labels}).cast(pl.String)[indexes]
        text, each = text.lower(), pl.col(pl.String)
        found = (
            texts.lazy()
            .select(each.str.to_lowercase(), index=indexes)
            .filter(pl.any_horizontal(each.str.contains(text, literal=True)))
            .with_columns(local=local_name(pl.col("name")))
            .sort(
                *(
                    pl.any_horizontal(test.fill_null(False))
                    for test in (each == text, each.str.starts_with(text))
                ),
                descending=True,
                maintain_order=True,
            )
        )
        return found.collect()["index"].to_numpy()

    def types_of(self, indexes: Ints) -> list[list[str]]:
        types: list[list[str]] = [[] for _ in indexes]
        for name, members in self.members.items():
            nearest = members[np.searchsorted(members, indexes).clip(max=len(members) - 1)]
            for row in np.flatnonzero(nearest == indexes):
                types[row].append(name)
        return types


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    graph: Graph
    entities: Labels
    relations: Labels

    @classmethod
    def align(cls, graph: Graph, table: pl.DataFrame | None) -> Self:
        """`table` has the columns `name`, `label` and `type`; names that the graph lacks are passed over."""
        return cls(graph, Labels.align(graph.entities, table), Labels.align(graph.relations, table))

    @property
    def has_labels(self) -> bool:
        return self.entities.labels is not None
