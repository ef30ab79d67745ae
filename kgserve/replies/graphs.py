"""Stored graphs and their labels."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field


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


class LabelCounts(BaseModel):
    entities: int = Field(description="Entities that the table names.")
    relations: int
    unknown: int = Field(description="Names that the graph lacks; they apply once it has them.")
    types: dict[str, int] = Field(description="How many entities have each type.")


class Entity(BaseModel):
    entity: str
    label: str | None
    types: list[str]
