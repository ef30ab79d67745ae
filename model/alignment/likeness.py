"""How alike two entities are called, by their names, labels and aliases."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgserve.arrays import Bools, Floats, Ints
from model.alignment.pairs import Pairs, key_of, union
from model.alignment.shortlists import take_best, tally
from model.jit.compiling import kernel
from model.jit.threads import map_in_threads
from model.text.tfidf import Vocabulary

# For each text: steps through the texts that share its rarest n-grams, those compared in full, and those kept.
_STEPS, _COMPARED, _KEPT = 2000, 16, 6
_LEAST_LIKENESS, _COST_OF_A_GRAM = 0.2, 1e-4
_TEXTS_AT_ONCE = 4096


class _Rows(NamedTuple):
    """Sparse rows of n-grams, one a text. `first`: `[num_entities + 1]` into the texts."""

    first: Ints
    start: Ints
    gram: Ints
    weight: Floats


class Likeness:
    """The cosine of two entities' most alike texts, over runs of two and three characters.

    left, right: from `texts_of`. codes: the keys of pairs whose equal codes count as equal texts.
    similar: the pairs that were found to be most alike.
    """

    def __init__(self, left: pl.DataFrame, right: pl.DataFrame, sizes: tuple[int, int], codes: Ints) -> None:
        own, theirs = (each.filter(~pl.col("code")) for each in (left, right))
        rows = Vocabulary.fit(pl.concat([own["text"], theirs["text"]]), grams=(2, 3))[1]
        parts, self._width, self._codes = (
            (rows[: len(own)], rows[len(own) :]),
            rows.shape[1],
            Pairs.of(codes, 1),
        )
        owners = [each["entity"].to_numpy() for each in (own, theirs)]
        self._rows = [
            _Rows(np.searchsorted(owner, np.arange(size + 1)), part.indptr, part.indices, part.data)
            for owner, size, part in zip(owners, sizes, parts, strict=True)
        ]
        holders = csr_array(parts[1].T)
        # Of texts that share the same n-grams with one, the shortest is most like it.
        costs = np.diff(parts[1].indptr).astype(np.float32) * _COST_OF_A_GRAM

        def search(start: int) -> Ints:
            texts = np.arange(start, min(start + _TEXTS_AT_ONCE, len(own)))
            found = _search(texts, self._rows[0], holders.indptr, holders.indices, costs)
            rows, columns = np.nonzero(found >= 0)
            keys = union(key_of(owners[0][texts[rows]], owners[1][found[rows, columns]]))
            pairs = Pairs.of(keys, self.of(Pairs.of(keys)))
            return pairs.take(pairs.value >= _LEAST_LIKENESS).best(_KEPT).keys

        keys = union(codes, *map_in_threads(search, range(0, len(own), _TEXTS_AT_ONCE)))
        self.similar = Pairs.of(keys, self.of(Pairs.of(keys)))
        self._best = [np.zeros(size) for size in sizes]
        for best, ends in zip(self._best, self.similar[:2], strict=True):
            np.maximum.at(best, ends, self.similar.value)

    def of(self, pairs: Pairs) -> Floats:
        cosines = _cosines(self._rows[0], self._rows[1], pairs.left, pairs.right, self._width)
        return np.maximum(cosines, self._codes.at(pairs.keys)) if len(self._codes.left) else cosines

    def shortfalls(self, pairs: Pairs, likeness: Floats) -> Floats:
        """`[len(pairs), 2]`: how much more alike each of the two entities is to some other."""
        best = np.column_stack([self._best[0][pairs.left], self._best[1][pairs.right]])
        shortfalls: Floats = (best - likeness[:, None]).clip(min=0)
        return shortfalls

    def is_best(self, pairs: Pairs, likeness: Floats) -> Bools:
        best: Bools = (likeness >= _LEAST_LIKENESS) & (self.shortfalls(pairs, likeness) < 1e-6).all(1)
        return best


@kernel
def _search(texts: Ints, rows: _Rows, starts: Ints, holders: Ints, costs: Floats) -> Ints:
    """`[len(texts), _COMPARED]`, padded with -1. `starts` and `holders` list the other side's texts by n-gram."""
    best = np.full((len(texts), _COMPARED), -1, np.int32)
    sums, touched = np.zeros_like(costs), np.empty(len(costs) + 1, np.int32)
    for row, text in enumerate(texts):
        grams, weights = (
            rows.gram[rows.start[text] : rows.start[text + 1]],
            rows.weight[rows.start[text] : rows.start[text + 1]],
        )
        sizes = starts[grams + 1] - starts[grams]
        held = sizes > 0
        found = tally(starts[grams[held]], sizes[held], weights[held] ** 2, holders, _STEPS, sums, touched)
        take_best(sums, touched[:found], costs, best[row])
    return best


@kernel
def _cosines(left: _Rows, right: _Rows, lefts: Ints, rights: Ints, width: int) -> Floats:
    best, dense, first = np.zeros(len(lefts), np.float32), np.zeros(width, np.float32), 0
    grams, weights = right.gram, right.weight
    while first < len(lefts):
        end = first + 1
        while end < len(lefts) and lefts[end] == lefts[first]:
            end += 1
        for text in range(left.first[lefts[first]], left.first[lefts[first] + 1]):
            for entry in range(left.start[text], left.start[text + 1]):
                dense[left.gram[entry]] = left.weight[entry]
            for pair in range(first, end):
                for other in range(right.first[rights[pair]], right.first[rights[pair] + 1]):
                    product = np.float32(0)
                    for entry in range(np.uint64(right.start[other]), np.uint64(right.start[other + 1])):
                        product += dense[np.uint64(grams[entry])] * weights[entry]
                    best[pair] = max(best[pair], product)
            for entry in range(left.start[text], left.start[text + 1]):
                dense[left.gram[entry]] = 0
        first = end
    return best
