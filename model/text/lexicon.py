"""Finding the entities that a text mentions, by their names and labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from kgserve.arrays import Ints
from kgserve.labels import Labels, local_name

_LONGEST_MENTION, _MOST_NAMESAKES = 32, 8
# Scripts without spaces are matched by the character. A trailing sign tells C++ and C# from C.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+(?:\+\+|#\B)?"
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"))
_STOP_WORDS = frozenset(
    """a about after again all also am an and another any are aren as at be because been before being both but by
    can cannot could couldn d did didn do does doesn doing don done during each either for from had hadn has hasn
    have haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m may me
    might more most much must my myself neither no nor not of off on onto or other our ours ourselves out over own re
    s she should shouldn so some such t than that the their theirs them themselves then there these they this those
    through to too until up upon us ve very was wasn we were weren what when where whether which while who whom whose
    why will with would wouldn you your yours yourself""".split()  # noqa: SIM905
)


class Mentions(NamedTuple):
    """The entities in the order of the text, and the words left over, without stop words."""

    entities: list[int]
    unlinked: list[str]


@dataclass(frozen=True, eq=False)
class Lexicon:
    """`phrases`: sorted, in lower case with single spaces. `entities`: whose name or label each is."""

    phrases: pl.Series
    entities: Ints

    @classmethod
    def of(cls, entities: Labels, degrees: Ints) -> Self:
        """Of many entities with one phrase, those of the highest degree are linked."""
        texts = [pl.select(local_name(pl.lit(entities.names.series))).to_series()]
        if entities.labels is not None:
            texts.append(entities.labels)
        order = np.argsort(-degrees, kind="stable").astype(np.int32)
        table = pl.concat(
            pl.DataFrame({"phrase": _fold(_words(each).list.join(" ")).gather(order), "entity": order})
            .with_row_index("rank")
            .filter(pl.col("phrase") != "")
            for each in texts
        )
        table = table.sort("phrase", "rank").filter(
            (pl.col("phrase") != pl.col("phrase").shift()) | (pl.col("rank").diff() != 0).fill_null(True)
        )
        return cls(table["phrase"].rechunk(), table["entity"].to_numpy())

    @property
    def nbytes(self) -> int:
        return int(self.phrases.estimated_size()) + self.entities.nbytes

    def link(self, texts: Sequence[str], *, short_answers: bool = False) -> list[Mentions]:
        """Longer matches win. Stop words alone are no mention, unless they are all of a short answer."""
        split = _words(pl.Series(texts, dtype=pl.String))
        flat = split.explode().drop_nulls()
        written, words = flat.to_list(), _fold(flat).to_list()
        sizes = split.list.len().to_numpy().astype(np.int64)
        ends = np.cumsum(sizes)
        text_of: list[int] = np.repeat(np.arange(len(texts)), sizes).tolist()
        content = [word not in _STOP_WORDS for word in words]

        # Matches that differ only in stop words at their ends, or in a plural, are one mention.
        mentions: defaultdict[range, list[int]] = defaultdict(list)
        for span, rows in self._matches(words, np.repeat(ends, sizes).tolist()):
            core = [position for position in span if content[position]]
            if core or (short_answers and len(span) == sizes[text_of[span.start]]):
                mention = range(core[0], core[-1] + 1) if core else span
                mentions[mention] += self.entities[rows][:_MOST_NAMESAKES].tolist()
        used, chosen = bytearray(len(words)), {}
        for span in sorted(mentions, key=lambda span: (-len(span), span.start)):
            if not any(used[span.start : span.stop]):
                used[span.start : span.stop], chosen[span.start] = b"\1" * len(span), mentions[span]

        found = [Mentions([], []) for _ in texts]
        for position, text in enumerate(text_of):
            if position in chosen:
                found[text].entities.extend(chosen[position])
            elif content[position] and not used[position]:
                found[text].unlinked.append(written[position])
        return found

    def _matches(self, words: list[str], text_end: list[int]) -> Iterator[tuple[range, slice]]:
        """Runs of words, with their rows. All texts advance together, while some phrase starts that way."""
        spans = list(enumerate(words))
        for length in range(1, _LONGEST_MENTION + 1):
            if not spans or self.phrases.is_empty():
                return
            forms = spans + [
                (start, phrase.removesuffix(plural) + singular)
                for start, phrase in spans
                for plural, singular in _PLURALS
                if phrase.endswith(plural)
                and words[start + length - 1] not in _STOP_WORDS
                and not phrase.endswith("ss")
                and len(words[start + length - 1]) - len(plural) + len(singular) > 2
            ]
            wanted = pl.Series([phrase for _, phrase in forms])
            first, last = (self.phrases.search_sorted(wanted, side).to_numpy() for side in ("left", "right"))
            for form in np.flatnonzero(first < last).tolist():
                yield range(forms[form][0], forms[form][0] + length), slice(first[form], last[form])
            # A space sorts before every character of a word, so any longer phrase comes next.
            following = self.phrases.gather(last[: len(spans)].clip(max=len(self.phrases) - 1)).to_list()
            spans = [
                (start, f"{phrase} {words[start + length]}")
                for (start, phrase), longer in zip(spans, following, strict=True)
                if start + length < text_end[start] and longer.startswith(phrase + " ")
            ]


def _words(texts: pl.Series) -> pl.Series:
    return texts.str.extract_all(_WORD)


def _fold(texts: pl.Series) -> pl.Series:
    """Without letter case and accents."""
    return texts.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\u0300-\u036f]", "")
