"""The graph type."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.errors import InvalidInput
from kgserve.names import Names

COLUMNS = ("head", "relation", "tail")


@dataclass(frozen=True, eq=False)
class Graph:
    """A set of triples in canonical form, so that the order of the input rows leaves no trace.

    triples: `[num_triples, 3]` int32 indexes of head, relation and tail, sorted and distinct.
    symmetric: names of the relations that hold both ways, whichever way a triple states them.
    """

    entities: Names
    relations: Names
    triples: Ints
    symmetric: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, *, symmetric: Iterable[str] = ()) -> Self:
        """Index the text columns `head`, `relation` and `tail`."""
        if frame.is_empty():
            raise InvalidInput("A graph needs at least one triple.")
        entities, (heads, tails) = number_names(frame.select("head", "tail"))
        relations, (kinds,) = number_names(frame.select("relation"))
        triples = canonical(np.column_stack([heads, kinds, tails]))
        both_ways = tuple(sorted(set(symmetric)))
        return cls(Names("entity", entities), Names("relation", relations), triples, both_ways)

    @classmethod
    def from_triples(cls, triples: Iterable[Sequence[str]], *, symmetric: Iterable[str] = ()) -> Self:
        frame = pl.DataFrame(list(triples), schema=dict.fromkeys(COLUMNS, pl.String), orient="row")
        return cls.from_frame(frame, symmetric=symmetric)

    def to_frame(self, triples: Ints | None = None) -> pl.DataFrame:
        """The names in `triples` (by default, the graph's own) as columns `head`, `relation` and `tail`."""
        rows = self.triples if triples is None else triples
        names = (self.entities, self.relations, self.entities)
        return pl.DataFrame({column: names[i].series.gather(rows[:, i]) for i, column in enumerate(COLUMNS)})

    def find_triples(self, frame: pl.DataFrame) -> Ints:
        """`[len(frame), 3]` indexes of the names in `frame`, with -1 for each unknown name."""
        names = (self.entities, self.relations, self.entities)
        return np.column_stack([names[i].find_all(frame[column]) for i, column in enumerate(COLUMNS)])

    def matching(self, *, entity: str | None, relation: str | None) -> Ints:
        """The triples that have the entity at either end and the relation, of those that are given."""
        rows = self.triples
        if relation is not None:
            rows = rows[rows[:, 1] == self.relations.index(relation)]
        if entity is not None:
            index = self.entities.index(entity)
            rows = rows[(rows[:, 0] == index) | (rows[:, 2] == index)]
        return rows

    def with_mirrors(self) -> Self:
        """The graph with each triple of a symmetric relation stated both ways."""
        if not self.symmetric:
            return self
        mirrors = self.triples[np.isin(self.triples[:, 1], self.relations.find_all(self.symmetric)), ::-1]
        return replace(self, triples=canonical(np.concatenate([self.triples, mirrors])))

    def save(self, folder: Path) -> None:
        self.entities.series.to_frame().write_ipc(folder / "entities.arrow")
        self.relations.series.to_frame().write_ipc(folder / "relations.arrow")
        np.save(folder / "triples.npy", self.triples)
        (folder / "symmetric.json").write_text(json.dumps(self.symmetric))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open what `save` wrote, with the triples memory-mapped."""
        return cls(
            Names("entity", pl.read_ipc((folder / "entities.arrow").read_bytes())["name"].rechunk()),
            Names("relation", pl.read_ipc((folder / "relations.arrow").read_bytes())["name"].rechunk()),
            np.asarray(np.load(folder / "triples.npy", mmap_mode="c")),
            tuple(json.loads((folder / "symmetric.json").read_text())),
        )


def number_names(columns: pl.DataFrame) -> tuple[pl.Series, list[Ints]]:
    """The distinct names of all the columns in order, and each column as positions among them."""
    # Categories of their own hash each name once, and are freed with the last column that uses them.
    categories = pl.Categories.random()
    coded = columns.select(pl.all().cast(pl.Categorical(categories)))
    names = categories.to_series().rename("name")
    order = names.arg_sort().to_numpy()
    positions = np.empty(len(names), np.int32)
    positions[order] = np.arange(len(names))
    return names.gather(order), [positions[column.to_physical().to_numpy()] for column in coded]


def canonical(triples: Ints) -> Ints:
    """`[n, 3]` indexed triples, none negative, sorted and without repeats."""
    heads, relations, tails = (int(column.max(initial=0)) + 1 for column in triples.T)
    if heads * relations * tails >= 2**63:
        return np.unique(triples, axis=0).astype(np.int32)
    # Sorting one number for each triple is several times quicker than sorting rows.
    keys = (triples[:, 0].astype(np.int64) * relations + triples[:, 1]) * tails + triples[:, 2]
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    result = np.empty((len(keys), 3), np.int32)
    np.divmod(keys, tails, out=(keys, result[:, 2]), casting="unsafe")
    np.divmod(keys, relations, out=(result[:, 0], result[:, 1]), casting="unsafe")
    return result
