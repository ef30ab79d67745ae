"""MorsE's vectors, as the predictor scores with them."""

from dataclasses import dataclass

from kgserve.arrays import Floats, Ints
from model.morse.architecture import Architecture
from model.morse.decoders import part_scores, question_vectors, uses_distance


@dataclass(frozen=True, eq=False)
class VectorTables:
    """`entities`: `[num_entities, dim]`. `roles`: `[num_roles, dim]`."""

    architecture: Architecture
    entities: Floats
    roles: Floats

    def scores(self, anchor: int, role: int, candidates: Ints) -> Floats:
        """`[len(candidates), 2]`, for the structure and identity parts."""
        shape = self.architecture
        question = question_vectors(shape, self.entities[anchor : anchor + 1], self.roles[role : role + 1])
        return part_scores(self.entities, candidates, question, shape.structure_dim, uses_distance(shape))
