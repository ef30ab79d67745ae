"""Joining MorsE's vectors, communities and topics into the vectors that users get."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Hashes
from kgserve.packing import Arrays, save_packed, unpack
from kgserve.progress import Progress, silent
from model.graph.indexed import IndexedGraph
from model.morse.decoders import uses_distance
from model.predictor.vector_tables import VectorTables
from model.vectors.communities import STAGE, find_anchors, spread
from model.vectors.smoothing import normalise
from model.vectors.topics import Topics

DEFAULT_WIDTH = 128
_FRAME = "frame.safetensors"
# Shares of a vector's squared length. The communities have the rest, and the topics' if there are none.
_STRUCTURE, _IDENTITY, _TOPICS = 0.2, 0.03, 0.25


@dataclass(frozen=True, eq=False)
class Frame:
    """What is fitted to a graph once and then kept, so that its later versions get vectors in the same space.

    scales: `[MorsE's dim]`, the factor of each of its columns.
    length: about that of a whole vector.
    entity_hashes: `[num_anchored]`, sorted.
    anchors: `[num_anchored, community width]`, float16.
    centre: `[community width]`, the mean anchor. It is taken away, or all cosines would be high.
    """

    scales: Floats
    length: float
    entity_hashes: Hashes
    anchors: Floats
    centre: Floats
    topics: Topics | None

    @classmethod
    def fit(
        cls,
        morse: VectorTables,
        graph: IndexedGraph,
        texts: pl.Series | None,
        width: int,
        progress: Progress = silent,
    ) -> Self:
        """`width`: the columns to add to MorsE's. If the graph has text, half are for topics."""
        shape = morse.architecture
        parts = np.split(morse.entities, [shape.structure_dim], 1)
        sizes = np.array([np.einsum("ij,ij->i", part, part).mean() for part in parts]).clip(min=1e-12)
        factors = np.sqrt([_STRUCTURE, _IDENTITY] / sizes)
        # A relation's vector can undo the scaling of a product, but not that of a distance.
        length = 1 / float(factors[0]) if uses_distance(shape) else 1.0
        scales = np.repeat(length * factors, [shape.structure_dim, shape.identity_dim]).astype(np.float32)
        topics = None if texts is None else Topics.fit(texts, width // 2)
        width -= topics.width if topics else 0
        anchors = find_anchors(graph.adjacency, graph.entity_hashes, width, progress)
        order = np.argsort(graph.entity_hashes)
        centre = anchors.mean(0)
        return cls(
            scales, length, graph.entity_hashes[order], anchors.astype(np.float16)[order], centre, topics
        )

    @property
    def width(self) -> int:
        return len(self.centre) + (self.topics.width if self.topics else 0)

    def space(self, model_space: str) -> str:
        digest = hashlib.sha256(model_space.encode())
        for _, array in sorted(self._arrays().items()):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[: len(model_space)]

    def entity_vectors(
        self, morse: Floats, graph: IndexedGraph, texts: pl.Series | None, progress: Progress = silent
    ) -> Floats:
        """`[num_entities, dim]`: structure, identity, communities and then any topics."""
        progress(STAGE, 0)
        rows = np.searchsorted(self.entity_hashes, graph.entity_hashes).clip(max=len(self.anchors) - 1)
        anchors = self.anchors[rows]
        anchors[self.entity_hashes[rows] != graph.entity_hashes] = 0
        communities = spread(graph.adjacency, graph.entity_hashes, anchors)
        communities -= self.centre
        communities[graph.adjacency.degrees() == 0] = 0
        share = 1 - _STRUCTURE - _IDENTITY - (_TOPICS if self.topics else 0)
        parts = [(morse, self.scales), (normalise(communities), self.length * share**0.5)]
        if self.topics and texts is not None:
            parts.append(
                (self.topics.of_entities(texts, graph.adjacency, progress), self.length * _TOPICS**0.5)
            )
        vectors, start = np.zeros((len(morse), len(self.scales) + self.width), np.float32), 0
        for part, factor in parts:
            np.multiply(part, factor, out=vectors[:, start : start + part.shape[1]])
            start += part.shape[1]
        return vectors

    def relation_vectors(self, roles: Floats) -> Floats:
        """`[num_relations, 2 * dim]`, which give the entity vectors the same scores as MorsE's own."""
        return np.pad(roles / self.scales**2, ((0, 0), (0, self.width))).reshape(len(roles) // 2, -1)

    def save(self, folder: Path) -> None:
        save_packed(folder / _FRAME, {"length": self.length}, self._arrays())

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        """None for a snapshot that serves MorsE's vectors alone."""
        if not (folder / _FRAME).exists():
            return None
        fields, arrays = unpack(folder / _FRAME)
        own = {name: array for name, array in arrays.items() if "." not in name}
        return cls(length=fields["length"], topics=Topics.from_arrays(arrays), **own)

    def _arrays(self) -> Arrays:
        own = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return own | (self.topics.to_arrays() if self.topics else {})
