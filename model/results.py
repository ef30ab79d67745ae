"""What the models hand back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from kgserve.arrays import Bools, Floats, Ints
from model.options import Decoder, Preset


@dataclass(frozen=True)
class Links:
    """Scored triples: `triples` is `[n, 3]` indexes, the rest `[n]`. `known` marks those the graph states."""

    triples: Ints
    score: Floats
    probability: Floats
    known: Bools

    def __len__(self) -> int:
        return len(self.triples)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.triples[rows], self.score[rows], self.probability[rows], self.known[rows])

    @classmethod
    def join(cls, parts: Sequence["Links"]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


@dataclass(frozen=True)
class Evidence:
    """A path in the graph from a link's head to its tail, and the record of the rule that it follows.

    path: stated (head, relation, tail) triples, in walking order.
    backwards: for each triple of the path, whether it is walked from tail to head.
    support: counted pairs of entities that both such a path and the link's relation join.
    confidence: their share of the counted pairs that such a path joins.
    """

    path: tuple[tuple[int, int, int], ...]
    backwards: tuple[bool, ...]
    support: int
    confidence: float


class Metrics(BaseModel):
    """Filtered ranking over head and tail questions, with ties counted against the answer."""

    questions: int
    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float


class Evaluation(Metrics):
    """`skipped` counts test triples that name something unknown or that the graph already states."""

    per_relation: dict[str, Metrics]
    skipped: int = 0


class Quality(BaseModel):
    """How well facts hidden from training were found again. Without enough of them, `note` says so."""

    hidden_facts: int
    best: Metrics | None = None
    vectors: Metrics | None = None
    note: str | None = None


class EmbedSummary(BaseModel):
    """`trained` says that the snapshot's weights differ from those of the model it `started_from`."""

    space: str
    dim: int
    entities: int
    started_from: str
    reason: str
    trained: bool
    relation_coverage: float
    quality: Quality


class ModelCard(BaseModel):
    """What a weights file says about itself."""

    preset: Preset
    decoder: Decoder
    dim: int
    relations: int
    space: str = Field(pattern="^[0-9a-f]{16}$")
    sources: list[str]
    steps: int
    validation_mrr: float | None = None
    description: str | None = None
    licence: str | None = None
    command: str | None = None
