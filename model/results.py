"""What the models hand back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from kgserve.arrays import Bools, Floats, Ints
from kgserve.replies.models import EmbedSummary as EmbedSummary
from kgserve.replies.models import Evaluation as Evaluation
from kgserve.replies.models import Metrics as Metrics
from kgserve.replies.models import ModelCard as ModelCard
from kgserve.replies.models import Quality as Quality


@dataclass(frozen=True)
class Links:
    """Scored triples: `triples` is `[n, 3]` indexes, the rest `[n]`. `known` marks those the graph states.

    chance: that the link is true or, for a stated one, what its probability would be if it were hidden.
    """

    triples: Ints
    score: Floats
    chance: Floats
    known: Bools

    def __len__(self) -> int:
        return len(self.triples)

    @property
    def probability(self) -> Floats:
        return np.where(self.known, 1.0, self.chance)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.triples[rows], self.score[rows], self.chance[rows], self.known[rows])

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
