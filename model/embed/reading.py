"""Turning a graph's labels, descriptions and attributes into what the predictor reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgserve.arrays import Floats, Hashes
from kgserve.labels import Labels
from kgserve.progress import Progress, silent
from model.graph.hashing import hash_names
from model.predictor.counts.index import Index
from model.predictor.counts.reading import Reading
from model.predictor.counts.texts import Texts, as_bytes
from model.predictor.counts.values import numeric_attributes
from model.text.documents import documents, titles, without_ids
from model.text.encoder import encode_text, encoder_name
from model.text.vectors import TABLE_NAME, word_vectors

# A graph has text if there are this many distinct texts for each entity.
_LEAST_TEXTS = 0.1
_TEXTS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class NodeData:
    """`values`: `[num_entities, len(value_names)]`."""

    texts: Texts
    values: Floats
    value_names: list[str]

    @classmethod
    def of(
        cls,
        labels: Labels,
        *,
        encoder: bool = False,
        earlier: Texts | None = None,
        device: str = "cpu",
        progress: Progress = silent,
    ) -> Self | None:
        """None if there is nothing to read. A text that `earlier` has is not encoded again."""
        texts = without_ids(documents(labels))
        value_names, values = numeric_attributes(labels.attributes, len(texts))
        if texts.n_unique() <= max(_LEAST_TEXTS * len(texts), 2) and not value_names:
            return None
        hashes = hash_names(texts + (encoder_name() if encoder else TABLE_NAME))
        meaning = _meanings(texts, hashes, encoder, earlier, device, progress)
        return cls(Texts.of(texts, without_ids(titles(labels)), meaning, hashes), values, value_names)

    def fingerprints(self) -> Hashes:
        """`[num_entities]`, which change with an entity's text or values."""
        bits = np.nan_to_num(self.values).view(np.uint32).sum(1, dtype=np.uint64)
        fingerprints: Hashes = self.texts.hashes + bits
        return fingerprints

    def reading(self, index: Index) -> Reading:
        return Reading.of(self.texts, self.values, index.adjacency, len(index.inverse))


def _meanings(
    texts: pl.Series, hashes: Hashes, encoder: bool, earlier: Texts | None, device: str, progress: Progress
) -> NDArray[np.int8]:
    known, parts = (earlier.hashes, [earlier.meaning]) if earlier else (hashes[:0], [])
    new = np.flatnonzero(~np.isin(hashes, known))
    if len(new) == len(texts):  # they may be of another width
        known, parts = hashes[:0], []
    if encoder and len(new):
        has_text = (texts.gather(new) != "").to_numpy()
        parts.append(as_bytes(encode_text(texts.gather(new), device, progress) * has_text[:, None]))
    for start in range(0, 0 if encoder else len(new), _TEXTS_AT_ONCE):
        progress("reading text", start / len(new))
        parts.append(as_bytes(word_vectors().of_texts(texts.gather(new[start : start + _TEXTS_AT_ONCE]))))
    known = np.concatenate([known, hashes[new]])
    order = np.argsort(known)
    return np.concatenate(parts)[order[np.searchsorted(known, hashes, sorter=order)]]
