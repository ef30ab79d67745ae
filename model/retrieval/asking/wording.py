"""What a clause says for each path, by the relations' own words, and how far such a path can be believed.

The weights are in log-odds. They were set on development questions, and know no relation and no template.
"""

from collections.abc import Sequence

import numpy as np

from kgserve.arrays import Floats, Ints
from model.retrieval.asking.clauses import Clause
from model.retrieval.asking.schema import GraphSchema, WordMatch
from model.retrieval.asking.search import LAST, LONGEST_PATH, PathScores
from model.text.vectors import unit_rows, word_vectors

# A word that names a hop's relation; more if it is all of the label; more or less by the direction that it shows.
_NAMED, _WHOLE_LABEL, _DIRECTION = 5.5, 3.0, 1.5
_FURTHER_HOP, _TURN, _ASKED_TURN = -3.5, 0.5, 5.0
# The last hop leads to what is asked for: by a relation's name ("which actors"), by the names of the entities there,
# or because it leads to a head, of which no relation's label says what it is.
_ASKED_BY_LABEL, _ASKED_BY_NAMES, _ASKED_HEAD = 8.0, 4.0, 2.0
_OPENS = dict.fromkeys(["s", "of", "by"], 0.2)
# The kind of answer that a question word asks for, and how far it names a relation itself.
_KINDS = {
    "who": ("john mary david anna smith jones", 0.0),
    "when": ("1950 1975 1999 2010 year", 0.5),
    "where": ("city country london france texas", 0.25),
}
_WHO = ("whom", "person", "peopl")
# The doubt that a word leaves if the path makes nothing of it; if it is an aside; if it is a noun for a head.
_UNEXPLAINED, _UNEXPLAINED_ASIDE, _UNEXPLAINED_HEAD = 0.85, 0.35, 0.15


class Wording:
    def __init__(self, schema: GraphSchema, clause: Clause) -> None:
        self.clause, relations = clause, schema.relations
        shape = (len(clause.words), len(relations.agent))
        self._strength, share = np.zeros((2, *shape), np.float32)
        self._slot, self._matches = np.zeros(shape, np.int8), dict[int, WordMatch]()
        for at, word in enumerate(clause.words):
            if clause.naming[at]:
                match = self._matches[at] = relations.match(word)
                weight = 1 if self._asks(at) else match.clarity * _between(match.nearness, 0.2, 0.6)
                self._strength[at] = match.strength * (match.nearness == 1 if clause.filler[at] else weight)
                self._slot[at], share[at] = match.slot, match.share
        # Nouns that only say what the answer is earn no hop of their own.
        self._nouns = [
            at
            for at in clause.focus
            if at in self._matches and not clause.owner[at] and not clause.filler[at]
        ]
        worth = self._strength * (_NAMED + _WHOLE_LABEL * share)
        forwards = clause.agent[:, None] * relations.agent + clause.owner[:, None] * relations.owner
        forwards *= _DIRECTION * self._strength
        self._named = np.empty((shape[0], 2 * shape[1]), np.float32)
        self._named[:, ::2], self._named[:, 1::2] = worth + forwards, worth - forwards
        self._named[self._nouns] = 0
        self._opening = np.array([_OPENS.get(word, 0) for word in clause.words], np.float32)
        self._shapes = np.arange(-1, LONGEST_PATH, dtype=np.float32) * np.float32(_FURTHER_HOP)
        self._shapes[0] = _ASKED_TURN if clause.returns else _TURN
        self._places = np.zeros((3, 2 * shape[1]), np.float32)
        self._places[LAST], self._answer_fits = self._expect_answer(schema)

    def scores(self, order: Ints) -> PathScores:
        named = self._named[order]
        return PathScores(
            named,
            self._slot[order],
            np.zeros_like(named),
            self._opening[order],
            self._places.copy(),
            self._shapes.copy(),
        )

    def familiarity(self, taught: list[bool]) -> float:
        """How far lessons apply: less so, the more of the words that name a relation they have never met."""
        weights = {at: 0.2 + float(self._strength[at].max()) for at in self._matches}
        return (
            sum(weight for at, weight in weights.items() if taught[at]) / sum(weights.values())
            if weights
            else 1.0
        )

    def confidence(self, roles: Sequence[int], taught: list[bool], *, alone: bool) -> float:
        """The chance that a path of these roles leaves out nothing that the clause asks.

        taught: for each word. alone: the question has no other topic, whose path would narrow the answers.
        """
        clause, fit = self.clause, float(self._answer_fits[roles[-1]])
        named = self._strength[:, [role >> 1 for role in roles]].max(1).tolist()
        # A graph that lacks the date of a birth may well have its place.
        confidence = 1 - _UNEXPLAINED * (1 - _between(fit, 0.1, 0.4)) if clause.asking == "when" else 1.0
        for at, match in self._matches.items():
            if taught[at] or clause.filler[at]:
                continue
            explained = _between(named[at], 0.25, 0.75)
            if at in self._nouns:
                doubt, explained = _UNEXPLAINED_HEAD if roles[-1] & 1 else _UNEXPLAINED, max(explained, fit)
            elif self._asks(at) or clause.capital[at]:
                doubt = _UNEXPLAINED
            else:
                # A vague word is about the graph's subject, and asks for nothing in particular.
                vague = (1 - match.clarity) * _between(match.nearness, 0.4, 0.5)
                doubt = (_UNEXPLAINED if alone and max(named) < 0.5 else _UNEXPLAINED_ASIDE) * (1 - vague)
            confidence *= 1 - doubt * (1 - explained)
        return confidence

    def _asks(self, at: int) -> bool:
        """Whether grammar says that a word is a hop: "X's son" is, while "the film X" may only say what X is."""
        return bool(self.clause.words[at].endswith("ed") or self.clause.owner[at] > 0)

    def _expect_answer(self, schema: GraphSchema) -> tuple[Floats, Floats]:
        """For each role as the last hop: its score, and how far, from 0 to 1, it leads to what is asked for."""
        clause, relations = self.clause, schema.relations
        score, tails = np.zeros((2, self._named.shape[1]), np.float32)
        nouns = [clause.words[at] for at in clause.focus if at in self._matches and not clause.filler[at]]
        asking = (
            "who"
            if any(word in _WHO for word in (clause.asking, *(clause.stems[at] for at in clause.focus)))
            else clause.asking
        )
        if self._nouns:
            named = self._strength[self._nouns].max(0)
            # The noun of "has genre" is its tail, and that of "town in" or "part of" its head.
            tails[1::2], tails[::2] = (
                named * np.where(relations.agent > 0, 0.5, 1),
                named * (relations.agent > 0),
            )
            score[1::2] = _ASKED_HEAD * (1 - _between(named.max(), 0.2, 0.6))
        elif asking in _KINDS:
            nouns = _KINDS[asking][0].split()
            tails[1::2] = _KINDS[asking][1] * relations.match(asking).strength
        by_label = schema.leads_to(tails) if tails.any() else tails
        wanted = unit_rows(word_vectors().of_words(nouns).sum(0))
        by_names = ((schema.kinds @ wanted - 0.2) / 0.5).clip(0, 1)
        return score + _ASKED_BY_LABEL * by_label + _ASKED_BY_NAMES * by_names, np.maximum(by_label, by_names)


def _between(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)
