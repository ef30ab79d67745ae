"""A small network that weighs a pair's signals. It knows no name and no relation, so it serves any two graphs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from kgserve.arrays import Floats
from kgserve.packing import save_packed, unpack
from model.alignment import priors, signals

SIGNALS = (*signals.SIGNALS, *priors.SIGNALS)
WEIGHTS = Path(__file__).with_name("matcher.safetensors")
_GAIN, _MOST_START = 0.6, 20
_FOR = [SIGNALS.index(name) for name in ("gain", "left_surprise_spared", "right_surprise_spared")]
_AGAINST = [SIGNALS.index(name) for name in ("left_surprise", "right_surprise")]


def inputs_of(table: Floats) -> tuple[Floats, Floats]:
    """The signals with their long tails drawn in, and the score that the network corrects."""
    start = _GAIN * (table[:, _FOR].sum(1) - table[:, _AGAINST].sum(1))
    return np.arcsinh(table), _MOST_START * np.tanh(start / _MOST_START)


@dataclass(frozen=True)
class Matcher:
    """`layers`: each a matrix whose last row is the bias. Without any, the signals are simply added up."""

    layers: tuple[Floats, ...] = ()

    def score(self, table: Floats) -> Floats:
        """`[n, len(SIGNALS)]` to `[n]` nats, to be added to the prior log-odds."""
        hidden, start = inputs_of(table)
        for layer in self.layers:
            output = hidden @ layer[:-1] + layer[-1]
            hidden = np.maximum(output, 0)
        return start + output[:, 0] if self.layers else start

    def save(self, path: Path) -> None:
        save_packed(path, {"signals": SIGNALS}, {str(i): layer for i, layer in enumerate(self.layers)})

    @classmethod
    def load(cls, path: Path) -> Self:
        fields, arrays = unpack(path.read_bytes())
        if tuple(fields["signals"]) != SIGNALS:
            raise ValueError(f"{path} was trained on other signals. Run python -m model.alignment.retrain.")
        return cls(tuple(arrays[name] for name in sorted(arrays)))


@cache
def bundled_matcher() -> Matcher:
    return Matcher.load(WEIGHTS)
