"""What an alignment and a transfer say about themselves."""

from typing import Literal

from pydantic import BaseModel, Field

SAME_AS = "same_as"
# The rules of a pair's explanations that follow no path.
GIVEN, BY_NAME = "given", "names"


class AlignmentReport(BaseModel):
    id: str
    matched: int = Field(description="Pairs whose two names were both found.")
    unmatched: int
    rejected: int = Field(default=0, description="Pairs that it says are not one entity.")


class Conflicts(BaseModel):
    """Groups of entities of the target, or first graph, that the alignments would have made one. They stay apart."""

    total: int
    examples: list[list[str]]


class AlignSummary(BaseModel):
    pairs: int = Field(description="`given`, `equal_names` and `found` together.")
    given: int
    equal_names: int
    found: int
    precision: float | None = Field(description="The expected share of true pairs among those found.")
    alignments: list[AlignmentReport]
    conflicts: Conflicts
    note: str | None = None


class SourceReport(BaseModel):
    id: str
    status: Literal["used", "no_signal", "shares_nothing"]
    weight: float = Field(description="Its share of what the sources explain of the target, beyond chance.")
    aligned: int = Field(description="The target's entities that it has too.")
    added: int = Field(description="The added facts that it states or implies.")
    stated: int | None = Field(default=None, description="Those of them that it states.")
    implied: int | None = Field(default=None, description="Those that only follow from its facts by a rule.")
    note: str | None = None


class Estimate(BaseModel):
    """What the hold-outs suggest, if the missing facts are like the stated ones."""

    maturity: float
    maturity_range: tuple[float, float] | None = Field(
        default=None, description="Unless it was given: the least and the most that the graphs allow."
    )
    maturity_from: Literal["given", "estimated", "default"]
    min_probability: float
    precision: float | None = Field(description="The expected share of true facts among the additions.")
    f1_before: float
    f1: float
    f1_range: tuple[float, float] | None = Field(default=None, description="Over `maturity_range`.")


class TransferSummary(BaseModel):
    added: int
    new_entities: int
    candidates: int
    sources: list[SourceReport]
    alignments: list[AlignmentReport]
    conflicts: Conflicts
    estimate: Estimate
