"""An index from runs of words to the phrases that they may stand for. Spaces do not count.

A typo is found by thirds: one edit leaves two thirds of a phrase as they were, so each phrase is filed three
times, with another third left out, and once by its letters in any order, for a swap. The index only
proposes, and whoever asks compares the texts.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from kgserve.arrays import Bools, Hashes, Ints
from model.graph.hashing import mix
from model.jit.compiling import inlined, int64, kernel
from model.text.passages import Passage
from model.text.words import stems

# A key holds a hash above the row of its phrase, so one sort groups equal hashes with their rows in order.
_ROW_BITS = 28
# In words. A word is odd if it is capitalised or no English one, and so may be part of a name.
_LONGEST_RUN, _LONGEST_ODD_TYPO, _LONGEST_TYPO = 32, 16, 3
# Fewer letters are within one edit of too much: any run needs the first number, and one with an odd word the second.
_LETTERS_FOR_TYPO, _LETTERS_FOR_ODD_TYPO = 9, 5
_PLURAL_ENDING = ord("s")
_MOST_ROWS, _MOST_ROWS_WITH_TYPO = 16, 48
_WHOLE, _STEM, _PART, _TYPO = range(4)

# The rows for a run's first word, the word after its last, and a `Likeness`.
Proposals = dict[tuple[int, int, int], list[int]]


class Likeness(IntEnum):
    """STEM: the last word has another ending. PART: one word of the phrase, or its end."""

    WHOLE, STEM, PART, TYPO = _WHOLE, _STEM, _PART, _TYPO


class Letters(NamedTuple):
    """Texts as code points without spaces. `word_start`: `[num_words + 1]`. `text_start`: `[num_texts + 1]` words."""

    points: Ints
    word_start: Ints
    text_start: Ints

    @classmethod
    def of(cls, joined: str, word_lengths: Ints, text_sizes: Ints) -> "Letters":
        points = np.frombuffer(bytearray(joined.encode("utf-32-le")), np.int32)
        return cls(points, _starts(word_lengths), _starts(text_sizes))


class PhraseIndex(NamedTuple):
    """keys: sorted. directory: where the keys with each value of the top bits start."""

    keys: Hashes
    directory: Ints

    @classmethod
    def of(cls, phrases: pl.Series) -> "PhraseIndex":
        """`phrases`: lists of folded words, none empty. Of too many alike, the first rows are found."""
        words, last = phrases.explode(), phrases.list.last()
        distinct = last.unique()
        last = last.replace_strict(distinct, stems(distinct.to_list()), return_dtype=pl.String)
        keys = _file(_letters(words, phrases.list.len().to_numpy()), _letters(last, np.zeros(0, np.int64)))
        keys.sort()
        bits = max(len(keys).bit_length() - 2, 1)
        return cls(
            keys, _starts(np.bincount((keys >> np.uint64(64 - bits)).view(np.int64), minlength=1 << bits))
        )

    def find(self, passages: list[Passage]) -> list[Proposals]:
        sizes = np.array([len(each.folded) for each in passages])
        words = (
            [word for each in passages for word in each.folded],
            [stem for each in passages for stem in each.stems],
        )
        written, stemmed = (
            Letters.of("".join(each), np.fromiter(map(len, each), np.int64), sizes) for each in words
        )
        odd = np.array(
            [
                rank < 0 or big
                for each in passages
                for rank, big in zip(each.ranks, each.capital, strict=True)
            ],
            np.bool_,
        )
        proposals: list[Proposals] = [{} for _ in passages]
        for start, stop, likeness, row, text in _find(
            self.keys, self.directory, written, stemmed, odd
        ).tolist():
            proposals[text].setdefault((start, stop, likeness), []).append(row)
        return proposals


def _letters(words: pl.Series, text_sizes: Ints) -> Letters:
    return Letters.of(words.str.join("").item(), words.str.len_chars().to_numpy(), text_sizes)


def _starts(sizes: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


@inlined
def _hash(value: np.uint64, points: Ints, start: int, end: int) -> np.uint64:
    for position in range(start, end):
        value = (value ^ np.uint64(points[position])) * np.uint64(0x100000001B3)
    return value


@inlined
def _key(value: np.uint64, likeness: int) -> np.uint64:
    return mix(value + np.uint64(likeness)) >> np.uint64(_ROW_BITS) << np.uint64(_ROW_BITS)


@inlined
def _typo_key(points: Ints, start: int, end: int, length: int, third: int) -> np.uint64:
    """Of a run, if it stands for a phrase of `length` letters. The fourth "third" is the key for swaps."""
    if third == 3:
        value = np.uint64(length)
        for position in range(start, end):
            value += mix(np.uint64(points[position]))
        return _key(value, _TYPO)
    before, after = third * length // 3, length - (third + 1) * length // 3
    value = _hash(np.uint64((3 * length + third) << 32), points, start, start + before)
    return _key(_hash(value, points, end - after, end), _TYPO)


@kernel
def _file(phrases: Letters, last_stems: Letters) -> Hashes:
    points, word_start, text_start = phrases
    keys, count, zero = np.empty(10 * len(text_start) + 2 * len(word_start), np.uint64), 0, np.uint64(0)
    for row in range(len(text_start) - 1):
        first, last, filed = text_start[row], text_start[row + 1] - 1, count
        start, end = word_start[first], word_start[last + 1]
        keys[count] = _key(_hash(zero, points, start, end), _WHOLE)
        stem = last_stems.word_start[row], last_stems.word_start[row + 1]
        keys[count + 1] = _key(
            _hash(_hash(zero, points, start, word_start[last]), last_stems.points, *stem), _STEM
        )
        count += 2
        for word in range(first, last if last - first < _LONGEST_RUN else first):
            keys[count] = _key(_hash(zero, points, word_start[word], word_start[word + 1]), _PART)
            keys[count + 1] = _key(_hash(zero, points, word_start[word + 1], end), _PART)
            count += 2
        # The last word is often a surname, which is written alone.
        for word in (first, last):
            if end - word_start[word] >= _LETTERS_FOR_ODD_TYPO:
                for third in range(4):
                    keys[count + third] = _typo_key(
                        points, word_start[word], end, end - word_start[word], third
                    )
                count += 4
            if first == last:
                break
        for position in range(filed, count):
            keys[position] |= np.uint64(row)
    return keys[:count].copy()


@inlined
def _note(keys: Hashes, directory: Ints, key: np.uint64, likeness: int, found: Ints, count: int) -> int:
    """Adds the rows filed under `key`, and gives the new count."""
    bucket = int64((key >> np.uint64(32)) * np.uint64(len(directory) - 1) >> np.uint64(32))
    low, high = directory[bucket], directory[bucket + 1]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    for position in range(
        low, min(low + (_MOST_ROWS_WITH_TYPO if likeness == _TYPO else _MOST_ROWS), len(keys))
    ):
        if (keys[position] ^ key) >> np.uint64(_ROW_BITS):
            break
        found[count, 2], found[count, 3] = likeness, keys[position] ^ key
        count += 1
    return count


@kernel
def _find(keys: Hashes, directory: Ints, words: Letters, stemmed: Letters, odd: Bools) -> Ints:
    """`[n, 5]`: the parts of a proposal, and its text."""
    points, word_start, text_start = words
    room = 4 * _MOST_ROWS + 10 * _MOST_ROWS_WITH_TYPO
    found, count = np.empty((2 * room, 5), np.int64), int64(0)
    for text in range(len(text_start) - 1):
        for first in range(text_start[text], text_start[text + 1]):
            value, start, has_odd = np.uint64(0), word_start[first], False
            for last in range(first, min(first + _LONGEST_RUN, text_start[text + 1])):
                if count + room > len(found):
                    found = np.concatenate((found, np.empty_like(found)))
                end, before, has_odd = word_start[last + 1], count, has_odd or odd[last]
                stem = _hash(value, stemmed.points, stemmed.word_start[last], stemmed.word_start[last + 1])
                value = _hash(value, points, word_start[last], end)
                count = _note(keys, directory, _key(value, _WHOLE), _WHOLE, found, count)
                is_whole = count > before
                # A surname may be a name of its own as well.
                if has_odd or not is_whole:
                    count = _note(keys, directory, _key(value, _PART), _PART, found, count)
                if not is_whole:
                    enough = end - start >= (_LETTERS_FOR_ODD_TYPO if has_odd else _LETTERS_FOR_TYPO)
                    enough &= last - first < (_LONGEST_ODD_TYPO if has_odd else _LONGEST_TYPO)
                    # Three thirds of three lengths, and a swap.
                    for probe in range(10 if enough else 0):
                        length, third = (
                            (end - start - 1 + probe // 3, probe % 3) if probe < 9 else (end - start, 3)
                        )
                        key = _typo_key(points, start, end, length, third)
                        count = _note(keys, directory, key, _TYPO, found, count)
                if not is_whole or points[end - 1] == _PLURAL_ENDING:
                    count = _note(keys, directory, _key(stem, _STEM), _STEM, found, count)
                for at in range(before, count):
                    found[at, 0], found[at, 1], found[at, 4] = (
                        first - text_start[text],
                        last + 1 - text_start[text],
                        text,
                    )
    return found[:count]
