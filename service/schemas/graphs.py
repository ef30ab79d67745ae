"""Graphs, their snapshots and models, as requests and replies state them."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from kgserve.store.records import GraphRecord, Snapshot
from model.results import EmbedSummary, ModelCard
from service.schemas.common import Limit, Listing, Offset, Strict, Triple, TripleList


class FileOptions(Strict):
    filename: str | None = Field(default=None, description="Hints at the format.")
    header: bool | None = Field(default=None, description="Whether the first row is a header.")
    separator: str | None = Field(default=None, description="tab, comma, semicolon, pipe or space.")
    encoding: str | None = Field(default=None, description="Such as cp1252; by default UTF-8.")
    sheet: str | None = Field(default=None, description="The worksheet of an xlsx file.")


class ReadOptions(FileOptions):
    head: str | None = Field(default=None, description="A column's name, or its position from 1.")
    relation: str | None = None
    tail: str | None = None
    symmetric: list[str] = Field(default=[], description="Relations that hold both ways.")


class Changes(Strict):
    add: TripleList = Field(default=[])
    remove: TripleList = Field(default=[])


class TriplesQuery(Strict):
    format: Literal["json", "tsv", "csv", "nt", "parquet"] = "json"
    limit: Limit | None = Field(default=None, description="By default 10,000 in JSON, and all in a file.")
    offset: Offset = 0


class EntitiesQuery(Listing):
    q: str = Field(default="", description="Text to find in a name or label, in any letter case.")
    type: str | None = None


class GraphSummary(BaseModel):
    id: str
    version: int
    entities: int
    relations: int
    triples: int
    symmetric: list[str]
    report: dict[str, Any] = Field(description="What was made of the last upload or change.")
    labelled: bool
    snapshot: str | None = Field(description="The snapshot that answers, once the graph is embedded.")
    stale: bool
    created: datetime
    updated: datetime

    @classmethod
    def of(cls, graph: GraphRecord) -> Self:
        latest = graph.snapshots[-1] if graph.snapshots else None
        state = {
            "labelled": graph.labels is not None,
            "snapshot": latest and latest.id,
            "stale": latest is not None and latest.version != graph.version,
        }
        return cls.model_validate(dict(graph) | state)


class GraphList(BaseModel):
    graphs: list[GraphSummary]
    total: int


class Triples(BaseModel):
    version: int
    triples: list[Triple]
    total: int


class LabelCounts(BaseModel):
    entities: int = Field(description="Entities that the table names.")
    relations: int
    unknown: int = Field(description="Names that the graph lacks; they apply once it has them.")
    types: dict[str, int] = Field(description="How many entities have each type.")


class Entity(BaseModel):
    entity: str
    label: str | None
    types: list[str]


class Entities(BaseModel):
    version: int
    entities: list[Entity]
    total: int


class SnapshotSummary(EmbedSummary):
    snapshot: str
    version: int
    model: str
    pinned: bool
    stale: bool
    created: datetime

    @classmethod
    def of(cls, graph: GraphRecord, snapshot: Snapshot) -> Self:
        stale = snapshot.version != graph.version
        return cls(**snapshot.describe(), pinned=snapshot.pinned, stale=stale, created=snapshot.created)


class SnapshotList(BaseModel):
    snapshots: list[SnapshotSummary] = Field(description="The one that answers comes first.")


class Model(ModelCard):
    id: str
    origin: Literal["bundled", "user", "embed"]


class ModelList(BaseModel):
    models: list[Model]
    total: int
