"""Graphs, their snapshots and models, as requests and replies state them."""

import operator
from typing import Literal, Self

from pydantic import BaseModel, Field

from kgserve.replies import graphs, models
from kgserve.replies.graphs import Entity as Entity
from kgserve.replies.graphs import LabelCounts as LabelCounts
from kgserve.replies.models import Model as Model
from kgserve.store.records import GraphRecord, SnapshotRecord
from service.schemas.common import Limit, Listing, Offset, SnapshotChoice, Strict, Triple, TripleList


class FileOptions(Strict):
    filename: str | None = Field(default=None, description="Hints at the format.")
    header: bool | None = Field(default=None, description="Whether the first row is a header.")
    separator: str | None = Field(default=None, description="tab, comma, semicolon, pipe or space.")
    encoding: str | None = Field(default=None, description="Such as cp1252; by default UTF-8.")
    sheet: str | None = Field(
        default=None, description="Which worksheet, file of an archive or list in JSON."
    )
    skip_incomplete: bool = Field(default=False, description="Set broken rows aside, and count them.")


class ReadOptions(FileOptions):
    head: str | None = Field(default=None, description="A column's name, or its position from 1.")
    relation: str | None = None
    tail: str | None = None
    symmetric: list[str] = Field(default=[], description="Relations that hold both ways.")


class LabelOptions(FileOptions):
    of: Literal["entities", "relations"] | None = Field(
        default=None, description="Whose labels they are; by default, told from the names."
    )
    id: str | None = Field(default=None, description="A column's name, or its position from 1.")
    label: str | None = None
    description: str | None = None
    aliases: str | None = None
    type: str | None = None


class LabelsQuery(Strict):
    format: Literal["tsv", "csv", "parquet"] = "tsv"


class Changes(Strict):
    add: TripleList = Field(default=[])
    remove: TripleList = Field(default=[])


class TriplesQuery(Strict):
    format: Literal["json", "tsv", "csv", "nt", "parquet"] = "json"
    entity: str | None = Field(default=None, description="Only triples with this head or tail.")
    relation: str | None = Field(default=None, description="Only triples of this relation.")
    limit: Limit | None = Field(default=None, description="By default 10,000 in JSON, and all in a file.")
    offset: Offset = 0


class EntitiesQuery(SnapshotChoice, Listing):
    q: str = Field(default="", description="Text to find in a name or label, in any letter case.")
    type: str | None = None


class GraphSummary(graphs.GraphSummary):
    @classmethod
    def of(cls, graph: GraphRecord) -> Self:
        latest = graph.snapshots[-1] if graph.snapshots else None
        state = {
            "labelled": graph.labels is not None and not graph.only_denials,
            "taught": graph.lessons is not None,
            "snapshot": latest and latest.id,
            "stale": latest is not None and latest.version != graph.version,
        }
        return cls.model_validate(dict(graph) | state)


class StoredList(BaseModel):
    total: int
    damaged: dict[str, str] = Field(
        default={}, exclude_if=operator.not_, description="Why some ids of this page cannot be shown."
    )


class GraphList(StoredList):
    graphs: list[GraphSummary]


class Triples(BaseModel):
    version: int
    triples: list[Triple]
    total: int


class Entities(BaseModel):
    version: int
    entities: list[graphs.DescribedEntity]
    total: int


class SnapshotSummary(models.SnapshotSummary):
    @classmethod
    def of(cls, graph: GraphRecord, snapshot: SnapshotRecord) -> Self:
        stale = snapshot.version != graph.version
        return cls(**snapshot.describe(), pinned=snapshot.pinned, stale=stale, created=snapshot.created)


class SnapshotList(BaseModel):
    snapshots: list[SnapshotSummary] = Field(description="The one that answers comes first.")


class ModelList(StoredList):
    models: list[Model]
