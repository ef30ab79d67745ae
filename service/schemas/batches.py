"""Many small graphs, embedded in one call."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, WithJsonSchema

from kgserve.errors import Problem
from service.limits import LIMITS
from service.schemas.common import Id, Strict, Triple

# A graph is checked later, so that a bad one fails alone.
_Triples = Annotated[Any, WithJsonSchema(TypeAdapter(list[Triple]).json_schema())]


class BatchRequest(Strict):
    model: Id
    graphs: list[_Triples]


class BatchOptions(Strict):
    format: Literal["json", "npz", "safetensors"] = "json"
    wait: float = Field(
        default=30, gt=0, le=LIMITS.max_wait_seconds, description="Seconds to wait for a worker."
    )


class GraphVectors(BaseModel):
    """A graph's vectors, or only `error`."""

    entities: list[str] | None = None
    vectors: list[list[float]] | None = None
    relation_coverage: float | None = Field(
        default=None, description="The share of its triples whose relation the model knows."
    )
    error: Problem | None = None


class BatchVectors(BaseModel):
    model: str
    space: str
    dim: int
    results: list[GraphVectors]
