"""A short text word by word, with how much each word says of which entity is meant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from kgserve.arrays import Ints
from model.text.vectors import word_vectors
from model.text.words import STOP_WORDS, fold, split, stems

# In log-odds. An English word weighs by its rank: 1 at the thousandth, and 2 at the rarest.
_STOP_WORD, _ODD_WORD, _ONE_CHARACTER, _CAPITAL = 0.4, 3.5, 1.2, 1.5
_PER_LOG_RANK, _RANK_OF_ONE = 0.3, 1000
# Korean writes a particle onto its noun. Cutting a noun that merely ends like one does no harm, as spaces do not
# count in a match.
_PARTICLES = "에서는|에서|에게|한테|으로|부터|까지|처럼|보다|에는|이랑|이란|[은는이가을를의에와과도로만랑란]"
_JOINED_PARTICLE = rf"(\p{{Hangul}})({_PARTICLES})\b"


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
    ranks: Ints
    capital: list[bool]
    content: list[bool]
    weights: list[float]

    def quote(self, words: range) -> str:
        last = words[-1]
        return self.text[self.starts[words[0]] : self.starts[last] + len(self.written[last])]


def read_passages(texts: Sequence[str]) -> Iterator[Passage]:
    series = pl.Series(texts, dtype=pl.String)
    # Each call to Polars takes as long as the rest of the work on a question, so plain text is spared two.
    plain = all(map(str.isascii, texts))
    written = split(series if plain else series.str.replace_all(_JOINED_PARTICLE, "$1 $2")).to_list()
    flat = [word for words in written for word in words]
    folded = map(str.lower, flat) if plain else iter(fold(pl.Series(flat, dtype=pl.String)))
    for text, words in zip(texts, written, strict=True):
        yield _passage(text, words, [next(folded) for _ in words])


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
    content = [big or word not in STOP_WORDS for word, big in zip(folded, capital, strict=True)]
    weights = [_weight(*each) for each in zip(folded, ranks.tolist(), capital, strict=True)]
    return Passage(text, written, starts, folded, stems(folded), ranks, capital, content, weights)


def _weight(word: str, rank: int, capital: bool) -> float:
    if word in STOP_WORDS:
        weight = _STOP_WORD
    elif rank >= 0:
        weight = max(1 + _PER_LOG_RANK * math.log((rank + 1) / _RANK_OF_ONE), _STOP_WORD)
    else:
        weight = min(_ODD_WORD, _ONE_CHARACTER * len(word))
    return weight + _CAPITAL * capital
