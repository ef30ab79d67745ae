"""The vectors that a snapshot serves, and searching them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints
from kgserve.packing import save_packed, unpack
from model.morse.decoders import part_scores
from model.predictor.ranking import best_rows
from model.predictor.snapshot import Snapshot
from model.text.vectors import unit_rows
from model.vectors.frame import Frame
from model.vectors.topics import Topics

_VECTORS = "vectors.safetensors"


@dataclass(frozen=True, eq=False)
class ServedVectors:
    """entities: `[num_entities, dim]`.
    relations: `[num_relations, 2 * dim]`, the vector for tail questions and then the one for head questions.
    topics: what made the entities' last columns, if the graph has text.
    """

    entities: Floats
    relations: Floats
    topics: Topics | None = None

    @classmethod
    def of_morse(cls, snapshot: Snapshot) -> Self:
        tables = snapshot.tables
        return cls(tables.vectors, tables.role_vectors.reshape(len(snapshot.graph.relations), -1))

    @classmethod
    def open(cls, folder: Path, snapshot: Snapshot) -> Self:
        frame = Frame.open(folder)
        if frame is None:
            return cls.of_morse(snapshot)
        return cls(**unpack(folder / _VECTORS)[1], topics=frame.topics)

    def save(self, folder: Path) -> None:
        save_packed(folder / _VECTORS, {}, {"entities": self.entities, "relations": self.relations})

    @property
    def nbytes(self) -> int:
        return self.entities.nbytes + self.relations.nbytes

    def similar(self, entity: int, *, k: int, allowed: Ints | None = None) -> tuple[Ints, Floats]:
        """The nearest other entities, and their cosines."""
        found, cosines = self.nearest(self.entities[entity], k=k + 1, allowed=allowed)
        others = np.flatnonzero(found != entity)[:k]
        return found[others], cosines[others]

    def nearest(self, vector: Floats, *, k: int, allowed: Ints | None = None) -> tuple[Ints, Floats]:
        """The entities that are nearest to `[dim]` float32, and their cosines."""
        among = np.arange(len(self.entities), dtype=np.int32) if allowed is None else allowed.astype(np.int32)
        products = part_scores(self.entities, among, vector[None], 0, False)[:, 1]
        cosines = np.clip(products / (self._norms[among] * np.linalg.norm(vector).clip(min=1e-12)), -1, 1)
        rows = best_rows(cosines, among, np.arange(len(among)), k)
        return among[rows], cosines[rows]

    def topic_cosines(self, text: str) -> Floats:
        """`[num_entities]`: between `text` and each vector's topics."""
        assert self.topics
        asked = unit_rows(self.topics.of_texts(pl.Series([text]))[0])
        cosines: Floats = self.entities[:, -len(asked) :] @ asked / self._topic_norms
        return cosines

    @cached_property
    def _topic_norms(self) -> Floats:
        assert self.topics
        return _lengths(self.entities[:, -self.topics.width :])

    @cached_property
    def _norms(self) -> Floats:
        return _lengths(self.entities)


def _lengths(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-12)
    return lengths
