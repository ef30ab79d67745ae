"""The grammar of an English question, as far as word order and small words show it.

"Where was the director of Alien born?" is read outwards from its topic: director, born, where. That is the order of
the hops. Nothing here knows a graph.
"""

import zlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

import numpy as np

from kgserve.arrays import Floats, Ints
from model.text.passages import Passage
from model.text.words import ARTICLES, stems

_MOST_WORDS_A_SIDE = 20
_ASKING = frozenset(["who", "whom", "whose", "when", "where", "what", "which"])
_BE = frozenset(["is", "are", "was", "were", "s"])
_AUXILIARIES = _BE | {"do", "does", "did", "has", "have"}
_AFTER_NOUNS = _AUXILIARIES | {"can", "of"}
_HAVING = frozenset(["whose", "has", "have", "had", "with"])
# "The same director" leads to the director and back.
_RETURNING = frozenset(
    ["same", "share", "together", "co", "also", "other", "another", "fellow", "else", "common"]
)
# They belong to the asking, and name a relation only if it has that very word.
_FILLER_WORDS = (
    "name list tell show give find know call please person people one thing main many come go get belong"
)
_FILLERS = frozenset(stems(_FILLER_WORDS.split()))
_CONJUNCTIONS = frozenset(["and", "that", "which", "who", "but"])


@dataclass(frozen=True, eq=False)
class Clause:
    """The words around a topic, without it. Lists and arrays have an entry for each word.

    before: how many words come before the topic.
    naming: the word may name a relation. filler: see `_FILLERS`.
    agent: 1 if the topic does what the word says ("X directed"), and -1 if it is done to it ("directed X").
    owner: 1 if the topic has it ("director of X"), and -1 if it is it ("X is the director of").
    orders: the ways to read the words outwards.
    asking: the question word, or "". focus: the words that say what kind of answer is wanted.
    """

    words: list[str]
    stems: list[str]
    before: int
    capital: list[bool]
    naming: list[bool]
    filler: list[bool]
    agent: Floats
    owner: Floats
    orders: list[Ints]
    asking: str
    focus: list[int]
    returns: bool

    @cached_property
    def keys(self) -> tuple[Ints, Ints]:
        """Hashes: `[num_words, 2]` of each word alone and with the next, and those of all runs of up to three."""
        marked = ["^", *self.stems[: self.before], "@", *self.stems[self.before :], "$"]
        pairs = [f"{stem} {marked[at + 2 + (at >= self.before)]}" for at, stem in enumerate(self.stems)]
        runs = (
            " ".join(marked[at : at + size]) for size in (1, 2, 3) for at in range(len(marked) - size + 1)
        )
        return np.column_stack([hash_words(self.stems), hash_words(pairs)]), hash_words(set(runs))


def hash_words(words: Collection[str]) -> Ints:
    return np.array([zlib.crc32(word.encode()) for word in words], np.int64)


def read_clause(passage: Passage, topic: range, scope: range, hidden: Collection[int] = ()) -> Clause:
    """Of the words in `scope`, without those of `topic` and the `hidden` ones."""
    left = [
        at
        for at in range(max(scope.start, topic.start - _MOST_WORDS_A_SIDE), topic.start)
        if at not in hidden
    ]
    right = [
        at for at in range(topic.stop, min(scope.stop, topic.stop + _MOST_WORDS_A_SIDE)) if at not in hidden
    ]
    words, roots = ([each[at] for at in left + right] for each in (passage.folded, passage.stems))
    content, capital = ([each[at] for at in left + right] for each in (passage.content, passage.capital))
    before = len(left)
    returning = [word in _RETURNING or stem in _RETURNING for word, stem in zip(words, roots, strict=True)]
    naming = [has and not back for has, back in zip(content, returning, strict=True)]
    possessive = words[before : before + 1] == ["s"]
    asking, phrase, focus = _focus(words, content, before, possessive=possessive)
    agent, owner = _usage(words, content, before, possessive=possessive)
    # "The capital of" is a hop, while "which countries" only says what the answers are.
    relational = bool(focus) and words[focus[-1] + 1 : focus[-1] + 2] == ["of"]
    agent[focus], owner[focus] = 0, relational

    leftwards = [at for at in reversed(range(before)) if at not in phrase]
    rightwards = [at for at in range(before, len(words)) if at not in phrase]
    orders = [[*rightwards, *leftwards, *phrase]]
    if not possessive and all(any(naming[at] for at in side) for side in (leftwards, rightwards)):
        orders.append([*leftwards, *rightwards, *phrase])
    filler, arrays = [stem in _FILLERS for stem in roots], [np.array(each, np.int64) for each in orders]
    return Clause(
        words, roots, before, capital, naming, filler, agent, owner, arrays, asking, focus, any(returning)
    )


def asks_whether(passage: Passage) -> bool:
    return (
        passage.folded[0] in _AUXILIARIES and _ASKING.isdisjoint(passage.folded) if passage.folded else False
    )


def scopes(passage: Passage, topics: list[range]) -> list[range]:
    """Each topic's share of the words. Those between two lead up to the second, from a conjunction if there is one."""
    cuts = [0]
    for first, second in pairwise(topics):
        joints = [at for at in range(first.stop, second.start) if passage.folded[at] in _CONJUNCTIONS]
        cuts.append(joints[-1] if joints else first.stop)
    return list(map(range, cuts, [*cuts[1:], len(passage.folded)]))


def _focus(
    words: list[str], content: list[bool], before: int, *, possessive: bool
) -> tuple[str, range, list[int]]:
    """The question word, the phrase that it heads, which is read last, and the nouns for the answer."""
    found = [at for at, word in enumerate(words) if word in _ASKING]
    if not found:
        return "", range(0), []
    at = found[0] if found[0] < 2 else found[-1]
    if words[at] not in ("what", "which"):
        return words[at], range(0), []
    # In "which French films", the topic stands inside the phrase.
    end = before if at + 1 < before else len(words)

    def run(start: int) -> list[int]:
        return list(takewhile(content.__getitem__, range(start, end)))

    if nouns := run(at + 1):
        # "Which actors starred" goes on with a verb, "what release year is" does not, and "what causes" has no noun.
        if _AFTER_NOUNS.isdisjoint(words[nouns[-1] + 1 : nouns[-1] + 2]):
            nouns = nouns[: words[at] == "which" or len(nouns) > 1]
        return words[at], range(at, max([at, *nouns]) + 1), nouns
    if (
        at + 3 < end
        and words[at + 1] in _BE
        and words[at + 2] in ARTICLES
        and (possessive or not any(content[before:]))
    ):
        # In "what is a book written by", the participle is a hop.
        nouns = [each for each in run(at + 3)[:2] if words[each + 1 : each + 2] != ["by"]]
        return words[at], range(0), [each for each in nouns if not words[each].endswith("ed")]
    return words[at], range(0), []


def _usage(words: list[str], content: list[bool], before: int, *, possessive: bool) -> tuple[Floats, Floats]:
    agent, owner = np.zeros((2, len(words)), np.float32)
    for at in np.flatnonzero(content).tolist():
        end, side = (before, -1) if at < before else (len(words), 1)
        following = words[at + 1] if at + 1 < end else ""
        if possessive and side == 1 and "s" in words[max(at - 3, before) : at]:
            owner[at] = 1
        elif following == "of":
            owner[at] = -side
        elif at and words[at - 1] in _HAVING:
            owner[at] = side
        elif words[at].endswith(("er", "ers", "or", "ors")):
            # "The Alien director", and not "the director Scott".
            owner[at] = side * (at in (before - 1, before))
        else:
            agent[at] = -side if following == "by" else side
    return agent, owner
