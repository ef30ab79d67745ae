"""Answers from an embedded graph."""

from pydantic import BaseModel, Field

Triple = tuple[str, str, str]


class Provenance(BaseModel):
    version: int = Field(description="The version of the graph that was embedded.")
    snapshot: str
    space: str = Field(description="Vectors are comparable while this is equal.")
    stale: bool = Field(description="The graph has changed since this snapshot.")


class Explanation(BaseModel):
    path: list[Triple] = Field(description="Stated triples that lead from the head to the tail.")
    labels: list[tuple[str | None, str | None, str | None]] | None = None
    text: str
    rule: str
    support: int
    confidence: float
    graph: str | None = Field(default=None, description="Of a transfer: the graph that has the path.")


class Link(BaseModel):
    head: str
    relation: str
    tail: str
    head_label: str | None = None
    relation_label: str | None = None
    tail_label: str | None = None
    score: float
    probability: float = Field(description="The chance that the link is true: 1 if the graph states it.")
    probability_if_hidden: float | None = Field(
        default=None,
        description="Of a stated link: how likely it would look if it were taken out and asked for.",
    )
    known: bool
    explanation: list[Explanation] | None = None
    text_evidence: list[str] | None = Field(
        default=None, description="What texts and values say for the link."
    )


class RankedLink(Link):
    rank: int
    reason: str | None = Field(default=None, description="Of an anomaly: why it is suspect.")
    sources: list[str] | None = Field(
        default=None, description="Of a transfer: those that state or imply it."
    )
    stated_by: list[str] | None = None
    implied_by: list[str] | None = None


class Neighbour(BaseModel):
    entity: str
    label: str | None
    similarity: float = Field(description="The cosine of the two vectors; for a text, a mean of two cosines.")


class Step(BaseModel):
    head: str
    relation: str
    tail: str
    head_label: str | None = None
    relation_label: str | None = None
    tail_label: str | None = None
    known: bool
    probability: float


class QueryAnswer(BaseModel):
    entity: str
    label: str | None
    probability: float
    proven: bool = Field(description="Stated triples alone lead to it.")
    paths: list[list[Step]] = Field(description="For each asked path, the likeliest way to the answer.")
