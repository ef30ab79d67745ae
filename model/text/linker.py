"""Finding the entities that a text mentions, by their names, labels and aliases.

Evidence for a link is in log-odds. Rare words and capitals add to it, and each way in which the text differs from
the entity's phrase takes some away.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from kgserve.arrays import Ints
from kgserve.labels import Labels
from kgserve.names import take
from kgserve.pacing import checkpoint
from model.text.documents import titles
from model.text.names import readable
from model.text.passages import Passage, read_passages
from model.text.phrases import Likeness, PhraseIndex
from model.text.words import STOP_WORDS, fold, split, stems

_PRIOR, _LEAST_EVIDENCE = -1.5, -2.5
_AS_WRITTEN, _OTHER_SPACES, _JOINED_WORDS = 1.0, -0.3, -2.5
_PLURAL, _OTHER_ENDING = -0.3, -1.5
_WITHOUT_STOP_WORDS, _LAST_WORDS, _OTHER_WORD = -0.8, -1.5, -2.5
# The longer a phrase, the less often chance brings other words within one edit of it.
_TYPO, _TYPO_PER_LETTER, _LEAST_TYPO = -3.0, 0.15, -1.2
# Where two mentions overlap, the one that accounts for more of the text has this in its favour.
_PER_LETTER = 0.4
# What a phrase is worth: a title, an alias, the name behind a label, and "Alien" for "Alien (film)".
_TITLE, _ALIAS, _NAME, _HEAD = 0.0, -0.3, -0.8, -1.2
_QUALIFIED = r"^(.{2,}?)(?: \(|[,:] )"
# However long a mention, each point that it lost takes about a tenth off its score.
_DOUBT_PER_POINT = 0.1
_MOST_NAMESAKES, _CLOSING_MARKS = 8, 3


class Candidate(NamedTuple):
    entity: int
    evidence: float
    likeness: float = 1.0

    @property
    def score(self) -> float:
        return self.likeness * (0.5 + 0.5 * math.tanh(self.evidence / 2))


class Mention(NamedTuple):
    """`words`: positions in the passage. `candidates`: the likeliest first."""

    words: range
    candidates: list[Candidate]


class LinkedText(NamedTuple):
    """`mentions` are in the order of the text, and do not overlap."""

    passage: Passage
    mentions: list[Mention]


@dataclass(frozen=True, eq=False)
class Linker:
    """A row for each phrase, those of the best connected entities first.

    written, folded: the phrase, and its folded words between single spaces.
    """

    labels: Labels
    written: pl.Series
    folded: pl.Series
    entity: Ints
    worth: np.typing.NDArray[np.float32]
    index: PhraseIndex

    @classmethod
    def of(cls, labels: Labels, degrees: Ints | None = None) -> Self:
        def rows(indexes: Ints | pl.Series, texts: pl.Series, worth: float) -> pl.DataFrame:
            table = pl.DataFrame({"entity": indexes, "written": texts}).cast({"entity": pl.Int32})
            return table.drop_nulls().with_columns(worth=pl.lit(worth, pl.Float32))

        everyone, shown = np.arange(len(labels.names)), titles(labels)
        parts = [
            rows(everyone, shown, _TITLE),
            rows(labels.aliases["index"], labels.aliases["value"], _ALIAS),
        ]
        if labels.labels is not None:
            labelled = labels.labels.is_not_null().arg_true()
            parts.append(rows(labelled, readable(labels.names.series.gather(labelled)), _NAME))
        table = pl.concat([*parts, rows(everyone, shown.str.extract(_QUALIFIED), _HEAD)])
        if degrees is not None:
            table = table[np.argsort(-degrees[table["entity"].to_numpy()], kind="stable")]
        table = table.with_columns(words=split(fold(table["written"]))).filter(pl.col("words").list.len() > 0)
        texts = table["written"].rechunk(), table["words"].list.join(" ").rechunk()
        return cls(
            labels,
            *texts,
            table["entity"].to_numpy(),
            table["worth"].to_numpy(),
            PhraseIndex.of(table["words"]),
        )

    @property
    def nbytes(self) -> int:
        texts = int(self.written.estimated_size() + self.folded.estimated_size())
        return texts + sum(each.nbytes for each in (self.entity, self.worth, *self.index))

    def link(self, texts: Sequence[str], *, short_answers: bool = False) -> list[LinkedText]:
        """Stop words alone are no mention, unless they are capitalised or are all of a short answer."""
        return [self._link(passage, short_answers) for passage in read_passages(texts)]

    def search(self, text: str) -> Ints:
        """Indexes for a search box: equals, then those that start with `text` or hold it, then what it mentions."""
        names = self.labels.names
        [linked] = self.link([text], short_answers=True)
        found = [names.find_all([text]), self.entity[(self.written == text).to_numpy()]]
        if wanted := " ".join(linked.passage.folded):
            rows = self.folded.str.contains(wanted, literal=True).arg_true().to_numpy()
            holding = self.folded.gather(rows)
            tests = (
                holding == wanted,
                holding.str.starts_with(wanted),
                holding.str.contains(f" {wanted}", literal=True),
            )
            found.append(self.entity[rows[np.lexsort([~test.to_numpy() for test in tests[::-1]])]])
        mentioned = sorted(
            (each for mention in linked.mentions for each in mention.candidates),
            key=lambda each: -each.evidence,
        )
        found.append(np.array([each.entity for each in mentioned], np.int32))
        found.append(
            names.series.str.to_lowercase().str.contains(text.lower(), literal=True).arg_true().to_numpy()
        )
        ranked = pl.Series(np.concatenate(found).astype(np.int32))
        return ranked.filter(ranked >= 0).unique(maintain_order=True).to_numpy()

    def _link(self, passage: Passage, short_answer: bool) -> LinkedText:
        checkpoint()
        size = len(passage.folded)
        proposed = self.index.find(passage.folded, passage.stems, passage.ranks < 0, np.array([size]))
        runs: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
        for start, stop, likeness, row in proposed.tolist():
            runs[start, stop, likeness].append(row)

        # Matches that differ only in stop words at their ends are one mention.
        found: defaultdict[range, list[tuple[Candidate, range]]] = defaultdict(list)
        for (start, stop, likeness), rows in runs.items():
            checkpoint()
            words = range(start, stop)
            core = [position for position in words if passage.content[position]]
            whole_answer = short_answer and len(words) == size
            if core or (whole_answer and likeness == Likeness.WHOLE):
                candidates = self._judge(passage, words, Likeness(likeness), list(dict.fromkeys(rows)))
                least = -math.inf if whole_answer and likeness == Likeness.WHOLE else _LEAST_EVIDENCE
                found[range(core[0], core[-1] + 1) if core else words] += [
                    (each, words) for each in candidates if each.evidence > least
                ]

        used, mentions = bytearray(size), []
        ranked = [
            (core, sorted(each, key=lambda pair: -pair[0].evidence)) for core, each in found.items() if each
        ]
        ranked.sort(
            key=lambda item: -item[1][0][0].evidence - _PER_LETTER * len(passage.quote(item[1][0][1]))
        )
        for run, pairs in ranked:
            if not any(used[run.start : run.stop]):
                words = pairs[0][1] if not any(used[pairs[0][1].start : pairs[0][1].stop]) else run
                used[words.start : words.stop] = b"\1" * len(words)
                best: dict[int, Candidate] = {}
                for candidate, _ in pairs:
                    best.setdefault(candidate.entity, candidate)
                mentions.append(Mention(words, list(best.values())[:_MOST_NAMESAKES]))
        return LinkedText(passage, sorted(mentions, key=lambda mention: mention.words.start))

    def _judge(self, passage: Passage, words: range, likeness: Likeness, rows: list[int]) -> list[Candidate]:
        """Those of the proposed rows that the words do resemble."""
        folded = passage.folded[words.start : words.stop]
        evidence, judged = _PRIOR + sum(passage.weights[words.start : words.stop]), []
        english = bool(passage.ranks[words.start : words.stop].min() >= 0)
        for row, phrase in zip(rows, take(self.folded, np.array(rows)), strict=True):
            loss = _difference(folded, phrase, likeness, english=english)
            if loss is not None:
                judged.append((row, phrase, loss + float(self.worth[row])))
        rivals = math.log(len({phrase for _, phrase, _ in judged}) or 1) * (likeness >= Likeness.PART)
        text = passage.quote(words).replace("_", " ")
        # "Up!" is told from "Up" by what follows the last word.
        onwards = passage.text[
            (start := passage.starts[words.start]) : start + len(text) + _CLOSING_MARKS
        ].replace("_", " ")
        return [
            Candidate(
                int(self.entity[row]),
                evidence
                + loss
                - rivals
                + _AS_WRITTEN * _as_written(text, onwards, self.written.item(row), likeness),
                math.exp(_DOUBT_PER_POINT * (loss - rivals)),
            )
            for row, _, loss in judged
        ]


def _as_written(text: str, onwards: str, phrase: str, likeness: Likeness) -> float:
    if len(phrase) > len(text) and onwards.startswith(phrase):
        return 1.1
    return OSA.distance(text, phrase, score_cutoff=1) <= (likeness == Likeness.TYPO)


def _difference(words: list[str], phrase: str, likeness: Likeness, *, english: bool) -> float | None:
    """The evidence that is lost because `words` are not `phrase`, or None if they are not alike in that way."""
    text, target, own = "".join(words), phrase.replace(" ", ""), phrase.split(" ")
    # "di caprio" is a way to write "DiCaprio", but "the rapist" is none to write "therapist".
    respacing = 0 if f" {' '.join(words)} " in f" {phrase} " else _JOINED_WORDS if english else _OTHER_SPACES
    if likeness == Likeness.WHOLE:
        return respacing if text == target else None
    if likeness == Likeness.PART:
        if text not in target:
            return None
        if STOP_WORDS.issuperset(set(own) - set(words)):
            return respacing + _WITHOUT_STOP_WORDS
        return respacing + (_LAST_WORDS if target.endswith(text) else _OTHER_WORD)
    if likeness == Likeness.STEM:
        if own[:-1] != words[:-1] or len(set(stems([own[-1], words[-1]]))) > 1:
            return None
        return _PLURAL if text.endswith("s") and len(text) - len(target) in (1, 2) else _OTHER_ENDING
    for meant, loss in ((target, 0), (own[-1], _LAST_WORDS)):
        # Another digit makes another thing.
        if OSA.distance(text, meant, score_cutoff=1) == 1 and _digits(text) == _digits(meant):
            typo = min(_TYPO + _TYPO_PER_LETTER * len(text), _LEAST_TYPO)
            return loss + typo + _JOINED_WORDS * (english and len(words) == 1)
    return None


def _digits(text: str) -> list[str]:
    return list(filter(str.isdigit, text))
