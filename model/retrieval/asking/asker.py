"""From a question to its topics, its answers, and the facts that a prompt should hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kgserve.arrays import Ints
from model.graph.adjacency import answers_of
from model.predictor.answering import Predictor
from model.retrieval.asking.clauses import asks_whether
from model.retrieval.asking.lessons import BoundLessons, Lessons
from model.retrieval.asking.outcomes import ReadingOutcome, best_answers, prompt_facts
from model.retrieval.asking.readings import MOST_TOPICS, Interpreter, QuestionReading
from model.retrieval.asking.trails import Trail, Trails
from model.retrieval.multihop import Answer, Hop, answer_query
from model.retrieval.retriever import CLEAR_NAME, Retriever, Topic
from model.text.linker import Candidate, LinkedText

_MOST_READINGS, _MOST_PREDICTED_READINGS = 12, 2
# Against the likeliest reading: one that gives answers, one whose missing links are predicted, and a topic.
_ANSWERING, _PREDICTING, _SHOWN_TOPIC = 0.1, 0.5, 0.25
_GIVEN_EVIDENCE = 40.0


class Findings(NamedTuple):
    """`lacks_link`: stated facts do not lead to the end of the likeliest reading."""

    topics: list[Topic]
    answers: list[Answer]
    facts: list[Hop]
    lacks_link: bool = False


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
        clear = [each for each in mentions if each[0].candidate.evidence >= CLEAR_NAME]
        # "Did X direct Y?" is answered by a path from one of them to the other, or by nothing.
        whether = len(clear) > 1 and asks_whether(linked.passage)
        named = [topic.candidate.entity for each in clear for topic in each] if whether else None
        taught = BoundLessons(self.lessons, self.retriever.relation_keys) if self.lessons else None
        interpreter = Interpreter(self.retriever, taught, linked.passage, Trails(self.retriever.adjacency))
        readings = interpreter.readings(mentions, join=not whether)
        if not readings:  # the topics have a description and no fact
            return Findings([each[0] for each in mentions[:MOST_TOPICS]], [], [])
        odds = [math.exp(reading.score - readings[0].score) for reading in readings]
        outcomes, predictions = [], 0 if whether else _MOST_PREDICTED_READINGS
        for reading, relative in zip(readings[:_MOST_READINGS], odds, strict=False):
            trail, predicted = interpreter.trails.follow(reading.branches, reading.onwards), []
            if not len(trail.entities) and relative >= _PREDICTING and predictions:
                predicted, predictions = self._predict(reading, k), predictions - 1
            rows = self._ranked_rows(reading, trail, named)[: max(k, max_facts)].tolist()
            outcomes.append(ReadingOutcome(reading, relative / sum(odds), trail, rows, predicted))
        answering = [each for each in outcomes if each.share >= _ANSWERING * outcomes[0].share]
        answers = best_answers(answering, [interpreter.confidence(each.reading) for each in answering], k)
        topics = _topics(clear, outcomes, answers)
        facts = prompt_facts(
            self.retriever, [each.candidate.entity for each in topics], outcomes, answers, max_facts
        )
        return Findings(topics, answers, facts, not (whether or outcomes[0].rows))

    def mentions(self, linked: LinkedText, entities: Sequence[int] | None) -> list[list[Topic]]:
        if entities is None:
            return self.retriever.topics(linked, self.lessons)
        # The wording is read around the place where each is mentioned, or else around a name that is left over.
        passage, size = linked.passage, len(linked.passage.folded)
        places = {
            each.entity: words
            for words, found in linked.mentions
            for each in found
            if each.entity in entities
        }
        taken = {at for words in places.values() for at in words}
        runs = [
            list(run)
            for is_name, run in groupby(range(size), lambda at: passage.capital[at] and at not in taken)
            if is_name
        ]
        spare = (range(run[0], run[-1] + 1) for run in runs)
        return [
            [Topic(places.get(entity) or next(spare, range(size, size)), Candidate(entity, _GIVEN_EVIDENCE))]
            for entity in dict.fromkeys(entities)
        ]

    def _predict(self, reading: QuestionReading, k: int) -> list[Answer]:
        # A query's paths meet only at their ends.
        if self.predictor is None or reading.onwards:
            return []
        return answer_query(self.predictor, reading.branches, k=k)

    def _ranked_rows(self, reading: QuestionReading, trail: Trail, among: list[int] | None) -> Ints:
        """Those with the most ways first. The topic is the least news, and after it what it has itself."""
        (start, roles), ends = reading.branches[0], trail.entities
        if among is not None:
            return np.flatnonzero(np.isin(ends, among) & (ends != start))
        if len(ends) < 2:
            return np.arange(len(ends))
        own = answers_of(self.retriever.adjacency, start, (reading.onwards or roles)[-1])
        has = own.take(np.searchsorted(own, ends), mode="clip") == ends if len(own) else 0
        return np.lexsort((-trail.level.ways, 2 * (ends == start) + has))


def _topics(clear: list[list[Topic]], outcomes: list[ReadingOutcome], answers: list[Answer]) -> list[Topic]:
    """Those that the likelier readings or the answers start from, and any other clear name."""
    shares: dict[Topic, float] = {}
    for outcome in outcomes:
        for topic in outcome.reading.topics:
            shares[topic] = shares.get(topic, 0) + outcome.share
    starts = {entity for answer in answers for way in answer.ways for entity in way[0].triple[::2]}
    least = _SHOWN_TOPIC * max(shares.values())
    ranked = sorted(shares, key=lambda each: -shares[each])
    topics = [each for each in ranked if shares[each] >= least or each.candidate.entity in starts]
    placed = {topic.words for topic in topics if topic.words}
    topics += [each[0] for each in clear if each[0].words not in placed]
    return list({topic.candidate.entity: topic for topic in topics}.values())
