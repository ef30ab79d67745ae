"""The entities' texts as arrays, and how the two texts of a link compare."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kgserve.arrays import Floats, Hashes, Ints
from model.graph.hashing import hash_names
from model.jit.compiling import inlined, kernel
from model.text.tfidf import Vocabulary
from model.text.words import terms

# A unit vector's numbers are below a half, and are stored as bytes.
_BYTE_SCALE = 254

# What `compare` gives.
WORDS, MEANING, NAMED_BY_ANCHOR, NAMES_ANCHOR, SHARED_NAME, SAME_LAST_WORD, EARLINESS = range(7)
COMPARISONS = 7


class Texts(NamedTuple):
    """A text starts with the entity's name. A term is a stemmed word.

    term_start: `[num_nodes + 1]` into the next four, which have an entry for each distinct term of a text.
    term, weight: its column and TF-IDF weight. name_share: its share of the name's weight, or 0 if it is not in it.
    place: where it first stands, counted from the end of the name, so that the name's last word has -1.
    holder_start: `[num_terms + 1]` into `holder_entry` and `holder`, which list those who have it in their name first.
    meaning: `[num_nodes, width]`. plainness: `[num_nodes]`, its product with the mean meaning.
    spread: `[2]` the squared length of that mean, and the deviation of the products between unrelated texts.
    hashes: `[num_nodes]` of the texts and of what gave their meanings.
    """

    term_start: Ints
    term: Ints
    weight: Floats
    name_share: Floats
    place: Ints
    holder_start: Ints
    holder_entry: Ints
    holder: Ints
    meaning: NDArray[np.int8]
    plainness: Floats
    spread: Floats
    hashes: Hashes

    @classmethod
    def of(cls, texts: pl.Series, names: pl.Series, meaning: NDArray[np.int8], hashes: Hashes) -> Self:
        vocabulary, rows = Vocabulary.fit(texts)
        rows.sort_indices()
        name_length = np.bincount(terms(names)["text"].to_numpy(), minlength=len(names))
        found = terms(texts).with_columns(position=pl.int_range(pl.len()).over("text"))
        found = (
            found.with_columns(key=hash_names(found["term"])).group_by("text", "key").agg(pl.min("position"))
        )
        owner, _, position = (column.to_numpy() for column in found.sort("text", "key"))
        place = (position - name_length[owner]).astype(np.int32)
        name_weight = np.where(place < 0, vocabulary.weights[rows.indices], 0)
        name_share = (name_weight / np.bincount(owner, name_weight).clip(min=1e-9)[owner]).astype(np.float32)
        entries = np.lexsort((-rows.data, -name_share, rows.indices)).astype(np.int32)
        holder_start = np.append(0, np.cumsum(np.bincount(rows.indices, minlength=rows.shape[1])))
        return cls(
            rows.indptr.astype(np.int32),
            rows.indices.astype(np.int32),
            rows.data,
            name_share,
            place,
            holder_start.astype(np.int32),
            entries,
            owner[entries].astype(np.int32),
            meaning,
            *_centring(meaning),
            hashes,
        )


def as_bytes(meanings: Floats) -> NDArray[np.int8]:
    """`[n, width]` unit rows."""
    return np.rint(meanings * _BYTE_SCALE).clip(-127, 127).astype(np.int8)


def _centring(meaning: NDArray[np.int8]) -> tuple[Floats, Floats]:
    sample = meaning[:: len(meaning) // 2000 + 1] / np.float32(_BYTE_SCALE)
    sample = sample[sample.any(1)]
    mean = sample.sum(0) / max(len(sample), 1)
    sample -= mean
    # The root mean square of the products of all pairs, each row with itself included.
    deviation = np.linalg.norm(sample.T @ sample) / max(len(sample), 1)
    plainness = np.einsum("ij,j->i", meaning, mean / _BYTE_SCALE, dtype=np.float32)
    return plainness, np.array([mean @ mean, max(deviation, 1e-3)], np.float32)


@inlined
def likeness(meaning: NDArray[np.int8], plainness: Floats, spread: Floats, one: int, other: int) -> float:
    """How alike two meanings are, in tenths of the deviation between unrelated ones; 0 if either has none."""
    product = np.int32(0)
    for column in range(meaning.shape[1]):
        product = np.int32(product + np.int32(meaning[one, column]) * np.int32(meaning[other, column]))
    if product == 0:
        return 0.0
    return float(
        (product / _BYTE_SCALE**2 - plainness[one] - plainness[other] + spread[0]) / (10 * spread[1])
    )


@kernel
def compare(texts: Texts, anchors: Ints, others: Ints) -> Floats:
    """`[len(others), COMPARISONS]`, for each anchor and the other in its row.

    The cosine of their words; their `likeness`; the share of the other's name that the anchor's text has, and the
    reverse; the share of it in the anchor's name; whether the names end alike; and how early the other is named.
    """
    start, term, weight, name_share, place = (
        texts.term_start,
        texts.term,
        texts.weight,
        texts.name_share,
        texts.place,
    )
    found = np.zeros((len(others), COMPARISONS), np.float32)
    for row in range(len(others)):
        anchor, other = anchors[row], others[row]
        found[row, MEANING] = likeness(texts.meaning, texts.plainness, texts.spread, anchor, other)
        own, theirs = start[anchor], start[other]
        while own < start[anchor + 1] and theirs < start[other + 1]:
            if term[own] == term[theirs]:
                found[row, WORDS] += weight[own] * weight[theirs]
                found[row, NAMED_BY_ANCHOR] += name_share[theirs]
                found[row, NAMES_ANCHOR] += name_share[own]
                found[row, SHARED_NAME] += name_share[theirs] * (place[own] < 0)
                found[row, SAME_LAST_WORD] += place[own] == -1 and place[theirs] == -1
                found[row, EARLINESS] += name_share[theirs] * (place[own] >= 0) / (1 + max(place[own], 0) / 2)
            own, theirs = own + (term[own] <= term[theirs]), theirs + (term[theirs] <= term[own])
    return found
