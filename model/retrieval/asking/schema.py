"""What a graph's relations are called, which roles go together, and what kind of entity each leads to."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from kgserve.arrays import Floats, Ints
from kgserve.labels import LabelledGraph, Labels
from model.graph.adjacency import Adjacency
from model.text.documents import titles
from model.text.names import readable
from model.text.vectors import unit_rows, word_vectors
from model.text.words import STOP_WORDS, fold, split, stems, terms

SLOTS = 8
_HOLDERS_SAMPLED, _NAMES_SAMPLED, _MOST_NAMES = 512, 64, 100_000
_MOST_PARTNERS = 128
# Cosines from `_UNRELATED` to `_SYNONYM` become matches from 0 to `_OTHER_WORD`.
_UNRELATED, _SYNONYM, _OTHER_WORD, _OTHER_FORM = 0.22, 0.75, 0.85, 0.93
_CLEAR_LEAD = 0.3
# "Screenwriter" and "written" have these many letters of a root in common.
_ROOT, _ROOT_BONUS = 4, 0.35
# In /film/actor/spouse, what comes before the last part only says whose relation it is.
_NAMESPACE = re.compile(r"^[^:\s]*(?:/|__|\.)(?=.)")
_IN_NAMESPACE = 0.6
# A word in the first characters of a relation's description.
_IN_DESCRIPTION, _DEFINITION = 0.7, 100
# A relation loses this share of the lead that the word's best relation has over it.
_RIVALRY = 0.6
_PREPOSITIONS = frozenset(["in", "at", "on", "to", "from", "for", "with", "after", "into", "as", "a"])
# Stems that English uses for one another, though their vectors are far apart.
_CLASSIFIERS = ("type", "kind", "sort", "class", "categori", "genr")
_WORDS_REMEMBERED = 2048


class WordMatch(NamedTuple):
    """How well a word names each relation.

    strength: `[num_relations]` from 0 to 1. slot: which of the relation's words it stands for.
    share: the part of the relation's label that this word is.
    clarity: low if the word is about as near to several relations, as "film" is to those of a film.
    nearness: its greatest cosine with any relation's word.
    """

    strength: Floats
    slot: Ints
    share: Floats
    clarity: float
    nearness: float


class Fits(NamedTuple):
    """Compressed rows: of the entities with a role, the share that have each other role."""

    start: Ints
    role: Ints
    share: Floats


class RelationWords:
    """agent, owner: `[num_relations]`, 1 if a topic that a clause uses so is the relation's head, -1 if its tail."""

    def __init__(self, relations: Labels) -> None:
        count, shown = len(relations.names), titles(relations)
        self.agent, self.owner = np.array(
            [_signs(words) for words in split(fold(shown)).to_list()], np.float32
        ).T
        unlabelled = [True] * count if relations.labels is None else relations.labels.is_null().to_list()
        own = readable(pl.Series([_NAMESPACE.sub("", name) for name in relations.names.series]))
        phrases = [
            (index, 1.0, text) for index, text in enumerate(own.zip_with(pl.Series(unlabelled), shown))
        ]
        phrases += [(index, 1.0, text) for index, text in relations.aliases.select("index", "value").rows()]
        phrases += [(index, _IN_NAMESPACE, text) for index, text in enumerate(shown)]
        rows: list[dict[str, tuple[float, float]]] = [{} for _ in range(count)]
        every = split(fold(pl.Series([text for _, _, text in phrases]))).to_list()
        for (index, weight, _), words in zip(phrases, every, strict=True):
            telling = [word for word in words if word not in STOP_WORDS]
            for word in telling:
                rows[index].setdefault(word, (weight, weight / len(telling)))
        rows = [row or {"": (0, 0)} for row in rows]
        self._words = sorted({word for row in rows for word in row})
        self._stems, self._vectors = stems(self._words), word_vectors().with_doers(self._words)
        position = {word: at for at, word in enumerate(self._words)}
        self._word = np.array([position[word] for row in rows for word in row])
        self._weight, self._share = np.array([each for row in rows for each in row.values()], np.float32).T
        self._relation = np.repeat(np.arange(count), [len(row) for row in rows])
        self._start = np.searchsorted(self._relation, np.arange(count))
        self._described: defaultdict[str, list[int]] = defaultdict(list)
        if relations.descriptions is not None:
            for index, term in terms(relations.descriptions.str.head(_DEFINITION)).unique().rows():
                self._described[term].append(index)
        self.match = lru_cache(_WORDS_REMEMBERED)(self._match)

    def _match(self, word: str) -> WordMatch:
        [stem] = stems([word])
        cosine = (self._vectors @ word_vectors().of_words([word])[0]).max(1)
        related = np.array([_share_root(word, stem, other) for other in self._words])
        known = self._vectors.any((1, 2)) & cosine.any()
        cosine += related * np.where(known, _ROOT_BONUS * (cosine > _UNRELATED), _SYNONYM)
        if stem in _CLASSIFIERS:
            cosine = np.maximum(cosine, _SYNONYM * np.isin(self._stems, _CLASSIFIERS))
        strength = _OTHER_WORD * ((cosine - _UNRELATED) / (_SYNONYM - _UNRELATED)).clip(0, 1)
        for at in (at for at, other in enumerate(self._stems) if other == stem):
            strength[at], cosine[at] = 1 if self._words[at] == word else _OTHER_FORM, 1
        each = strength[self._word] * self._weight
        best = np.lexsort((-each, self._relation))[self._start]
        # Words of the relations that the nearest word belongs to are no rivals of it.
        own = np.isin(self._relation, self._relation[self._word == cosine.argmax()])
        nearest, rival = float(cosine.max()), float(cosine[self._word[~own]].max(initial=0))
        clarity = 1 if nearest >= _SYNONYM else min(max((nearest - rival) / _CLEAR_LEAD, 0.1), 1)
        strength = each[best]
        if described := self._described.get(stem):
            strength[described] = np.maximum(strength[described], _IN_DESCRIPTION / np.sqrt(len(described)))
        strength = (strength - _RIVALRY * (strength.max() - strength)).clip(min=0).astype(np.float32)
        return WordMatch(strength, (best - self._start) % SLOTS, self._share[best], clarity, nearest)


@dataclass(frozen=True, eq=False)
class GraphSchema:
    """kinds: `[num_roles, width]`, in word vectors: the names and types of the entities that each role leads to."""

    relations: RelationWords
    fits: Fits
    kinds: Floats

    @classmethod
    def of(cls, graph: LabelledGraph, adjacency: Adjacency, relations: RelationWords) -> "GraphSchema":
        num_roles = 2 * len(graph.relations.names)
        shape = (adjacency.num_nodes, num_roles)
        roles = csr_array(
            (np.ones(len(adjacency.role), np.float32), adjacency.role, adjacency.node_start), shape
        )
        holders = roles.T.tocsr()
        sample = _sampled(holders, _HOLDERS_SAMPLED)
        shares = _strongest(sample @ roles)
        named = _sampled(holders, min(_NAMES_SAMPLED, _MOST_NAMES // num_roles + 1))
        entities, column = np.unique(named.indices, return_inverse=True)
        named = csr_array((named.data, column, named.indptr), (num_roles, len(entities)))
        types = pl.Series([" ".join(each) for each in graph.entities.types_of(entities)])
        words = word_vectors()
        names = unit_rows(named @ words.of_texts(titles(graph.entities, entities)))
        kinds = unit_rows(names + unit_rows(named @ words.of_texts(readable(types))))
        fits = Fits(
            shares.indptr.astype(np.int64), shares.indices.astype(np.int64), shares.data.astype(np.float32)
        )
        return cls(relations, fits, kinds[np.arange(num_roles) ^ 1])

    def leads_to(self, worth: Floats) -> Floats:
        """For each role, the most that the entities at its end are worth, by the `[num_roles]` roles that they have."""
        best: Floats = np.maximum.reduceat(
            np.sqrt(self.fits.share) * worth[self.fits.role], self.fits.start[:-1]
        )
        return best.take(np.arange(len(best)) ^ 1)

    def fit(self, role: int, other: int) -> float:
        row = slice(*self.fits.start[role : role + 2])
        return float(self.fits.share[row][self.fits.role[row] == other].sum())


def _sampled(holders: csr_array, most: int) -> csr_array:
    """At most `most` of each row's entries, evenly spread, with weights that add up to 1."""
    sizes = np.diff(holders.indptr)
    kept = sizes.clip(max=most)
    row, starts = np.repeat(np.arange(len(sizes)), kept), np.append(0, np.cumsum(kept))
    picked = holders.indptr[row] + (np.arange(len(row)) - starts[row]) * sizes[row] // kept[row]
    return csr_array(((1 / kept[row]).astype(np.float32), holders.indices[picked], starts), holders.shape)


def _strongest(shares: csr_array) -> csr_array:
    row = np.repeat(np.arange(shares.shape[0]), np.diff(shares.indptr))
    order = np.lexsort((-shares.data, row))
    shares.data[order[np.arange(len(row)) - shares.indptr[row] >= _MOST_PARTNERS]] = 0
    shares.eliminate_zeros()
    return shares


def _share_root(word: str, stem: str, other: str) -> bool:
    return (
        (len(other) >= _ROOT and other[:_ROOT] in word)
        or (len(stem) >= 3 and other.startswith(stem))
        or (len(stem) >= _ROOT and stem in other)
    )


def _signs(words: list[str]) -> tuple[int, int]:
    first, last = (words[0], words[-1]) if words else ("", "")
    if last == "by":
        return -1, 1
    if last == "of":
        return 1, -1
    if last in _PREPOSITIONS:
        return 1, 1
    # "Causes" is a verb since "caused" is a word, and "parents" is none.
    pasts = (f"{first[:-1]}d", f"{first[:-1]}ed", f"{first[:-2]}ied")
    is_verb = first.endswith("ed") or (
        first.endswith("s") and not word_vectors().by_word.keys().isdisjoint(pasts)
    )
    return (1, -1) if is_verb and len(words) == 1 else (0, 1)
