"""Named features, as records that kernels fill."""

from typing import Any

import numpy as np

from kgserve.arrays import Floats

Records = np.typing.NDArray[Any]
"""One record for each candidate. Kernels write its fields by name, so a misspelt one does not compile."""


class Features:
    """Each feature with the scale at which it starts to matter: the ranker sees `log2(1 + scale * value)`.

    A scale of 0 hands the value over as it is. `(scale, count)` is an array of so many features.
    """

    def __init__(self, **scales: int | tuple[int, int]) -> None:
        self.scales: dict[str, int] = {}
        fields: list[tuple[Any, ...]] = []
        for name, scale in scales.items():
            if isinstance(scale, int):
                self.scales[name] = scale
                fields.append((name, np.float32))
            else:
                self.scales |= {f"{name}[{position}]": scale[0] for position in range(scale[1])}
                fields.append((name, np.float32, (scale[1],)))
        self.dtype = np.dtype(fields)

    def blank(self, rows: int) -> Records:
        return np.zeros(rows, self.dtype)


def as_matrix(records: Records) -> Floats:
    """`[rows, num_features]`, sharing their memory."""
    return np.ndarray((len(records), records.itemsize // 4), np.float32, records)
