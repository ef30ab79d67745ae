"""What a column's values look like, to check a choice that its name suggests."""

import re
from collections.abc import Sequence
from typing import Literal

from kgserve.files.table import LIST

NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    r"(?i)(-?\d{4}[-/.年][\d#]{1,2}([-/.月][\d#]{1,2})?[月日]?|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}"
    rf"|(\d{{1,2}}[ -])?{_MONTH}[ -](\d{{1,2}},? )?\d{{2,4}})([T ][\d:].*)?|\d{{1,2}}:\d\d(:\d\d)?"
)
# How SPARQL results and the RDF reader say what a term is.
TERM_KINDS = {"uri", "bnode", "literal", "typed-literal"}
# With fewer rows, how often values repeat is no evidence.
ENOUGH_ROWS = 20
# A name seldom has more words than this, and a sentence seldom has fewer.
_NAME_WORDS = 5

Look = Literal["empty", "whole", "measure", "prose", "codes", "words"]


def look_of(values: Sequence[str]) -> Look:
    """`measure` covers fractions, dates, truth values, colours and lists; `codes` never repeat and have digits."""
    if not values:
        return "empty"
    if all(text.removeprefix("-").isdecimal() for text in values):
        return "whole"
    if any(text.startswith(LIST) for text in values) or all(map(_is_measure, values)):
        return "measure"
    if mean_words(values) > _NAME_WORDS and not repeats(values):
        return "prose"
    distinct = len(set(values)) == len(values)
    return "codes" if distinct and all(re.search(r"\d", text) for text in values) else "words"


def mean_words(values: Sequence[str]) -> float:
    return sum(len(text.split()) for text in values) / max(len(values), 1)


def repeats(values: Sequence[str]) -> bool:
    """Whether the values are categories rather than names."""
    return 3 * len(set(values)) <= 2 * len(values)


def _is_measure(text: str) -> bool:
    other = re.fullmatch(r"(?i)true|false|#[\da-f]{6}", text)
    return bool(other or NUMBER.fullmatch(text) or DATE.fullmatch(text))
