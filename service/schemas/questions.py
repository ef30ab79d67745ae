"""Questions to an embedded graph, and their answers."""

from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, Field

from kgserve.errors import Problem
from kgserve.options import Method
from kgserve.replies.answers import Link
from service.limits import LIMITS
from service.schemas.common import (
    Limit,
    NameList,
    Offset,
    Provenance,
    SnapshotChoice,
    Strict,
    Triple,
)

K = Annotated[int, Field(ge=1, le=LIMITS.max_k, description="How many answers to give at most.")]


class CandidateFilter(Strict):
    type: str | None = Field(default=None, description="Consider only answers of this type.")
    candidates: NameList | None = Field(
        default=None,
        validation_alias=AliasChoices("candidate", "candidates"),
        description="Consider only these answers.",
    )


class Question(CandidateFilter):
    """Two parts of a triple; the third is predicted. In a batch, its own filters replace the batch's."""

    head: str | None = None
    relation: str | None = None
    tail: str | None = None


class PredictOptions(CandidateFilter):
    k: K = 10
    method: Method = "best"
    explain: bool = Field(default=False, description="Add the paths behind each answer.")
    include_known: bool = Field(default=False, description="Also rank what the graph already states.")


class PredictQuery(SnapshotChoice, PredictOptions, Question):
    pass


class PredictBatch(PredictOptions):
    queries: list[Question] = Field(max_length=LIMITS.max_queries)


class ScoreRequest(Strict):
    triples: list[Triple] = Field(min_length=1, max_length=LIMITS.max_scored_triples)
    method: Method = "best"
    explain: bool = False


class VectorsFormat(SnapshotChoice):
    format: Literal["json", "safetensors", "npz", "parquet", "tsv"] = "json"


class VectorsQuery(VectorsFormat):
    entity: list[str] | None = None
    relation: list[str] | None = None
    kind: Literal["entities", "relations"] | None = Field(
        default=None, description="Whose vectors; entities unless only relations are named. npz holds both."
    )
    limit: Limit | None = Field(default=None, description="By default 10,000 in JSON, and all in a file.")
    offset: Offset = 0


class VectorsRequest(Strict):
    entities: NameList | None = None
    relations: NameList | None = None


class Predictions(Provenance):
    predictions: list[Link]


class BatchResult(BaseModel):
    predictions: list[Link] | None = None
    error: Problem | None = None


class BatchPredictions(Provenance):
    results: list[BatchResult]


class Unscored(BaseModel):
    error: Problem


class Scores(Provenance):
    results: list[Link | Unscored]


class VectorsReply(Provenance):
    model: str
    dim: int
    total: int
    entities: list[str] | None = None
    relations: list[str] | None = None
    vectors: list[list[float]]
