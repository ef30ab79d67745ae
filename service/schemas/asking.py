"""Questions in words."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from kgserve.errors import Problem
from kgserve.examples import GivenTopics, QuestionText, WordedQuestion
from kgserve.replies.asking import Asked, GraphProvenance
from service.limits import LIMITS
from service.schemas.common import Strict
from service.schemas.questions import K


class AskOptions(Strict):
    k: K = 10
    max_facts: int = Field(default=50, ge=0, le=LIMITS.max_facts)


class AskRequest(AskOptions):
    question: QuestionText | None = None
    entities: GivenTopics = None
    questions: list[QuestionText | WordedQuestion] | None = Field(
        default=None,
        max_length=LIMITS.max_queries,
        fail_fast=True,
        description="A batch, in place of `question`.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.question is None) == (self.questions is None):
            raise ValueError("give either question or questions")
        if self.questions is not None and self.entities:
            raise ValueError("in a batch, entities belong to each question: send {question, entities}")
        return self


class AskFailure(BaseModel):
    error: Problem


class AskedBatch(GraphProvenance):
    results: list[Asked | AskFailure]
