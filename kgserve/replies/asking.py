"""Questions in words."""

from pydantic import BaseModel, Field

from kgserve.replies.answers import QueryAnswer, Step


class GraphProvenance(BaseModel):
    """Of an answer that needs no embedding. `snapshot` and `space` are null until the graph has one."""

    version: int
    snapshot: str | None
    space: str | None
    stale: bool


class LinkedTopic(BaseModel):
    entity: str
    label: str | None
    mention: str | None = Field(description="The words of the question that stand for it.")
    score: float = Field(description="From 0 to 1: how sure the link is.")


class PromptFact(Step):
    text: str


class Asked(BaseModel):
    topics: list[LinkedTopic]
    answers: list[QueryAnswer]
    facts: list[PromptFact] = Field(
        description="The best first. Each is joined to a topic by those before it."
    )
    context: str = Field(description="The facts as lines for a prompt, with predicted ones marked.")
    note: str | None = None


class AskedOfGraph(Asked, GraphProvenance):
    pass


class UnusedExample(BaseModel):
    position: int = Field(description="Among the examples, from 0.")
    reason: str


class Taught(BaseModel):
    examples: int
    used: int
    unused: list[UnusedExample] = Field(description="The first hundred.")
    held_back: int = Field(
        description="Examples that were learnt only after Hits@1 had been measured on them."
    )
    hits_at_1: float | None
    hits_at_1_untaught: float | None
