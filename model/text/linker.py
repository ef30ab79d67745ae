"""Finding the entities that a text mentions, by their names, labels and aliases.

Evidence for a link is in log-odds. Rare words and capitals add to it, and each way in which the text differs from
the entity's phrase takes some away.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from kgserve.arrays import Floats, Ints
from kgserve.labels import Labels
from kgserve.pacing import checkpoint
from model.text.documents import titles
from model.text.likeness import as_written, difference
from model.text.names import readable
from model.text.passages import Passage, read_passages
from model.text.phrases import Likeness, PhraseIndex, Proposals
from model.text.words import fold, split

_PRIOR, _LEAST_EVIDENCE = -1.5, -2.5
# Where two mentions overlap, the one that accounts for more of the text has this in its favour.
_PER_LETTER = 0.4
# What a phrase is worth: a title, an alias, the name behind a label, and "Alien" for "Alien (film)".
_TITLE, _ALIAS, _NAME, _HEAD = 0.0, -0.3, -0.8, -1.2
_QUALIFIED = r"^(.{2,}?)(?: \(|[,:] )"
# However long a mention, each point that it lost takes about a tenth off its score.
_DOUBT_PER_POINT = 0.1
_MOST_NAMESAKES, _CLOSING_MARKS = 8, 3
_TEXTS_AT_ONCE = 64


class Candidate(NamedTuple):
    entity: int
    evidence: float
    likeness: float = 1.0

    @property
    def score(self) -> float:
        return self.likeness * (0.5 + 0.5 * math.tanh(self.evidence / 2))


# Matches that differ only in stop words at their ends are one mention. For its core: each candidate with its words.
_Matches = defaultdict[range, list[tuple[Candidate, range]]]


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
    worth: Floats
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
        passages, linked = read_passages(texts), []
        while some := list(islice(passages, _TEXTS_AT_ONCE)):
            proposals = zip(some, self.index.find(some), strict=True)
            linked += [
                LinkedText(each, _choose(each, self._candidates(each, runs, short_answers)))
                for each, runs in proposals
            ]
        return linked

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
            entities, misses = self.entity[rows], [~test.to_numpy() for test in tests[::-1]]
            found.append(entities[np.lexsort([entities, holding.str.len_bytes().to_numpy(), *misses])])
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

    def _candidates(self, passage: Passage, runs: Proposals, short_answer: bool) -> _Matches:
        found: _Matches = defaultdict(list)
        settled = range(0)
        for (start, stop, likeness), rows in sorted(runs.items(), key=lambda run: (run[0][0], -run[0][1])):
            checkpoint()
            words, is_whole = range(start, stop), likeness == Likeness.WHOLE
            content = [at for at in words if passage.content[at]]
            always = short_answer and is_whole and len(words) == len(passage.folded)
            core = range(content[0], content[-1] + 1) if content else words
            # The words of a name that stands there in full are not worth judging on their own.
            if not (content or always) or (core != settled and core[0] in settled and core[-1] in settled):
                continue
            if not is_whole:
                rows = [row for row in rows if row not in runs.get((start, stop, Likeness.WHOLE), ())]
            kept = [
                each
                for each in self._judge(passage, words, likeness, rows)
                if always or each.evidence > _LEAST_EVIDENCE
            ]
            if kept:
                found[core] += [(each, words) for each in kept]
                settled = core if is_whole and kept[0].likeness == 1 and core.stop > settled.stop else settled
        return found

    def _judge(self, passage: Passage, words: range, likeness: int, rows: list[int]) -> list[Candidate]:
        """Those of the proposed rows that the words do resemble."""
        folded, english = (
            passage.folded[words.start : words.stop],
            min(passage.ranks[words.start : words.stop]) >= 0,
        )
        judged = [
            (row, phrase, loss + self.worth.item(row))
            for row in dict.fromkeys(rows)
            if (loss := difference(folded, phrase := self.folded.item(row), likeness, english=english))
            is not None
        ]
        if not judged:
            return []
        evidence = _PRIOR + sum(passage.weights[words.start : words.stop])
        rivals = math.log(len({phrase for _, phrase, _ in judged})) * (likeness >= Likeness.PART)
        text, start = passage.quote(words).replace("_", " "), passage.starts[words.start]
        # "Up!" is told from "Up" by what follows the last word.
        onwards = passage.text[start : start + len(text) + _CLOSING_MARKS].replace("_", " ")
        return [
            Candidate(
                self.entity.item(row),
                evidence + loss - rivals + as_written(text, onwards, self.written.item(row), likeness),
                math.exp(_DOUBT_PER_POINT * (loss - rivals)),
            )
            for row, _, loss in judged
        ]


def _choose(passage: Passage, found: _Matches) -> list[Mention]:
    """The best mentions that do not overlap."""
    for matches in found.values():
        matches.sort(key=lambda match: -match[0].evidence)

    def promise(core: range) -> float:
        best, words = found[core][0]
        return best.evidence + _PER_LETTER * len(passage.quote(words))

    used, mentions = bytearray(len(passage.folded)), []
    for core in sorted(found, key=promise, reverse=True):
        if not any(used[core.start : core.stop]):
            words = found[core][0][1]
            words = core if any(used[words.start : words.stop]) else words
            used[words.start : words.stop] = b"\1" * len(words)
            best: dict[int, Candidate] = {}
            for candidate, _ in found[core]:
                best.setdefault(candidate.entity, candidate)
            mentions.append(Mention(words, list(best.values())[:_MOST_NAMESAKES]))
    return sorted(mentions, key=lambda mention: mention.words.start)
