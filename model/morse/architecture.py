"""The shape of a MorsE model."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from kgserve.errors import InvalidInput
from kgserve.options import Decoder, Preset

DEFAULT_DIM = 128
MARGIN = 10.0


class Architecture(BaseModel):
    """An entity's vector is its structure part (equations 1 to 3) followed by its identity part."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    preset: Preset
    decoder: Decoder
    structure_dim: int = Field(ge=1, le=1024)
    identity_dim: int = Field(ge=0, le=1024)
    width: int = Field(default=32, ge=1, le=1024)
    layers: int = Field(default=3, ge=0, le=8)
    bases: int = Field(default=4, ge=1, le=16)
    hops: int = Field(default=3, ge=0, le=8)

    @classmethod
    def of(
        cls, preset: Preset = "default", *, decoder: Decoder | None = None, dim: int | None = None
    ) -> Self:
        if preset == "default":
            dim = dim or DEFAULT_DIM
            structure = max(2, dim // 8 * 2)
            return cls(
                preset=preset,
                decoder=decoder or "complex",
                structure_dim=structure,
                identity_dim=dim - structure,
            )
        dim, decoder = dim or 32, decoder or "transe"
        if dim % 2 and decoder in ("complex", "rotate"):
            raise InvalidInput(f"The {decoder} decoder needs an even dim, not {dim}.")
        return cls(preset=preset, decoder=decoder, structure_dim=dim, identity_dim=0, width=dim, hops=0)

    @model_validator(mode="after")
    def _pairs_for_complex_numbers(self) -> Self:
        if self.structure_dim % 2 and self.decoder in ("complex", "rotate"):
            raise ValueError(f"the {self.decoder} decoder needs an even structure_dim")
        return self

    @property
    def is_paper(self) -> bool:
        """Trained by the paper's tasks and loss."""
        return self.preset != "default"

    @property
    def inverse_edges(self) -> bool:
        return self.preset != "paper-literal"

    @property
    def dim(self) -> int:
        return self.structure_dim + self.identity_dim

    @property
    def role_columns(self) -> list[int]:
        """A role's row: its domain or range vector, basis coefficients, relation vector and identity gates."""
        return [self.width, self.layers * self.bases, self.dim, self.hops * self.identity_dim]

    def shapes(self, num_relations: int) -> dict[str, tuple[int, ...]]:
        width, layers, row = self.width, self.layers, sum(self.role_columns)
        return {
            "roles": (2 * num_relations, row),
            "shared_role": (row,),
            "bases": (layers, self.bases, width, width),
            "self_loops": (layers, width, width),
            "biases": (layers, width),
            "jumping_knowledge": ((layers + 1) * width, self.structure_dim),
            "hop_weights": (self.hops + 1, self.identity_dim),
        }
