"""Asking for the entities that are like an entity, a vector or a text."""

from pydantic import Field, FiniteFloat

from kgserve.replies.answers import Neighbour
from service.schemas.common import Provenance, SnapshotChoice
from service.schemas.questions import CandidateFilter, K

_LONGEST_TEXT = 10_000


class SimilarOptions(CandidateFilter):
    k: K = 10


class SimilarChoice(SnapshotChoice, SimilarOptions):
    pass


class SimilarQuery(SimilarChoice):
    entity: str


class SimilarRequest(SimilarOptions):
    """One of `entity`, `vector` and `text`. An option here replaces the same one in the address."""

    entity: str | None = None
    vector: list[FiniteFloat] | None = Field(
        default=None, fail_fast=True, description="In the snapshot's space, such as a mean of its vectors."
    )
    text: str | None = Field(
        default=None, max_length=_LONGEST_TEXT, description="A name, or words that describe what is sought."
    )


class Neighbours(Provenance):
    similar: list[Neighbour]
