"""Questions in words, and examples of them with their answers, as a user sends them."""

from typing import Annotated

from pydantic import Field

from kgserve.options import JobOptions, NameList

MAX_QUESTION_LENGTH, MAX_GIVEN_TOPICS, MAX_EXAMPLES = 10_000, 4, 20_000

QuestionText = Annotated[str, Field(max_length=MAX_QUESTION_LENGTH)]
GivenTopics = Annotated[
    NameList | None,
    Field(min_length=1, max_length=MAX_GIVEN_TOPICS, description="The topics, in place of linking."),
]


class WordedQuestion(JobOptions):
    question: QuestionText
    entities: GivenTopics = None


class AnsweredQuestion(WordedQuestion):
    answers: NameList = Field(min_length=1, description="Entities, by name or label.")


class TeachRequest(JobOptions):
    examples: list[AnsweredQuestion] = Field(min_length=1, max_length=MAX_EXAMPLES, fail_fast=True)
