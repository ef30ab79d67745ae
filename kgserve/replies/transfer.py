"""What a transfer says about itself."""

from typing import Literal

from pydantic import BaseModel, Field


class AlignmentReport(BaseModel):
    id: str
    matched: int = Field(description="Pairs whose two names were both found.")
    unmatched: int


class Conflicts(BaseModel):
    """Groups of target entities that the alignments would have made one. They stay apart."""

    total: int
    examples: list[list[str]]


class SourceReport(BaseModel):
    id: str
    status: Literal["used", "no_signal", "shares_nothing"]
    weight: float = Field(description="Its share of what the sources explain of the target, beyond chance.")
    aligned: int = Field(description="The target's entities that it has too.")
    added: int = Field(description="The added facts that it states or implies.")
    note: str | None = None


class Estimate(BaseModel):
    """What the hold-outs suggest, if the missing facts are like the stated ones."""

    maturity: float
    maturity_from: Literal["given", "estimated", "default"]
    min_probability: float
    precision: float | None = Field(description="The expected share of true facts among the additions.")
    f1_before: float
    f1: float


class TransferSummary(BaseModel):
    added: int
    new_entities: int
    candidates: int
    sources: list[SourceReport]
    alignments: list[AlignmentReport]
    conflicts: Conflicts
    estimate: Estimate
