"""What the readings of a question come to: answers with probabilities, and the facts for a prompt."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from model.retrieval.asking.readings import QuestionReading
from model.retrieval.asking.trails import Trail
from model.retrieval.multihop import Answer, Hop
from model.retrieval.neighbourhood import nearest_facts
from model.retrieval.retriever import Retriever

# A prompt gets no guess that is less likely than this, except a reading's best.
_LEAST_GUESS = 0.1
_HOPS_AROUND = 2
# Facts around the topics repeat each other and those of the answers, so more are read than are needed.
_READ_PER_FACT = 3

_Triple = tuple[int, int, int]


class ReadingOutcome(NamedTuple):
    """A reading's share of the probability, its stated ends in the order `rows`, and else its predicted ones."""

    reading: QuestionReading
    share: float
    trail: Trail
    rows: list[int]
    predicted: list[Answer]

    def ends(self) -> list[tuple[int, float]]:
        stated = [(entity, 1.0) for entity in self.trail.entities[self.rows].tolist()]
        return stated or [(each.entity, each.probability) for each in self.predicted]

    def ways(self, rank: int) -> list[list[Hop]]:
        return self.trail.ways_to(self.rows[rank]) if self.rows else self.predicted[rank].ways


def best_answers(outcomes: list[ReadingOutcome], confidences: list[float], k: int) -> list[Answer]:
    """An entity's probability adds up over the readings that reach it. Its ways are those of the likeliest."""
    chances: dict[int, float] = {}
    best: dict[int, tuple[float, ReadingOutcome, int]] = {}
    for outcome, confidence in zip(outcomes, confidences, strict=True):
        for rank, (entity, if_meant) in enumerate(outcome.ends()):
            chance = if_meant * outcome.share * confidence
            chances[entity] = chances.get(entity, 0) + chance
            if entity not in best or chance > best[entity][0]:
                best[entity] = chance, outcome, rank
    answers = []
    for entity in sorted(chances, key=lambda entity: -chances[entity])[:k]:
        _, outcome, rank = best[entity]
        answers.append(Answer(entity, min(chances[entity], 1), bool(outcome.rows), outcome.ways(rank)))
    return answers


def prompt_facts(
    retriever: Retriever, topics: list[int], outcomes: list[ReadingOutcome], answers: list[Answer], most: int
) -> list[Hop]:
    """The ways to the answers and to those of other readings, by probability; then what is near the topics."""
    graph, facts = retriever.graph.graph, dict[_Triple, Hop]()
    symmetric = {graph.relations.find(name) for name in graph.symmetric}

    def unseen(hops: Iterable[Hop]) -> dict[_Triple, Hop]:
        keyed = (
            (max(hop.triple, hop.triple[::-1]) if hop.triple[1] in symmetric else hop.triple, hop)
            for hop in hops
        )
        return {key: hop for key, hop in keyed if key not in facts}

    def turns(outcome: ReadingOutcome) -> Iterator[tuple[float, ReadingOutcome, int]]:
        for rank, (_, if_meant) in enumerate(outcome.ends()):
            if not rank or if_meant >= _LEAST_GUESS:
                yield -outcome.share / (1 + rank), outcome, rank

    joined = (each for each in outcomes if all(path.start in topics for path in each.reading.branches))
    in_turn = islice(heapq.merge(*map(turns, joined), key=lambda turn: turn[0]), most)
    for ways in chain(
        (each.ways for each in answers[:1]), (outcome.ways(rank) for _, outcome, rank in in_turn)
    ):
        new = unseen(chain.from_iterable(ways))
        if len(facts) + len(new) <= most:
            facts |= new
        if len(facts) == most:
            return list(facts.values())
    read = _READ_PER_FACT * most
    near, _ = nearest_facts(
        retriever.adjacency, np.array(topics, np.int32), _HOPS_AROUND, read, read + len(topics)
    )
    around = unseen(Hop(tuple(triple), True, 1.0) for triple in near.tolist())
    return [*facts.values(), *around.values()][:most]
