"""Finding the entities that a text is about."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from kgserve.arrays import Floats, Ints
from kgserve.labels import Labels
from model.predictor.ranking import best_rows
from model.text.documents import documents
from model.text.tfidf import Vocabulary
from model.vectors.served import ServedVectors


@dataclass(frozen=True, eq=False)
class TextSearch:
    """`words`: `[num_entities, num_words]`, each entity's own text by TF-IDF."""

    vocabulary: Vocabulary
    words: csc_array

    @classmethod
    def of(cls, labels: Labels) -> Self:
        vocabulary, rows = Vocabulary.fit(documents(labels))
        return cls(vocabulary, rows.tocsc())

    @property
    def nbytes(self) -> int:
        arrays = (self.vocabulary.keys, self.vocabulary.weights, self.words.data, self.words.indices)
        return sum(array.nbytes for array in arrays)

    def nearest(
        self, text: str, vectors: ServedVectors, *, k: int, allowed: Ints | None = None
    ) -> tuple[Ints, Floats]:
        """The best entities that have anything in common with `text`, and their similarities.

        A similarity is the mean of two cosines. The one by words finds a name exactly. The one by topics, where
        the vectors have them, finds other words for the same thing, and what an entity's neighbours say.
        """
        asked = self.vocabulary.rows(pl.Series([text]))
        similarity = self.words[:, asked.indices] @ asked.data
        if vectors.topics:
            similarity = (similarity + vectors.topic_cosines(text)) / 2
        among = np.arange(len(similarity)) if allowed is None else allowed
        similarity = similarity[among].clip(max=1)
        rows = best_rows(similarity, among, np.flatnonzero(similarity > 0), k)
        return among[rows], similarity[rows]
