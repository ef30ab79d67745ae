"""Joint training on the target and its sources (equation 5 and section 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kgserve.arrays import Ints
from kgserve.progress import Progress, silent
from model.graph.adjacency import are_stated
from model.learning.optimiser import AdamW, falling_rate
from model.msgt.network import MSGT, JoinedGraphs

DIM, STEPS, MU = 32, 100, 0.1
_LEARNING_RATE, _LAMBDA = 0.01, 0.01
_FACTS, _NEGATIVES = 2048, 4


@dataclass(frozen=True)
class Episode:
    """facts: for each graph, the target first, the triples of nodes that the decoder is to find.

    rivals: plausible triples that the target does not state.
    """

    graphs: JoinedGraphs
    features: Tensor
    facts: Sequence[Ints]
    rivals: Ints


def train(
    episodes: Sequence[Episode],
    num_relations: int,
    *,
    cross_graph: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> MSGT:
    generator, features = np.random.default_rng(seed), episodes[0].features
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = MSGT(features.shape[1], num_relations, DIM, cross_graph=cross_graph).to(features.device)
    optimiser = AdamW(network.parameters())
    for step in range(STEPS):
        progress("training MSGT-GNN", step / STEPS)
        joint_loss(network, episodes[step % len(episodes)], generator).backward()
        optimiser.step(falling_rate(_LEARNING_RATE, step, STEPS))
    return network


def joint_loss(network: MSGT, episode: Episode, generator: np.random.Generator) -> Tensor:
    """`MU` times the sources' losses, and `1 - MU` times the target's."""
    graphs = episode.graphs
    losses = []
    vectors = network(graphs, episode.features)
    samples = [_entries(graphs, graph, facts, generator) for graph, facts in enumerate(episode.facts)]
    rivals = generator.choice(
        episode.rivals, min(len(episode.rivals), len(samples[0][0]) // 2), replace=False
    )
    samples[0] = np.concatenate([samples[0][0], rivals]), np.pad(samples[0][1], (0, len(rivals)))
    scores = network.decode(vectors, graphs.messages.tensor(np.concatenate([each for each, _ in samples])))
    parts = zip(
        vectors.split(graphs.sizes), scores.split([len(each) for each, _ in samples]), samples, strict=True
    )
    for own, score, (_, stated) in parts:
        # Equation 5 on a sample of the adjacency matrix, with both terms as means.
        error = (score - graphs.messages.tensor(stated)).square().sum() / max(len(score), 1)
        losses.append(error + _LAMBDA * own.norm() / max(len(own), 1) ** 0.5)
    loss: Tensor = (1 - MU) * losses[0] + MU * sum(losses[1:])
    return loss


def _entries(
    graphs: JoinedGraphs, graph: int, facts: Ints, generator: np.random.Generator
) -> tuple[Ints, Ints]:
    """Some facts and corruptions of them, and each one's entry in the adjacency matrix."""
    if not len(facts):
        return facts, facts[:, 0]
    chosen = facts[generator.integers(len(facts), size=min(len(facts), _FACTS))]
    wrong = chosen.repeat(_NEGATIVES, 0)
    rows = np.arange(len(wrong))
    column = generator.integers(3, size=len(rows))
    # Half of the replaced parts come from other facts, so that popularity alone does not tell them apart.
    borrowed = facts[generator.integers(len(facts), size=len(rows)), column]
    uniform = generator.integers(graphs.starts[graph], graphs.starts[graph + 1], size=len(rows))
    wrong[rows, column] = np.where((rows & 1 == 1) | (column == 1), borrowed, uniform)
    wrong = wrong[(wrong != chosen.repeat(_NEGATIVES, 0)).any(1)]
    stated = are_stated(graphs.messages.adjacency, wrong.astype(np.int32))
    return np.concatenate([chosen, wrong]), np.append(np.ones(len(chosen), int), stated)
