"""The entities that are like an entity, a vector or a text. The command line shares this."""

import numpy as np

from kgserve.arrays import Floats
from kgserve.errors import InvalidInput
from kgserve.links import Row
from kgserve.spelling import option, spelt
from service.answers import Answerer
from service.schemas.similar import SimilarRequest


def check_one_question(request: SimilarRequest) -> None:
    if (request.entity, request.vector, request.text).count(None) != 2:
        text = spelt(option("text"), command_line="--about")
        raise InvalidInput(f"Give exactly one of {option('entity')}, {option('vector')} and {text}.")


def find_similar(answerer: Answerer, request: SimilarRequest) -> list[Row]:
    check_one_question(request)
    entities, vectors, k = answerer.graph.entities, answerer.vectors, request.k
    allowed = entities.select(type=request.type, names=request.candidates)
    if request.entity is not None:
        indexes, similarities = vectors.similar(entities.names.index(request.entity), k=k, allowed=allowed)
    elif request.text is not None:
        indexes, similarities = answerer.text_search.nearest(request.text, vectors, k=k, allowed=allowed)
    else:
        direction = _direction(np.array(request.vector), vectors.entities.shape[1])
        indexes, similarities = vectors.nearest(direction, k=k, allowed=allowed)
    found = zip(entities.names.take(indexes), entities.take(indexes), similarities.tolist(), strict=True)
    return [{"entity": name, "label": label, "similarity": similarity} for name, label, similarity in found]


def _direction(vector: Floats, dim: int) -> Floats:
    if len(vector) != dim:
        raise InvalidInput(
            f"The vector has {len(vector):,} numbers, and this snapshot's vectors have {dim:,}."
        )
    if not vector.any():
        raise InvalidInput("The vector is all zeros, so nothing is nearer to it than anything else.")
    # Scaled first, as float32 cannot hold every number that JSON can.
    direction: Floats = (vector / np.abs(vector).max()).astype(np.float32)
    return direction
