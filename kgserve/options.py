"""What a user may choose about each job. HTTP, the client, the command line and the workers all read these."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema

from kgserve.ids import ID, check_id
from kgserve.replies.models import Decoder as Decoder
from kgserve.replies.models import Method as Method
from kgserve.replies.models import Preset as Preset

MAX_SURVEY_LINKS = 50_000

Id = Annotated[
    str, AfterValidator(check_id), WithJsonSchema({"type": "string", "pattern": f"^{ID.pattern}$"})
]
NameList = Annotated[list[str], Field(fail_fast=True)]
Dim = Annotated[int, Field(ge=2, le=1024, description="Length of an entity vector.")]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="Equal inputs and seeds give equal vectors.")]


class JobOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class EmbedOptions(JobOptions):
    epochs: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="Passes of training on this graph; 0 is the forward pass alone.",
    )
    dim: Dim | None = None
    seed: Seed | None = None
    refit: bool = Field(default=False, description="Train anew although the graph was embedded before.")
    text: bool = Field(default=True, description="Use names, labels, descriptions and attributes as text.")
    encoder: bool = Field(default=False, description="Predict with a sentence encoder; needs the text extra.")


class TrainOptions(JobOptions):
    preset: Preset = Field(
        default="default",
        description="`paper` is MorsE as published, with the inverse edges of its authors' code; "
        "`paper-literal` has none, as equation 2 is printed.",
    )
    decoder: Decoder | None = Field(default=None, description="The function that scores a triple.")
    dim: Dim | None = None
    steps: int = Field(default=1000, ge=1, le=1_000_000, description="The most meta-training steps to take.")
    patience: int = Field(default=5, ge=1, description="Validations without a gain before training stops.")
    seed: Seed = 0


class EmbedRequest(EmbedOptions):
    model: Id | None = Field(default=None, description="The model to start from; by default one is chosen.")
    validation: Id | None = Field(
        default=None,
        description="A graph of true facts like those that will be asked for. They are no evidence.",
    )


class TrainRequest(TrainOptions):
    id: Id
    sources: list[Id] = Field(min_length=1, max_length=100)


class AnomaliesRequest(JobOptions):
    relations: NameList | None = Field(default=None, min_length=1)
    k: int = Field(default=100, ge=1, le=MAX_SURVEY_LINKS)


class CompleteRequest(AnomaliesRequest):
    head_type: str | None = None
    tail_type: str | None = None
    max_per_entity: int | None = Field(default=None, ge=1, le=MAX_SURVEY_LINKS)


class EvaluateRequest(JobOptions):
    test: Id | None = Field(default=None, description="A graph of test facts; by default, a hold-out.")
    method: Method = "best"
