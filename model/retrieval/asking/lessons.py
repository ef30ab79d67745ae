"""What examples have taught of a user's wording: weights that add to a clause's `PathScores`.

A weight belongs to a word or a run of words, and to a role, a relation or a shape of path. Its place in the table is
a hash of their names, so it holds for any version of the graph.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kgserve.arrays import Bools, Floats, Ints
from kgserve.errors import InvalidInput
from model.graph.hashing import mix
from model.jit.compiling import inlined, int64, kernel
from model.retrieval.asking.clauses import Clause, hash_words
from model.retrieval.asking.search import FIRST, LAST, LONGEST_PATH, MIDDLE, PathScores, turns_back

_TABLE_SIZE = 1 << 20
# What a weight is for, beyond the three places of a hop.
_IN_ROLE, _IN_RELATION, _OPENS, _SHAPE = range(3, 7)
# A word is a better guide to its own hop than the whole clause is to any one.
_WORD_STEP = 3.0


@dataclass(frozen=True, eq=False)
class Lessons:
    """Hashes of names: `relations`, those that have weights; `words`, the stems that stood around the topics."""

    weights: Floats
    relations: Ints
    words: Ints

    @classmethod
    def blank(cls) -> Self:
        return cls(np.zeros(_TABLE_SIZE, np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))

    @classmethod
    def load(cls, path: Path) -> Self:
        with suppress(SafetensorError, TypeError):
            lessons = cls(**load(path.read_bytes()))
            if lessons.weights.shape == (_TABLE_SIZE,):
                return lessons
        raise InvalidInput(f"{path.name} is not a file that `kgserve teach` wrote.")

    def save(self, path: Path) -> None:
        path.write_bytes(save({"weights": self.weights, "relations": self.relations, "words": self.words}))

    @property
    def nbytes(self) -> int:
        return self.weights.nbytes + self.words.nbytes

    def knows(self, stems: list[str]) -> list[bool]:
        return [key in self._words for key in hash_words(stems).tolist()]

    @cached_property
    def _words(self) -> frozenset[int]:
        return frozenset(self.words.tolist())


class BoundLessons:
    """Lessons for the relations of one graph."""

    def __init__(self, lessons: Lessons, relation_keys: Ints) -> None:
        self.lessons, self._keys = lessons, relation_keys
        self._taught = np.isin(relation_keys, lessons.relations)

    def add_to(self, scores: PathScores, clause: Clause, order: Ints, trust: float = 1) -> None:
        words, runs = clause.keys
        _add(self.lessons.weights, self._keys, self._taught, words[order], runs, trust, scores)

    def learn(self, clause: Clause, order: Ints, paths: Ints, cuts: Ints, amounts: Floats) -> None:
        """Moves the weights behind the score of each path by its amount."""
        words, runs = clause.keys
        _learn(self.lessons.weights, self._keys, words[order], runs, paths, cuts, amounts)


@inlined
def _place(word: int, purpose: int, key: int) -> int:
    return int64(
        mix(np.uint64(word) ^ np.uint64(8 * key + purpose) << np.uint64(28)) & np.uint64(_TABLE_SIZE - 1)
    )


@inlined
def _role_key(keys: Ints, role: int) -> int:
    return int(2 * keys[role >> 1] + (role & 1))


@kernel
def _add(
    weights: Floats,
    keys: Ints,
    taught: Bools,
    words: Ints,
    runs: Ints,
    trust: float,
    scores: PathScores,
) -> None:
    for role in range(2 * len(keys)):
        if taught[role >> 1]:
            key = _role_key(keys, role)
            for at in range(len(words)):
                for word in words[at]:
                    own = weights[_place(word, _IN_ROLE, key)] + weights[_place(word, _IN_RELATION, key >> 1)]
                    scores.added[at, role] += trust * own
            for run in runs:
                for place in range(3):
                    scores.places[place, role] += trust * weights[_place(run, place, key)]
    for at in range(len(words)):
        for word in words[at]:
            scores.opening[at] += trust * weights[_place(word, _OPENS, 0)]
    for run in runs:
        for shape in range(LONGEST_PATH + 1):
            scores.shapes[shape] += trust * weights[_place(run, _SHAPE, shape)]


@kernel
def _learn(
    weights: Floats, keys: Ints, words: Ints, runs: Ints, paths: Ints, cuts: Ints, amounts: Floats
) -> None:
    for row in range(len(paths)):
        path, amount, length, turned = (
            paths[row],
            amounts[row],
            int64(np.count_nonzero(paths[row] >= 0)),
            False,
        )
        for hop in range(length):
            key = _role_key(keys, path[hop])
            turned |= turns_back(path, hop)
            for at in range(cuts[row, hop], cuts[row, hop + 1]):
                for word in words[at]:
                    weights[_place(word, _IN_ROLE, key)] += _WORD_STEP * amount
                    weights[_place(word, _IN_RELATION, key >> 1)] += _WORD_STEP * amount
                    weights[_place(word, _OPENS, 0)] += _WORD_STEP * amount * (0 < at == cuts[row, hop])
            for run in runs:
                weights[_place(run, FIRST, key)] += amount * (hop == 0)
                weights[_place(run, MIDDLE, key)] += amount * (0 < hop < length - 1)
                weights[_place(run, LAST, key)] += amount * (hop == length - 1)
        for run in runs:
            weights[_place(run, _SHAPE, length)] += amount
            weights[_place(run, _SHAPE, 0)] += amount * turned
