"""What English words mean, from a small bundled table: "wife" is near "spouse". `distil.py` makes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file
from scipy.sparse import csr_array

from kgserve.arrays import Floats
from model.text.words import STOP_WORDS, fold, split, stems

TABLE = Path(__file__).with_name("word_vectors.safetensors")
# Vectors that were made from the table record this. It changes whenever the table does.
TABLE_NAME = "paraphrase-minilm-words-1"
# In a text, the word of this rank counts half as much as the rarest.
_HALF_WEIGHT_RANK = 500
_RELATED = 0.5


@dataclass(frozen=True, eq=False)
class WordVectors:
    """vectors: `[num_words + 1, width]`, unit rows from the commonest word down, and then a row of zeros."""

    vectors: Floats
    by_word: dict[str, int]
    by_stem: dict[str, int]

    def ranks(self, words: Sequence[str]) -> list[int]:
        """The row of each folded word, or else of a word with its stem, or else -1."""
        return [
            self.by_word[word] if word in self.by_word else self.by_stem.get(stems([word])[0], -1)
            for word in words
        ]

    def of_words(self, words: Sequence[str]) -> Floats:
        return self.vectors.take(np.array(self.ranks(words), np.int64), axis=0)

    def with_doers(self, words: Sequence[str]) -> Floats:
        """`[len(words), 2, width]`: each word, and the noun for whoever does it: "writer" for "written"."""
        rows = self.ranks(words)
        doers = rows.copy()
        for at, word in enumerate(words):
            forms = (
                word[:cut] + ending
                for cut in range(max(len(word) - 3, 3), len(word) + 1)
                for ending in ("er", "or")
            )
            found = [self.by_word[form] for form in forms if form in self.by_word]
            doers[at] = next(
                (row for row in found if self.vectors[row] @ self.vectors[rows[at]] > _RELATED), rows[at]
            )
        return self.vectors.take(np.column_stack([rows, doers]), axis=0)

    def of_texts(self, texts: pl.Series) -> Floats:
        """`[len(texts), width]`: a weighted mean of the words, of length 1, or 0 if none is in the table."""
        words = pl.DataFrame({"word": split(fold(texts))}).with_row_index("text").explode("word")
        words = words.filter(~pl.col("word").is_in(STOP_WORDS))
        distinct = words.select("word").unique()
        distinct = distinct.with_columns(
            rank=pl.Series(self.ranks(distinct["word"].to_list()), dtype=pl.Int32)
        )
        found = words.join(distinct.filter(pl.col("rank") >= 0), on="word")
        text, rank = found["text"].to_numpy(), found["rank"].to_numpy()
        weights = ((rank + 1) / (rank + _HALF_WEIGHT_RANK)).astype(np.float32)
        return unit_rows(csr_array((weights, (text, rank)), (len(texts), len(self.vectors))) @ self.vectors)


@cache
def word_vectors() -> WordVectors:
    table = load_file(TABLE)
    words = table["words"].tobytes().decode().split()
    vectors = unit_rows(np.pad(table["vectors"], ((0, 1), (0, 0))).astype(np.float32))
    rarest_first = list(enumerate(stems(words)))[::-1]
    return WordVectors(
        vectors, {word: row for row, word in enumerate(words)}, {stem: row for row, stem in rarest_first}
    )


def unit_rows(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
    return unit
