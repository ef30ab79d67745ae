"""A short text word by word, with how much each word says of which entity is meant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from model.text.vectors import word_vectors
from model.text.words import STOP_WORDS, fold, split, split_ascii, stems

# In log-odds. An English word weighs by its rank: 1 at the thousandth, and 2 at the rarest.
_STOP_WORD, _ODD_WORD, _ONE_CHARACTER, _CAPITAL = 0.4, 3.5, 1.2, 1.5
_PER_LOG_RANK, _RANK_OF_ONE = 0.3, 1000
# Korean writes a particle onto its noun. Cutting a noun that merely ends like one does no harm, as spaces do not
# count in a match.
_PARTICLES = (
    *"은는이가을를의에와과도로만랑란",
    "에서는",
    "에서",
    "에게",
    "한테",
    "으로",
    "부터",
    "까지",
    "처럼",
    "보다",
    "에는",
    "이랑",
    "이란",
)
_JOINED_PARTICLE = rf"(\p{{Hangul}})({'|'.join(_PARTICLES)})\b"
_EMPTY_WORDS = STOP_WORDS | {*_PARTICLES, ""}


@dataclass(frozen=True, eq=False)
class Passage:
    """Each list has an entry for each word.

    starts: where it is in `text`. ranks: in the table of English words, or -1.
    capital: it has capitals that the start of a sentence does not explain.
    content: it is no stop word, or its capitals make it a name, as with "US".
    """

    text: str
    written: list[str]
    starts: list[int]
    folded: list[str]
    stems: list[str]
    ranks: list[int]
    capital: list[bool]
    content: list[bool]
    weights: list[float]

    def quote(self, words: range) -> str:
        last = words[-1]
        return self.text[self.starts[words[0]] : self.starts[last] + len(self.written[last])]


def read_passages(texts: Sequence[str]) -> Iterator[Passage]:
    foreign = [text for text in texts if not text.isascii()]
    if foreign:
        words = split(pl.Series(foreign).str.replace_all(_JOINED_PARTICLE, "$1 $2"))
        written_foreign, folded_foreign = iter(words.to_list()), iter(fold(words.explode().drop_nulls()))
    for text in texts:
        if text.isascii():
            written = split_ascii(text)
            yield _passage(text, written, [word.lower() for word in written])
        else:
            written = next(written_foreign)
            yield _passage(text, written, list(islice(folded_foreign, len(written))))


def _passage(text: str, written: list[str], folded: list[str]) -> Passage:
    # Where nothing is in lower case, capitals say nothing.
    cased, ranks = any(word.islower() for word in written), word_vectors().ranks(folded)
    starts, capital, end = [], [], 0
    for word, lower in zip(written, folded, strict=True):
        starts.append(text.index(word, end))
        gap = text[end : starts[-1]].strip()
        opens_sentence = not end or (gap in (".", "?", "!") and lower in STOP_WORDS)
        capital.append(
            cased and word != "I" and (word[1:].isupper() or (word[0].isupper() and not opens_sentence))
        )
        end = starts[-1] + len(word)
    content = [big or word not in _EMPTY_WORDS for word, big in zip(folded, capital, strict=True)]
    weights = [_weight(*each) for each in zip(folded, ranks, capital, strict=True)]
    return Passage(text, written, starts, folded, stems(folded), ranks, capital, content, weights)


def _weight(word: str, rank: int, capital: bool) -> float:
    if word in _EMPTY_WORDS:
        weight = _STOP_WORD
    elif rank >= 0:
        weight = max(1 + _PER_LOG_RANK * math.log((rank + 1) / _RANK_OF_ONE), _STOP_WORD)
    else:
        weight = min(_ODD_WORD, _ONE_CHARACTER * len(word))
    return weight + _CAPITAL * capital
