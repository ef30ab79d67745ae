"""Optimising a MorsE model on tasks (equation 8)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, logsigmoid

from kgserve.arrays import Bools, Floats, Ints
from model.learning.optimiser import AdamW
from model.morse.messages import Messages
from model.morse.network import MorsE
from model.morse.tasks import Task
from model.morse.weights import Weights

# Pulls each relation's row towards the one that all share, which is all that a rare relation can trust.
_ROLE_DECAY = 0.3
_MOST_KEPT_SIGNS = 16


def self_adversarial_loss(scores: Tensor, temperature: float = 1.0) -> Tensor:
    """Equations 10 and 11, as a mean. scores: `[num_queries, 1 + num_negatives]`, the true triple first."""
    negatives = scores[:, 1:]
    weights = (temperature * negatives.detach()).softmax(1)
    return -(logsigmoid(scores[:, 0]) + (weights * logsigmoid(-negatives)).sum(1)).mean()


class Trainer:
    """With `only`, a mask over the relations, nothing changes but their rows."""

    def __init__(self, weights: Weights, device: str, *, only: Bools | None = None) -> None:
        self.device = device
        self.network = network = MorsE(weights).to(device)
        self._kept_signs: dict[bytes, Tensor] = {}
        self.is_paper = weights.architecture.is_paper
        if only is not None:
            network.requires_grad_(False).roles.requires_grad_(True)
            mask = torch.from_numpy(only.repeat(2)[:, None]).to(device)
            network.roles.register_hook(lambda gradient: gradient * mask)
        decay = 0 if self.is_paper or only is not None else _ROLE_DECAY
        self.optimiser = AdamW([network.roles], decay=decay, beta2=0.999 if self.is_paper else 0.99)
        self.optimiser.add(value for value in network.parameters() if value is not network.roles)

    def step(self, task: Task, learning_rate: float, relations: Ints | None = None) -> Tensor:
        """Gives the loss, still on the device."""
        if not len(task.questions):
            return torch.zeros(())
        scores, answers = self._scores(task, relations)
        loss = self_adversarial_loss(scores) if task.offsets is None else cross_entropy(scores, answers)
        loss.backward()
        self.optimiser.step(learning_rate)
        return loss.detach()

    @torch.no_grad()
    def reciprocal_ranks(self, task: Task, relations: Ints | None = None) -> Floats:
        """`[num_questions]`, among the task's candidates."""
        scores, answers = self._scores(task, relations)
        return (1 / (scores >= scores.gather(1, answers[:, None])).sum(1)).cpu().numpy()

    def _signs(self, graph: Messages, task: Task) -> Tensor | None:
        """Steps come back to a few regions, whose signs can stay on a card. The CPU draws them as fast as it copies."""
        if graph.fused:
            return None
        key = task.entity_hashes.tobytes()
        if key not in self._kept_signs:
            if len(self._kept_signs) == _MOST_KEPT_SIGNS:
                self._kept_signs.popitem()
            self._kept_signs[key] = self.network.signs(graph, task.entity_hashes)
        return self._kept_signs[key]

    def _scores(self, task: Task, relations: Ints | None) -> tuple[Tensor, Tensor]:
        graph = Messages(task.support, self.device)
        questions, candidates, nodes = task.questions.astype(np.int64), task.candidates, None
        if 2 * candidates.size < task.support.num_nodes:
            # On a large graph few vectors are asked for, and only those are finished.
            needed, rows = np.unique(np.append(questions[:, 0], candidates), return_inverse=True)
            questions[:, 0], candidates = (
                rows[: len(questions)],
                rows[len(questions) :].reshape(candidates.shape),
            )
            nodes = graph.tensor(needed)
        embedded = self.network(
            graph, task.entity_hashes, relations, nodes=nodes, signs=self._signs(graph, task)
        )
        scores = self.network.score(embedded, graph.tensor(questions), graph.tensor(candidates))
        return scores if task.offsets is None else scores + graph.tensor(task.offsets), graph.tensor(
            task.answers
        )
