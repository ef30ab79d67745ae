"""Models, the embeddings that they make, and how good those are."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Method = Literal["best", "vectors"]
Decoder = Literal["transe", "distmult", "complex", "rotate"]
Preset = Literal["default", "paper", "paper-literal"]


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

    version: int | None = Field(
        default=None, description="The version that was measured. After a small change it is an earlier one."
    )
    reads_text: bool = Field(default=False, description="Whether predictions draw on texts and values.")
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


class Embedding(EmbedSummary):
    snapshot: str
    version: int
    model: str


class SnapshotSummary(Embedding):
    pinned: bool
    stale: bool
    created: datetime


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


class Model(ModelCard):
    id: str
    origin: Literal["bundled", "user", "embed"]
