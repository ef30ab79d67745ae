"""Fusing entity vectors into another model's features."""

import torch

from kgserve.arrays import Floats
from kgserve.errors import InvalidInput


class Fusion(torch.nn.Module):
    """MorsE's equation 12: `original := W [vectors; original]`.

    `W` starts as `[0 I]`, so a trained model gives the same output with this module as without, until it
    is trained further.
    """

    def __init__(self, vector_dim: int, original_dim: int) -> None:
        super().__init__()
        self.vector_dim, self.original_dim = vector_dim, original_dim
        self.weight = torch.nn.Parameter(torch.empty(original_dim, vector_dim + original_dim))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.zeros_(self.weight[:, : self.vector_dim])
        torch.nn.init.eye_(self.weight[:, self.vector_dim :])

    def forward(self, vectors: torch.Tensor | Floats, original: torch.Tensor) -> torch.Tensor:
        """`[..., vector_dim]` and `[..., original_dim]` to `[..., original_dim]`.

        `vectors` are brought to the device and type of `original`.
        """
        if not isinstance(vectors, torch.Tensor):
            vectors = torch.tensor(vectors)
        if original.shape[-1] != self.original_dim or vectors.shape != (
            *original.shape[:-1],
            self.vector_dim,
        ):
            raise InvalidInput(
                f"Fusion takes vectors [..., {self.vector_dim}], then original features [..., {self.original_dim}] "
                f"of the same entities, not {list(vectors.shape)} and {list(original.shape)}."
            )
        return torch.nn.functional.linear(torch.cat([vectors.to(original), original], dim=-1), self.weight)

    def extra_repr(self) -> str:
        return f"vector_dim={self.vector_dim}, original_dim={self.original_dim}"
