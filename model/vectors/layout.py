"""The map of a graph: its best-connected entities, placed in a plane by their vectors."""

from typing import NamedTuple, Self

import numpy as np

from kgserve.arrays import Floats, Ints
from model.vectors.projection import project
from model.vectors.served import ServedVectors

MAPPED_ENTITIES = 2000


class MapLayout(NamedTuple):
    """`entities`: `[n]`, the best connected first. `places`: `[n, 2]`."""

    entities: Ints
    places: Floats

    @classmethod
    def of(cls, vectors: ServedVectors, degrees: Ints) -> Self:
        entities = np.argsort(-degrees, kind="stable")[:MAPPED_ENTITIES].copy()
        return cls(entities, project(vectors.entities[entities]))

    def including(self, entity: int, vectors: ServedVectors) -> Self:
        """An entity that the map lacks goes where the most similar one lies."""
        if entity in self.entities:
            return self
        nearest = vectors.similar(entity, k=1, allowed=np.sort(self.entities))[0][0]
        place = self.places[self.entities == nearest]
        return type(self)(np.append(self.entities, entity), np.vstack([self.places, place]))
