"""Training the ranker: across graphs for the shipped weights, and briefly on one large graph."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding, pad, softplus

from kgserve.progress import Progress, silent
from model.learning.devices import upload
from model.learning.optimiser import AdamW, falling_rate
from model.predictor.ranker.examples import Examples
from model.predictor.ranker.network import CONTEXT, Ranker
from model.predictor.signals.catalogue import COLUMNS, FEATURE_NAMES

_WIDTH, _SECOND_WIDTH = 64, 64
_BATCH = 64
_WITHOUT_VECTORS = 0.3
_OPENNESS_WEIGHT = 0.3


class RankerNetwork(nn.Module):
    """`ranker.rank`, for batches. It learns on standardised features and folds them back into the first layer."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, ranker: Ranker | None, sample: Tensor, *, num_roles: int = 0, seed: int = 0) -> None:
        """`sample`: `[n, num_features]`. With `num_roles`, each role gets a bias of its own."""
        super().__init__()
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer("deviation", sample.std(0).clamp(min=0.5))
        start = _untrained(seed) if ranker is None else ranker
        first, first_bias, second, context, second_bias, last = map(torch.tensor, start)
        first = first[: sample.shape[1]]
        if ranker is not None:
            first, first_bias = first * self.deviation[:, None], first_bias + self.mean @ first
        self.first, self.first_bias = nn.Parameter(first), nn.Parameter(first_bias)
        self.second, self.context = nn.Parameter(second), nn.Parameter(context)
        self.second_bias, self.last = nn.Parameter(second_bias), nn.Parameter(last)
        self.role_bias = nn.Parameter(torch.zeros(num_roles, first.shape[1]))

    def forward(self, features: Tensor, role: Tensor, present: Tensor) -> Tensor:
        """features: `[batch, rows, num_features]`. role: `[batch]`. present: `[batch, rows]`. Gives `[batch, rows]`."""
        first, bias = self._folded()
        if len(self.role_bias):
            bias = (bias + embedding(role, self.role_bias))[:, None]
        hidden = (features @ first + bias).relu_()
        best = (hidden[:, :CONTEXT] * present[:, :CONTEXT, None]).amax(1)
        hidden = (hidden @ self.second + (best @ self.context + self.second_bias)[:, None]).relu_()
        return hidden @ self.last[0]

    def export(self) -> Ranker:
        first, bias = self._folded()
        bias = bias + self.role_bias if len(self.role_bias) else bias
        first = pad(first, (0, 0, 0, len(FEATURE_NAMES) - len(first)))
        parts = (first, bias, self.second, self.context, self.second_bias, self.last)
        return Ranker._make(part.detach().cpu().numpy().copy() for part in parts)

    def _folded(self) -> tuple[Tensor, Tensor]:
        first = self.first / self.deviation[:, None]
        return first, self.first_bias - self.mean @ first


def train_ranker(
    examples: Examples,
    *,
    start: Ranker | None = None,
    num_roles: int = 0,
    epochs: int,
    learning_rate: float,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = silent,
) -> Ranker:
    generator = np.random.default_rng(seed)
    count = len(examples.role)
    sample = (
        torch.from_numpy(examples.features[generator.permutation(count)[:2000], :CONTEXT])
        .float()
        .flatten(0, 1)
    )
    network = RankerNetwork(start, sample, num_roles=num_roles, seed=seed).to(device)
    shared = [value for value in network.parameters() if value is not network.role_bias]
    decay = 0.05 * (start is None)
    optimiser = AdamW(shared, decay=decay)
    optimiser.add([network.role_bias], decay=decay, pace=10)
    order = np.concatenate([generator.permutation(count) for _ in range(epochs)])
    batches = np.array_split(order, max(len(order) // _BATCH, 1))
    for step, rows in enumerate(batches):
        progress("training the ranker", step / len(batches))
        rate = falling_rate(learning_rate, step, len(batches)) * min(1, (step + 1) / 20)
        features, right, wrong, weight, role, log_bias = (upload(part[rows], device) for part in examples)
        features = features.float()
        features[: int(_WITHOUT_VECTORS * len(rows)), :, COLUMNS["vectors"]] = 0  # as for a stated link
        loss = _loss(network(features, role, right + wrong > 0), right, wrong, weight, log_bias)
        loss.backward()
        nn.utils.clip_grad_norm_(shared, 1.0, foreach=True)
        optimiser.step(rate)
    return network.export()


def _loss(scores: Tensor, right: Tensor, wrong: Tensor, weight: Tensor, log_bias: Tensor) -> Tensor:
    """Each hidden answer should beat the wrong ones, and the scores' total should say whether there is any."""
    rivals = (scores + (wrong + 1e-30).log()).logsumexp(1, keepdim=True)
    losses = softplus(rivals - scores)
    # Bounding a hopeless answer's pull spends the ranker on the top of the list, as reciprocal rank does.
    losses = 3 * torch.log1p(losses / 3)
    ranking = (weight[:, None] * right * losses).sum() / len(scores)
    log_total = (scores + (right + wrong + 1e-30).log()).logsumexp(1)
    return ranking + _OPENNESS_WEIGHT * binary_cross_entropy_with_logits(
        log_total + log_bias, (weight > 0).float()
    )


def _untrained(seed: int) -> Ranker:
    generator = np.random.default_rng(seed)
    shapes = [(len(FEATURE_NAMES), _WIDTH), (1, _WIDTH), (_WIDTH, _SECOND_WIDTH), (_WIDTH, _SECOND_WIDTH)]
    shapes += [(1, _SECOND_WIDTH)] * 2
    return Ranker._make(generator.normal(0, 0.06, shape).astype(np.float32) for shape in shapes)
