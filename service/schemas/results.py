"""What each kind of job gives as its `result`, for the API reference. A schema's title is the job's kind."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, GetPydanticSchema, TypeAdapter

from kgserve.options import Method
from kgserve.replies.answers import Provenance, RankedLink
from kgserve.replies.asking import Taught
from kgserve.replies.models import Embedding, Evaluation, Model
from kgserve.replies.transfer import AlignSummary, TransferSummary


class FirstLinks(BaseModel):
    total: int
    links: list[RankedLink] = Field(description="The first 100. `GET /jobs/{id}/links` has them all.")


class EmbedResult(Embedding, title="embed"):
    pass


class TrainResult(Model, title="train"):
    pass


class TeachResult(Taught, title="teach"):
    pass


class EvaluateResult(Evaluation, Provenance, title="evaluate"):
    method: Method


class CompleteResult(FirstLinks, Provenance, title="complete"):
    coverage: float = Field(description="The share of the graph that there was time to look over.")


class AnomaliesResult(CompleteResult, title="anomalies"):
    pass


class AlignResult(FirstLinks, AlignSummary, title="align"):
    output: str | None = Field(description="The new graph of pairs; null if there are none.")


class TransferResult(FirstLinks, TransferSummary, title="transfer"):
    output: str = Field(description="The completed graph.")
    embedding: Embedding


_ANY_RESULT: TypeAdapter[Any] = TypeAdapter(
    EmbedResult
    | TrainResult
    | TeachResult
    | EvaluateResult
    | CompleteResult
    | AnomaliesResult
    | AlignResult
    | TransferResult
    | None
)
# Described but not validated, since a stored result may be that of an earlier release.
JobResult = Annotated[
    dict[str, Any] | None,
    GetPydanticSchema(get_pydantic_json_schema=lambda _, describe: describe(_ANY_RESULT.core_schema)),
]
