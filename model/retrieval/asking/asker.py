"""From a question to its answers, and to the facts that a prompt should hold."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import answers_of
from model.predictor.answering import Predictor
from model.retrieval.asking.lessons import BoundLessons, Lessons
from model.retrieval.asking.readings import Interpreter, QuestionReading
from model.retrieval.asking.trails import Trail, Trails
from model.retrieval.multihop import Answer, Hop, answer_query
from model.retrieval.neighbourhood import nearest_facts
from model.retrieval.retriever import CLEAR_NAME, Retriever, Topic
from model.text.linker import Candidate, LinkedText

_MOST_READINGS = 12
# Against the likeliest reading: one that gives answers, and one for which missing links are predicted.
_ANSWERING, _PREDICTING = 0.1, 0.5
_MOST_PREDICTED_READINGS = 2
# A prompt gets no guess that is less likely than this, except the best.
_LEAST_GUESS = 0.1
_GIVEN = 20.0
_LEAST_TOPIC_SHARE = 0.25


class Findings(NamedTuple):
    """`lacks_link`: stated facts do not lead to the end of the likeliest reading."""

    topics: list[Topic]
    answers: list[Answer]
    facts: list[Hop]
    lacks_link: bool = False


class _Outcome(NamedTuple):
    """A reading's share of the probability, its stated ends in the order `rows`, and else its predicted ones."""

    reading: QuestionReading
    share: float
    trail: Trail
    rows: list[int]
    predicted: list[Answer]

    def answers(self) -> Iterator[Answer]:
        for row in self.rows:
            yield Answer(self.trail.entities.item(row), 1.0, True, self.trail.ways_to(row))
        yield from self.predicted


@dataclass(frozen=True)
class Asker:
    retriever: Retriever
    predictor: Predictor | None = None
    lessons: Lessons | None = None

    def ask(
        self, linked: LinkedText, entities: Sequence[int] | None = None, *, k: int, max_facts: int
    ) -> Findings:
        """`entities` replaces linking."""
        mentions = self.mentions(linked, entities)
        if not mentions:
            return Findings([], [], [])
        taught = BoundLessons(self.lessons, self.retriever.relation_keys) if self.lessons else None
        interpreter = Interpreter(self.retriever, taught, linked.passage, Trails(self.retriever.adjacency))
        readings = interpreter.readings(mentions)
        odds = [math.exp(reading.score - readings[0].score) for reading in readings]
        outcomes, total, predictions = [], sum(odds), _MOST_PREDICTED_READINGS
        for reading, relative in zip(readings[:_MOST_READINGS], odds, strict=False):
            trail, predicted = interpreter.trails.follow(reading.branches, reading.onwards), []
            if not len(trail.entities) and relative >= _PREDICTING and predictions:
                predicted, predictions = self._predict(reading, k), predictions - 1
            rows = self._best_rows(reading, trail, max(k, max_facts))
            outcomes.append(_Outcome(reading, relative / total, trail, rows, predicted))
        answering = [each for each in outcomes if each.share >= _ANSWERING * outcomes[0].share]
        answers = _best_answers(answering, [interpreter.confidence(each.reading) for each in answering], k)
        topics = _topics(mentions, outcomes, answers)
        facts = self._facts(topics, outcomes, answers, max_facts)
        return Findings(topics, answers, facts, not outcomes[0].rows)

    def mentions(self, linked: LinkedText, entities: Sequence[int] | None) -> list[list[Topic]]:
        if entities is None:
            return self.retriever.topics(linked, self.lessons)
        # The wording is still read around the place where each is mentioned, or else from the end.
        end = len(linked.passage.folded)
        places = {each.entity: words for words, candidates in linked.mentions for each in candidates}
        return [
            [Topic(places.get(entity, range(end, end)), Candidate(entity, _GIVEN))]
            for entity in dict.fromkeys(entities)
        ]

    def _predict(self, reading: QuestionReading, k: int) -> list[Answer]:
        # A query's paths meet only at their ends.
        if self.predictor is None or reading.onwards:
            return []
        return answer_query(self.predictor, reading.branches, k=k)

    def _best_rows(self, reading: QuestionReading, trail: Trail, count: int) -> list[int]:
        """Those with the most ways first. The topic is the least news, and after it what it has itself."""
        if len(trail.entities) < 2:
            return [0] * len(trail.entities)
        start, roles = reading.branches[0]
        own: Ints = answers_of(self.retriever.adjacency, start, (reading.onwards or roles)[-1])
        has = own.take(np.searchsorted(own, trail.entities), mode="clip") == trail.entities if len(own) else 0
        rows: list[int] = np.lexsort((-trail.level.ways, 2 * (trail.entities == start) + has))[
            :count
        ].tolist()
        return rows

    def _facts(
        self, topics: list[Topic], outcomes: list[_Outcome], answers: list[Answer], most: int
    ) -> list[Hop]:
        """The ways to the answers and to those of other readings, by probability; then what is near the topics."""

        def ranked(outcome: _Outcome) -> Iterator[tuple[float, Answer]]:
            for rank, answer in enumerate(outcome.answers(), 1):
                if rank == 1 or answer.probability >= _LEAST_GUESS:
                    yield -outcome.share / rank, answer

        facts: dict[tuple[int, int, int], Hop] = {}
        graph, starts = self.retriever.graph.graph, [topic.candidate.entity for topic in topics]
        symmetric = {graph.relations.find(name) for name in graph.symmetric}

        def unseen(hops: Iterator[Hop]) -> dict[tuple[int, int, int], Hop]:
            keyed = (
                (max(hop.triple, hop.triple[::-1]) if hop.triple[1] in symmetric else hop.triple, hop)
                for hop in hops
            )
            return {key: hop for key, hop in keyed if key not in facts}

        sources = [
            ranked(each) for each in outcomes if {path.start for path in each.reading.branches} <= set(starts)
        ]
        merged = (answer for _, answer in heapq.merge(*sources, key=lambda pair: pair[0]))
        for answer in (*answers[:1], *islice(merged, most)):
            new = unseen(hop for way in answer.ways for hop in way)
            if len(facts) + len(new) <= most:
                facts |= new
        if len(facts) < most:
            near, _ = nearest_facts(
                self.retriever.adjacency, np.array(starts, np.int32), 2, 3 * most, 3 * most + len(starts)
            )
            facts |= islice(
                unseen(Hop(tuple(triple), True, 1.0) for triple in near.tolist()).items(), most - len(facts)
            )
        return list(facts.values())


def _best_answers(outcomes: list[_Outcome], confidences: list[float], k: int) -> list[Answer]:
    """An entity's probability adds up over the readings that reach it. Its ways are those of the likeliest."""
    chances: dict[int, float] = {}
    best: dict[int, tuple[float, _Outcome, int]] = {}
    for outcome, confidence in zip(outcomes, confidences, strict=True):
        ends = [(entity, 1.0) for entity in outcome.trail.entities[outcome.rows].tolist()]
        for rank, (entity, chance) in enumerate(
            ends or [(each.entity, each.probability) for each in outcome.predicted]
        ):
            chance *= outcome.share * confidence
            chances[entity] = chances.get(entity, 0) + chance
            if entity not in best or chance > best[entity][0]:
                best[entity] = chance, outcome, rank
    answers = []
    for entity in sorted(chances, key=lambda entity: -chances[entity])[:k]:
        _, outcome, rank = best[entity]
        ways = outcome.trail.ways_to(outcome.rows[rank]) if outcome.rows else outcome.predicted[rank].ways
        answers.append(
            Answer(entity, min(chances[entity], 1), all(hop.known for way in ways for hop in way), ways)
        )
    return answers


def _topics(mentions: list[list[Topic]], outcomes: list[_Outcome], answers: list[Answer]) -> list[Topic]:
    """Those that the likelier readings or the answers start from, and any other clear name."""
    shares: dict[Topic, float] = {}
    for outcome in outcomes:
        for topic in outcome.reading.topics:
            shares[topic] = shares.get(topic, 0) + outcome.share
    starts = {entity for answer in answers for way in answer.ways for entity in way[0].triple[::2]}
    least = _LEAST_TOPIC_SHARE * max(shares.values())
    topics = [
        each
        for each in sorted(shares, key=lambda each: -shares[each])
        if shares[each] >= least or each.candidate.entity in starts
    ]
    placed = {topic.words for topic in topics if topic.words}
    topics += [
        each[0]
        for each in mentions
        if each[0].candidate.evidence >= CLEAR_NAME and each[0].words not in placed
    ]
    return list({topic.candidate.entity: topic for topic in topics}.values())
