"""What a user may choose about a transfer."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from kgserve.errors import TooLarge
from kgserve.options import Seed

MAX_SOURCES = 16
MAX_TRIPLES = 3_000_000


class TransferOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    align_by_name: bool | None = Field(
        default=None, description="Equal names are one entity. By default, only without alignments."
    )
    maturity: float | None = Field(
        default=None, gt=0, le=1, description="The share of its facts that the target has so far."
    )
    min_probability: float | None = Field(
        default=None, ge=0, le=1, description="By default, the cut with the best expected F1."
    )
    method: Literal["best", "msgt"] = Field(default="best", description="`msgt` is MSGT-GNN alone.")
    text: bool = Field(default=False, description="Encode labels or names as features (the `text` extra).")
    seed: Seed = 0


def check_size(sources: int, triples: int) -> None:
    """`triples` counts those of the target and the sources."""
    if sources > MAX_SOURCES:
        raise TooLarge(f"A transfer takes at most {MAX_SOURCES} sources, not {sources}.")
    if triples > MAX_TRIPLES:
        raise TooLarge(f"A transfer takes at most {MAX_TRIPLES:,} triples in all, not {triples:,}.")
