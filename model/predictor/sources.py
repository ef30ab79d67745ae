"""Everything that the answers about one graph are drawn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from kgserve.arrays import Bools, Ints
from model.graph.adjacency import Adjacency, answers_of, are_stated
from model.predictor.counts.index import Index
from model.predictor.counts.reading import Reading
from model.predictor.counts.walks import Walk, walk
from model.predictor.vector_tables import VectorTables

NOBODY = np.zeros(0, np.int32)
_KEPT_WALKS = 2


@dataclass(frozen=True, eq=False)
class Sources:
    """`validated`: facts that are known to be true, so they are no predictions, but that are no evidence either."""

    index: Index
    vectors: VectorTables | None = None
    reading: Reading | None = None
    validated: Adjacency | None = None

    @cached_property
    def walk_from(self) -> Callable[[int], Walk]:
        """The last few walks are kept, since an entity's questions tend to come together."""
        index = self.index
        return lru_cache(_KEPT_WALKS)(partial(walk, index.adjacency, index.role_keys, budget=index.budget))

    def validated_answers(self, anchor: int, role: int) -> Ints:
        return NOBODY if self.validated is None else answers_of(self.validated, anchor, role)

    def known_answers(self, anchor: int, role: int) -> Ints:
        """Sorted: those that are stated or validated."""
        stated, validated = self.index.answers(anchor, role), self.validated_answers(anchor, role)
        return np.union1d(stated, validated) if len(validated) else stated

    def knows(self, triples: Ints) -> Bools:
        stated = self.index.states(triples)
        if self.validated is None:
            return stated
        return stated | are_stated(self.validated, np.ascontiguousarray(triples, np.int32))
