"""Splitting text into words, and bringing the forms of a word together."""

import re
from collections.abc import Sequence

import polars as pl
from Stemmer import Stemmer

# Scripts without spaces are split by the character. A trailing sign tells C++ and C# from C.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_SIGN = r"(?:\+\+|#\B)?"
_WORD = rf"[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+{_SIGN}"
_ASCII_WORD = re.compile(rf"[A-Za-z0-9]+{_SIGN}")
# Letters that Unicode does not take apart into a plain letter and an accent.
_PLAIN = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3"}
ARTICLES = frozenset(["the", "a", "an"])
STOP_WORDS = frozenset(
    """a about after again all also am an and another any are aren as at be because been before being both but by
    can cannot could couldn d did didn do does doesn doing don done during each either for from had hadn has hasn
    have haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m may me
    might more most much must my myself neither no nor not of off on onto or other our ours ourselves out over own re
    s she should shouldn so some such t than that the their theirs them themselves then there these they this those
    through to too until up upon us ve very was wasn we were weren what when where whether which while who whom whose
    why will with would wouldn you your yours yourself""".split()  # noqa: SIM905
)


def fold(texts: pl.Series) -> pl.Series:
    """Without letter case and accents."""
    folded = texts.str.to_lowercase()
    foreign = (texts.str.len_bytes() != texts.str.len_chars()).arg_true()
    if foreign.is_empty():
        return folded
    bare = texts.gather(foreign).str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f]", "")
    return folded.scatter(foreign, bare.str.to_lowercase().str.replace_many(_PLAIN).str.normalize("NFC"))


def split(texts: pl.Series) -> pl.Series:
    """The list of each text's words, as they are written."""
    return texts.str.extract_all(_WORD)


def split_ascii(text: str) -> list[str]:
    """`split` for one ASCII text, without a call to Polars, which takes as long as linking a question."""
    return _ASCII_WORD.findall(text)


def stems(words: Sequence[str]) -> list[str]:
    """Of folded words, by Snowball's English rules, which leave other scripts as they are."""
    # A stemmer must not be shared by threads, and a new one without a cache costs a microsecond.
    stemmed: list[str] = Stemmer("english", 0).stemWords(words)
    return stemmed


def terms(texts: pl.Series) -> pl.DataFrame:
    """A row for each word that is no stop word, in order: `text`, the text's position, and `term`, its stem."""
    words = (
        pl.DataFrame({"word": split(fold(texts))})
        .with_row_index("text")
        .explode("word")
        .filter(~pl.col("word").is_in(STOP_WORDS))
    )
    distinct = words["word"].unique()
    stemmed = pl.DataFrame({"word": distinct, "term": pl.Series(stems(distinct.to_list()), dtype=pl.String)})
    return words.join(stemmed, on="word", maintain_order="left").select("text", "term")
