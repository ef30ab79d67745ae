"""Texts as sparse TF-IDF rows, over stemmed words or over runs of characters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.hashing import hash_names
from model.jit.tables import build_table, look_up_all
from model.text.words import fold, split, terms

_BITS_OF_A_CHARACTER, _LONGEST_GRAM = 21, 3


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The columns of the rows.

    keys: `[num_columns]`, sorted. A key depends on its word or n-gram alone, so it is the same in any vocabulary.
    weights: `[num_columns]`, the inverse document frequencies.
    grams: the lengths of the character n-grams, at most 3; empty for words.
    """

    keys: Hashes
    weights: Floats
    grams: tuple[int, ...] = ()

    @classmethod
    def fit(
        cls, texts: pl.Series, *, grams: tuple[int, ...] = (), min_texts: int = 1
    ) -> tuple[Self, csr_array]:
        """The vocabulary of what occurs in at least `min_texts` texts, and the rows of these texts."""
        owners, found = _features(texts, grams)
        keys = pl.Series(found).unique().sort().to_numpy(writable=True)
        counts = _count(owners, found, keys, len(texts))
        frequencies = np.bincount(counts.indices, minlength=len(keys))
        kept = frequencies >= min_texts
        weights = np.log((1 + len(texts)) / (1 + frequencies[kept])).astype(np.float32) + 1
        return cls(keys[kept], weights, grams), _weigh(counts if kept.all() else counts[:, kept], weights)

    def rows(self, texts: pl.Series) -> csr_array:
        """`[len(texts), num_columns]` of float32. A row has length 1, or 0 if nothing in it is known."""
        return _weigh(_count(*_features(texts, self.grams), self.keys, len(texts)), self.weights)

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        grams = np.array(self.grams, np.int32)
        return {f"{prefix}keys": self.keys, f"{prefix}weights": self.weights, f"{prefix}grams": grams}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> Self:
        return cls(
            arrays[f"{prefix}keys"], arrays[f"{prefix}weights"], tuple(arrays[f"{prefix}grams"].tolist())
        )


def _features(texts: pl.Series, grams: tuple[int, ...]) -> tuple[Ints, Hashes]:
    """For each occurrence of a word or n-gram, the position of its text and its key."""
    if not grams:
        found = terms(texts)
        return found["text"].to_numpy().astype(np.int32), hash_names(found["term"])
    assert max(grams) <= _LONGEST_GRAM, "A key holds the characters themselves."
    # Spaces at the ends mark where a name starts and stops.
    spaced = (" " + split(fold(texts)).list.join(" ") + " ").fill_null("").replace("  ", "")
    characters = np.frombuffer(spaced.str.join("").item().encode("utf-32-le"), np.uint32).astype(np.uint64)
    text_of = np.repeat(np.arange(len(texts), dtype=np.int32), spaced.str.len_chars().to_numpy())
    owners, keys, run = [], [], characters
    for length in range(1, max(grams) + 1):
        if length in grams:
            whole = text_of[: len(run)] == text_of[length - 1 :]
            owners.append(text_of[: len(run)][whole])
            keys.append(run[whole])
        run = (run[:-1] << np.uint64(_BITS_OF_A_CHARACTER)) | characters[length:]
    return np.concatenate(owners), np.concatenate(keys)


def _count(owners: Ints, found: Hashes, keys: Hashes, num_texts: int) -> csr_array:
    if not len(keys):
        return csr_array((num_texts, 0), dtype=np.float32)
    columns = look_up_all(build_table(keys), keys, found)
    known = columns >= 0
    ones = np.ones(np.count_nonzero(known), np.float32)
    return csr_array((ones, (owners[known], columns[known])), shape=(num_texts, len(keys)))


def _weigh(counts: csr_array, weights: Floats) -> csr_array:
    counts.data = (1 + np.log(counts.data)) * weights[counts.indices]
    lengths = np.sqrt(counts.power(2).sum(axis=1))
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts
