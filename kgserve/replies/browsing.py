"""What there is to see in an embedded graph."""

from typing import Literal

from pydantic import BaseModel, Field

from kgserve.replies.graphs import Entity


class Relation(BaseModel):
    relation: str
    label: str | None


class SuitedQuestion(Relation):
    asks: Literal["head", "tail"] = Field(description="The end to predict; the entity is the other.")
    stated: int = Field(description="The answers that the graph has.")
    examples: list[Entity] = Field(description="The first few of them.")


class Point(Entity):
    x: float = Field(description="From -1 to 1, like y. Only nearness has a meaning.")
    y: float
    facts: int
    role: str = Field(description="Its commonest place in a fact, as in `tail of born_in`.")
