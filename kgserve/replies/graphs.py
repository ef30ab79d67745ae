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
    taught: bool = False
    snapshot: str | None = Field(description="The snapshot that answers, once the graph is embedded.")
    stale: bool
    created: datetime
    updated: datetime


class LabelReport(BaseModel):
    entities: int = Field(description="Entities that the table names.")
    relations: int
    unknown: int = Field(description="Names that the graph lacks; they apply once it has them.")
    values: dict[str, int] = Field(
        description="How many were read of label, alias, description, type and attribute."
    )
    columns: dict[str, str | None] = Field(
        description="The columns read as id, label, description, aliases and type. Any other is an attribute."
    )
    set_aside: dict[str, int] = Field(default={}, description="Rows that were not used, by reason.")


class LabelCounts(LabelReport):
    types: dict[str, int] = Field(description="How many entities have each type.")


class Attribute(BaseModel):
    attribute: str
    value: str
    language: str | None


class Entity(BaseModel):
    entity: str
    label: str | None
    types: list[str]


class DescribedEntity(Entity):
    """`aliases` and `attributes` are left out where there are none."""

    description: str | None
    aliases: list[str] = Field(default=[], exclude_if=lambda values: not values)
    attributes: list[Attribute] = Field(default=[], exclude_if=lambda values: not values)
