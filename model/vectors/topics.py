"""What an entity is about: the meaning of its text and of its neighbours', in a few columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats
from kgserve.labels import Labels
from kgserve.packing import Arrays
from kgserve.progress import Progress, silent
from model.graph.adjacency import Adjacency
from model.graph.hashing import random_signs
from model.text.documents import documents, without_ids
from model.text.tfidf import Vocabulary
from model.text.vectors import unit_rows, word_vectors
from model.vectors.smoothing import Smoother, normalise, padded

# A graph has text if that of this share of its entities says something.
_LEAST_SHARE = 0.1
_LEAST_SERIES = 20
# Beside their meaning, the words themselves count this much, as the table knows only common English.
_WORDS_WEIGHT = 0.4
# Of an entity's own text, against the means of those one and two hops away. A mean is short where its texts differ.
_OWN_WEIGHT = 0.8
_TEXTS_AT_ONCE = 50_000


def worded_texts(labels: Labels) -> pl.Series:
    """`[num_entities]`, without ids. Among many such items "item 12" is about nothing, though "Apollo 13" is."""
    texts = documents(labels)
    words = without_ids(texts)
    is_numbered = pl.lit(texts.str.contains(r"^[^.]*[0-9]$"))
    is_serial = is_numbered & (pl.len().over("words") >= _LEAST_SERIES)
    return words.to_frame("words").select(pl.when(is_serial).then(pl.lit("")).otherwise("words")).to_series()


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
        vocabulary = Vocabulary.fit(sample, min_texts=2)[0]
        rows = _meanings(sample, vocabulary)
        says_something = np.flatnonzero(rows.any(1))
        width = min(width, sample.gather(says_something).n_unique() - 1)
        if width < 1 or len(says_something) < _LEAST_SHARE * len(sample):
            return None
        rows = rows[says_something]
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
