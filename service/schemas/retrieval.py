"""Subgraphs and multi-hop queries."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from kgserve.errors import Problem
from kgserve.replies.answers import QueryAnswer
from kgserve.replies.asking import GraphProvenance
from model.retrieval.bridges import MAX_HOPS
from service.limits import LIMITS
from service.schemas.common import NameList, Provenance, SnapshotChoice, Strict
from service.schemas.questions import K


class SubgraphItem(Strict):
    """Entities may be named, mentioned in text, or both."""

    question_entities: NameList | None = None
    answer_entities: NameList | None = None
    question_text: str | None = None
    answer_text: str | None = None


class SubgraphRequest(Strict):
    items: list[SubgraphItem] = Field(max_length=LIMITS.max_queries)
    hops: int = Field(
        default=2,
        ge=0,
        le=MAX_HOPS,
        description="The longest path between two topics, or from one if there is no answer.",
    )
    max_nodes: int = Field(
        default=200, ge=1, le=LIMITS.max_subgraph_nodes, description="Topics are kept even beyond this."
    )
    vectors: bool = Field(default=True, description="Without them, the graph need not be embedded.")


class SubgraphFormat(SnapshotChoice):
    format: Literal["json", "npz", "safetensors"] = "json"


class SubgraphResult(BaseModel):
    """A subgraph, or only `error`."""

    entities: list[str] | None = None
    node_type: list[int] | None = Field(default=None, description="0 question, 1 answer, 2 other.")
    edge_index: tuple[list[int], list[int]] | None = None
    edge_type: list[int] | None = None
    vectors: list[list[float]] | None = None
    unlinked: list[str] | None = None
    error: Problem | None = None


class Subgraphs(GraphProvenance):
    relations: list[str]
    results: list[SubgraphResult]


class RelationPath(Strict):
    start: str
    relations: list[str] = Field(
        min_length=1, max_length=LIMITS.max_query_hops, description="`^name` walks a relation backwards."
    )


RelationPaths = Annotated[
    list[RelationPath],
    Field(
        min_length=1, max_length=LIMITS.max_query_paths, description="An answer is at the end of them all."
    ),
]


class PathQuery(Strict):
    paths: RelationPaths


class QueryRequest(Strict):
    paths: RelationPaths | None = None
    queries: list[PathQuery] | None = Field(
        default=None, max_length=LIMITS.max_queries, description="A batch, in place of `paths`."
    )
    k: K = 10
    revisit_start: bool = Field(default=False, description="Let a path return to its start.")
    type: str | None = Field(default=None, description="Consider only answers of this type.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.paths is None) == (self.queries is None):
            raise ValueError("give either paths or queries")
        if self.queries and (answers := self.k * len(self.queries)) > LIMITS.max_answers_in_all:
            raise ValueError(f"k times the queries is at most {LIMITS.max_answers_in_all:,}, not {answers:,}")
        return self


class QueryResult(BaseModel):
    answers: list[QueryAnswer] | None = None
    error: Problem | None = None


class QueryAnswers(Provenance):
    answers: list[QueryAnswer] | None = None
    results: list[QueryResult] | None = None
