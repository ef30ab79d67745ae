"""A small network that learns, from hidden facts, which candidates belong in the target.

Scores are the log-odds that the target states a candidate like this one. Among the candidates that a fold
leaves open, the odds of being hidden are those odds times the share that the fold hides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from kgserve.arrays import Bools, Floats, Ints
from kgserve.progress import Progress, silent
from model.learning.optimiser import AdamW, falling_rate
from model.transfer.candidates import FOLDS
from model.transfer.regression import Correction

_PARTS, _MEMBERS, _WIDTH, _BATCH = 4, 8, 48, 512
_EPOCHS, _STEPS, _CHECKS = 6, (150, 1500), 6
_LEARNING_RATE, _DECAY = 0.004, 0.3
# In nats over all the examples. A smaller gain on the prior may be luck.
_LEAST_GAIN = 3.0
_SCORED_AT_ONCE = 8192


@dataclass(frozen=True)
class SelectorExamples:
    """triples: `[n, 3]`. signals: `[n, num_signals]`. prior: `[n]` scores to improve on.

    hidden: `[n]` the label. weight: `[n]` how many open candidates each stands for.
    """

    triples: Ints
    signals: Floats
    prior: Floats
    hidden: Bools
    weight: Floats

    @classmethod
    def join(cls, parts: Sequence["SelectorExamples"]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def part(self) -> Ints:
        """The part of each example. A pair of entities has the same one in every fold."""
        return (self.triples[:, 0] + self.triples[:, 2]) % _PARTS


class Selector(nn.Module):
    """An ensemble in which each member leaves out a part of the examples, so all can be scored unseen."""

    def __init__(self, examples: SelectorExamples, num_relations: int, seed: int) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)
        signals = examples.signals if len(examples.signals) else np.zeros((1, examples.signals.shape[1]))
        self.centre, self.spread = signals.mean(0), signals.std(0) + 0.05

        self.correction = Correction.fit(
            examples.prior[:, None], examples.prior, examples.hidden, examples.weight
        )

        def layer(inputs: int, outputs: int) -> nn.Parameter:
            return nn.Parameter(
                torch.randn(_MEMBERS, inputs, outputs, generator=self.generator) / inputs**0.5
            )

        self.first, self.second = layer(len(self.centre), _WIDTH), layer(_WIDTH, _WIDTH // 2)
        self.relations = nn.Parameter(torch.zeros(_MEMBERS, num_relations, _WIDTH))
        self.first_bias = nn.Parameter(torch.zeros(_MEMBERS, 1, _WIDTH))
        self.second_bias = nn.Parameter(torch.zeros(_MEMBERS, 1, _WIDTH // 2))
        self.last = nn.Parameter(torch.zeros(_MEMBERS, _WIDTH // 2, 1))

    def forward(
        self, signals: Tensor, relations: Tensor, prior: Tensor, members: slice = slice(None)
    ) -> Tensor:
        """`[num_members, n]` scores."""
        by_relation = self.relations[members].index_select(1, relations)
        hidden = (signals @ self.first[members] + self.first_bias[members] + by_relation).relu()
        hidden = torch.baddbmm(self.second_bias[members], hidden, self.second[members]).relu()
        return prior + (hidden @ self.last[members])[..., 0]

    def fit(self, examples: SelectorExamples, progress: Progress = silent) -> Self:
        """Keep the state with the least loss on unseen examples, which may be the prior itself."""
        if not examples.hidden.any():
            return self
        inputs, count = self._inputs(examples), len(examples.hidden)
        hidden, weight = (
            torch.tensor(each, dtype=torch.float32) for each in (examples.hidden, examples.weight)
        )
        learns = (
            torch.from_numpy(examples.part != np.arange(_MEMBERS)[:, None] % _PARTS) * weight / weight.mean()
        )
        steps = int(np.clip(_EPOCHS * count // _BATCH, *_STEPS))
        optimiser = AdamW(self.parameters(), decay=_DECAY)

        def unseen_loss() -> float:
            return float(_loss(torch.from_numpy(self.score(examples)), hidden, weight))

        least, best = unseen_loss() - _LEAST_GAIN, self._state()
        for step in range(steps):
            progress("training the selector", step / steps)
            rows = torch.randint(count, (min(count, _BATCH),), generator=self.generator)
            scores = self(*(each[rows] for each in inputs))
            (_loss(scores, hidden[rows].expand_as(scores), learns[:, rows]) / len(rows)).backward()
            optimiser.step(falling_rate(_LEARNING_RATE, step, steps))
            if (steps - 1 - step) % (steps // _CHECKS) == 0 and (loss := unseen_loss()) < least:
                least, best = loss, self._state()
        self.load_state_dict(best)
        return self

    @torch.no_grad()
    def score(self, examples: SelectorExamples) -> Floats:
        """By the members that left the candidate out; the others learnt it as one that the target lacks."""
        scores, inputs, part = torch.empty(len(examples.prior)), self._inputs(examples), examples.part
        for each in range(_PARTS):
            for rows in torch.from_numpy(np.flatnonzero(part == each)).split(_SCORED_AT_ONCE):
                scores[rows] = self(*(column[rows] for column in inputs), slice(each, None, _PARTS)).mean(0)
        return scores.numpy()

    def _inputs(self, examples: SelectorExamples) -> tuple[Tensor, Tensor, Tensor]:
        signals = np.ascontiguousarray((examples.signals - self.centre) / self.spread, np.float32)
        prior = examples.prior + self.correction.of(examples.prior[:, None])
        return (
            torch.from_numpy(signals),
            torch.tensor(examples.triples[:, 1]),
            torch.from_numpy(prior).float(),
        )

    def _state(self) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.state_dict().items()}


def _loss(scores: Tensor, hidden: Tensor, weight: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(scores - math.log(FOLDS), hidden, weight, reduction="sum")
