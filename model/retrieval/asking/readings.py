"""The things that a question may mean: which mentions are its topics, and which paths lead from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from kgserve.examples import MAX_GIVEN_TOPICS
from kgserve.pacing import checkpoint
from model.retrieval.asking.clauses import read_clause, scopes
from model.retrieval.asking.lessons import BoundLessons
from model.retrieval.asking.search import UNWALKED, search
from model.retrieval.asking.trails import Trails
from model.retrieval.asking.wording import Wording
from model.retrieval.multihop import RolePath
from model.retrieval.retriever import CLEAR_NAME, Retriever, Topic
from model.text.passages import Passage

MOST_TOPICS = MAX_GIVEN_TOPICS
# In log-odds: what a reading loses where stated facts end, and gains if the paths of two topics meet.
MISSING, _MEETING = -2.0, 4.0
# No further topic counts for more, so that "who directed X and Y?" can still be read as about one of them.
_MOST_FURTHER_EVIDENCE = 4.0
# A candidate is tried if it is within this of the best, and as a further topic if it has this much evidence.
_WITHIN, _LEAST_FURTHER_EVIDENCE = 4.0, -1.5
_MOST_TRIED, _MOST_DOUBTFUL = 4, 2
BEAM, _PATHS_KEPT, _PATHS_JOINED, _JOINS_TRIED = 16, 12, 6, 40


@dataclass(frozen=True)
class QuestionReading:
    """The entities at which the `branches`, one from each topic, all end, and from there by the roles `onwards`.

    wordings: each topic's clause, with the roles that are to account for it.
    """

    topics: tuple[Topic, ...]
    branches: tuple[RolePath, ...]
    onwards: tuple[int, ...]
    score: float
    wordings: tuple[tuple[Wording, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Interpreter:
    """Of one question."""

    retriever: Retriever
    taught: BoundLessons | None
    passage: Passage
    trails: Trails

    def readings(self, mentions: list[list[Topic]], *, join: bool = True) -> list[QuestionReading]:
        """The best first. Without `join`, each has one topic."""
        mentions = sorted(mentions, key=lambda each: -each[0].candidate.evidence)
        evidence = [each[0].candidate.evidence for each in mentions]
        num_names = sum(each >= CLEAR_NAME for each in evidence[:MOST_TOPICS])
        names = {at for each in mentions[:num_names] for at in each[0].words}
        found, whole = [], range(len(self.passage.folded))
        for rank, mention in enumerate(mentions[:MOST_TOPICS]):
            least = min(evidence[0] - _WITHIN, evidence[rank]) if rank < num_names else evidence[0] - _WITHIN
            found += self._paths([each for each in mention if each.candidate.evidence >= least], whole, names)
        sure = mentions[: max(num_names, 1)]
        if join and len(sure) > 1:
            found += self._joined(sure, must_meet=False)
        if join and len(sure) < MOST_TOPICS:
            for mention in mentions[len(sure) :][:_MOST_DOUBTFUL]:
                if mention[0].candidate.evidence >= _LEAST_FURTHER_EVIDENCE:
                    found += self._joined([*sure, mention], must_meet=True)
        return sorted(found, key=lambda reading: -reading.score)

    def confidence(self, reading: QuestionReading) -> float:
        """The chance that the reading, if it is the best that there is, is what was asked."""
        confidence = math.prod(topic.candidate.likeness for topic in reading.topics)
        for wording, roles in reading.wordings:
            confidence *= wording.confidence(roles, self._known(wording), alone=len(reading.topics) == 1)
        return confidence

    def _known(self, wording: Wording) -> list[bool]:
        stems = wording.clause.stems
        return self.taught.lessons.knows(stems) if self.taught else [False] * len(stems)

    def _paths(self, topics: list[Topic], scope: range, hidden: set[int]) -> list[QuestionReading]:
        """From each of a mention's candidates alone, the best first."""
        if not topics:
            return []
        checkpoint()
        adjacency, schema = self.retriever.adjacency, self.retriever.schema
        wording = Wording(schema, read_clause(self.passage, topics[0].words, scope, hidden))
        found: dict[tuple[Topic, tuple[int, ...]], float] = {}
        for order in wording.clause.orders:
            scores = wording.scores(order)
            if self.taught:
                self.taught.add_to(scores, wording.clause, order, wording.familiarity(self._known(wording)))
            for topic in topics[:_MOST_TRIED]:
                paths = search(
                    adjacency, schema.fits, scores, topic.candidate.entity, MISSING, BEAM, _PATHS_KEPT
                )
                for roles, score in zip(paths.roles.tolist(), paths.score.tolist(), strict=True):
                    key = topic, tuple(role for role in roles if role >= 0)
                    found[key] = max(found.get(key, -math.inf), score + topic.candidate.evidence)
        return [
            QuestionReading(
                (topic,), (RolePath(topic.candidate.entity, roles),), (), score, ((wording, roles),)
            )
            for (topic, roles), score in sorted(found.items(), key=lambda item: -item[1])[: 2 * _PATHS_KEPT]
        ]

    def _joined(self, mentions: list[list[Topic]], *, must_meet: bool) -> list[QuestionReading]:
        """With all the mentions as topics. They come by falling evidence."""
        places = sorted((each[0].words for each in mentions if each[0].words), key=lambda words: words.start)
        scope_of = dict(zip(places, scopes(self.passage, places), strict=False))
        whole = range(len(self.passage.folded))
        joined: list[QuestionReading] = []
        for count, mention in enumerate(mentions):
            tried = [
                topic
                for topic in mention
                if topic.candidate.evidence > mention[0].candidate.evidence - _WITHIN
            ]
            own = self._paths(tried, scope_of.get(mention[0].words, whole), set())
            if count:
                excess = max(mention[0].candidate.evidence - _MOST_FURTHER_EVIDENCE, 0)
                own = [replace(each, score=each.score - excess) for each in own]
                own = sorted(self._meetings(joined, own, must_meet=must_meet), key=lambda each: -each.score)
            joined = own
        return joined[:_PATHS_JOINED]

    def _meetings(
        self, earlier: Sequence[QuestionReading], further: Sequence[QuestionReading], *, must_meet: bool
    ) -> Iterator[QuestionReading]:
        pairs = sorted(
            ((one, other) for one in earlier for other in further),
            key=lambda pair: -pair[0].score - pair[1].score,
        )
        for reading, fit in islice((each for pair in pairs for each in self._joins(*pair)), _JOINS_TRIED):
            if len(self.trails.follow(reading.branches, ()).entities):
                # Longer branches reach so much that they meet by chance.
                further_hops = sum(len(branch.roles) - 1 for branch in reading.branches)
                yield replace(reading, score=reading.score + _MEETING / (1 + further_hops))
            elif not must_meet:
                yield replace(reading, score=reading.score + MISSING + UNWALKED * math.log(fit))

    def _joins(self, one: QuestionReading, other: QuestionReading) -> Iterator[tuple[QuestionReading, float]]:
        """Each way for one to end where the other ends or passes, with how well the kinds of entity fit there."""
        [(start, roles)], (first_start, first_roles) = other.branches, one.branches[0]
        ways: list[tuple[tuple[RolePath, ...], Sequence[int], Sequence[int]]] = [
            (one.branches, roles, one.onwards)
        ]
        if not one.onwards:
            ways += [(one.branches, roles[:cut], roles[cut:]) for cut in range(1, len(roles))]
        if len(one.branches) == 1:
            cuts = range(1, len(first_roles))
            ways += [((RolePath(first_start, first_roles[:cut]),), roles, first_roles[cut:]) for cut in cuts]
        for branches, own, onwards in ways:
            ends = branches[0].roles[-1] ^ 1, own[-1] ^ 1
            if fit := max(self.retriever.schema.fit(*ends), self.retriever.schema.fit(*ends[::-1])):
                parts = one.topics + other.topics, (*branches, RolePath(start, own)), tuple(onwards)
                yield QuestionReading(*parts, one.score + other.score, one.wordings + other.wordings), fit
