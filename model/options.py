"""What a user may choose about embedding and meta-training."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from kgserve.replies.models import Decoder as Decoder
from kgserve.replies.models import Method as Method
from kgserve.replies.models import Preset as Preset

Dim = Annotated[int, Field(ge=2, le=1024, description="Length of an entity vector.")]
Seed = Annotated[int, Field(ge=0, lt=2**32, description="Equal inputs and seeds give equal vectors.")]


class EmbedOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    epochs: int | None = Field(
        default=None,
        ge=0,
        le=1000,
        description="Passes of training on this graph; 0 is the forward pass alone.",
    )
    dim: Dim | None = None
    seed: Seed | None = None
    refit: bool = Field(default=False, description="Train anew although the graph was embedded before.")


class TrainOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    preset: Preset = Field(
        default="default",
        description="`paper` is MorsE as published, with the inverse edges of its authors' code; "
        "`paper-literal` has none, as equation 2 is printed.",
    )
    decoder: Decoder | None = None
    dim: Dim | None = None
    steps: int = Field(default=1000, ge=1, le=1_000_000, description="The most meta-training steps to take.")
    patience: int = Field(default=5, ge=1, description="Validations without a gain before training stops.")
    seed: Seed = 0
