"""What an entity is about: the meaning of its text and of its neighbours', in a few columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats
from kgserve.packing import Arrays
from kgserve.progress import Progress, silent
from model.graph.adjacency import Adjacency
from model.graph.hashing import random_signs
from model.text.tfidf import Vocabulary
from model.text.vectors import unit_rows, word_vectors
from model.vectors.smoothing import Smoother, normalise, padded

# A graph has text if there are this many distinct texts that say something, for each entity.
_LEAST_TEXTS = 0.1
# Beside their meaning, the words themselves count this much, as the table knows only common English.
_WORDS_WEIGHT = 0.4
# Of an entity's own text, against the means of those one and two hops away. A mean is short where its texts differ.
_OWN_WEIGHT = 0.8
_TEXTS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Topics:
    """The principal components of one graph's texts. `mean`: `[table width]`. `axes`: `[table width, width]`."""

    vocabulary: Vocabulary
    mean: Floats
    axes: Floats

    @classmethod
    def fit(cls, texts: pl.Series, width: int) -> Self | None:
        """With at most `width` columns; None if the texts say too little."""
        sample = texts.gather_every(len(texts) // _TEXTS_AT_ONCE + 1)
        distinct = sample.unique(maintain_order=True)
        if not width or len(distinct) < _LEAST_TEXTS * len(sample):
            return None
        vocabulary = Vocabulary.fit(distinct, min_texts=2)[0]
        rows = _meanings(distinct, vocabulary)
        rows = rows[rows.any(1)]
        if len(rows) < max(_LEAST_TEXTS * len(sample), 2):
            return None
        mean = rows.mean(0)
        rows -= mean
        return cls(vocabulary, mean, np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :width].copy())

    @property
    def width(self) -> int:
        return int(self.axes.shape[1])

    def of_texts(self, texts: pl.Series) -> Floats:
        """`[len(texts), width]`, with zeros for a text of no known word."""
        rows = _meanings(texts, self.vocabulary)
        projected: Floats = (rows - self.mean) @ self.axes * rows.any(1, keepdims=True)
        return projected

    def of_entities(self, texts: pl.Series, adjacency: Adjacency, progress: Progress = silent) -> Floats:
        """`[num_entities, width]`, unit rows, or zeros where no text is within two hops."""
        parts = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            progress("reading text", start / len(texts))
            parts.append(self.of_texts(texts.slice(start, _TEXTS_AT_ONCE)))
        smoother, own = Smoother(adjacency), normalise(padded(np.concatenate(parts)))
        around = smoother.mean(own)
        around += smoother.mean(around)
        around += _OWN_WEIGHT * own
        return normalise(around)[:, : self.width]

    def to_arrays(self) -> Arrays:
        return {"topics.mean": self.mean, "topics.axes": self.axes, **self.vocabulary.to_arrays("topics.")}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        if "topics.axes" not in arrays:
            return None
        return cls(Vocabulary.from_arrays(arrays, "topics."), arrays["topics.mean"], arrays["topics.axes"])


def _meanings(texts: pl.Series, vocabulary: Vocabulary) -> Floats:
    meanings, words = word_vectors().of_texts(texts), vocabulary.rows(texts)
    used = np.unique(words.indices)
    signs = random_signs(vocabulary.keys[used], meanings.shape[1])
    return unit_rows(meanings + _WORDS_WEIGHT * unit_rows(words[:, used] @ signs))
