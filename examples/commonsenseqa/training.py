"""The five configurations, and one training loop for them all."""

import copy
from collections.abc import Iterator

import torch

from .models import GNN, AdjacencyModel, Batch, ChoiceScorer

CONFIGURATIONS = ("text only", "text and adjacency", "text and GNN", "plus random vectors", "plus ours")
RATES = (0.0003, 0.001, 0.003)


def train(configuration: str, features: dict, seed: int, epochs: int) -> ChoiceScorer:
    """The model of the learning rate and the epoch that did best on IHdev."""
    models = (
        model
        for rate in RATES
        for model in fit(build(configuration, features, seed), features["train"], rate, epochs)
    )
    return max(models, key=lambda model: accuracy(model, features["dev"]))


def fit(model: ChoiceScorer, batches: list[Batch], rate: float, epochs: int) -> Iterator[ChoiceScorer]:
    """A copy of the model after each epoch."""
    optimiser = torch.optim.AdamW(model.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(batches))
    for _ in range(epochs):
        for number in torch.randperm(len(batches)).tolist():
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(batches[number]), batches[number]["answer"]).backward()
            optimiser.step()
            schedule.step()
        yield copy.deepcopy(model)


@torch.no_grad()
def accuracy(model: ChoiceScorer, batches: list[Batch]) -> float:
    model.eval()
    return torch.cat([model(batch).argmax(1) == batch["answer"] for batch in batches]).float().mean().item()


def build(configuration: str, features: dict, seed: int) -> ChoiceScorer:
    """`Fusion` draws no random number, so a seed's three GNNs share their start, batch order and dropout."""
    names, edge_types, ours = features["names"], features["num_edge_types"], features["vectors"]
    torch.manual_seed(seed)
    random = torch.randn(ours.shape)
    match configuration:
        case "text only":
            graph = None
        case "text and adjacency":
            graph = AdjacencyModel(edge_types)
        case "text and GNN":
            graph = GNN(names, edge_types)
        case "plus random vectors":
            graph = GNN(names, edge_types, standardised(random))
        case "plus ours":
            graph = GNN(names, edge_types, standardised(ours))
    return ChoiceScorer(names.shape[1], graph)


def standardised(vectors: torch.Tensor) -> torch.Tensor:
    return (vectors - vectors.mean(0)) / vectors.std(0).clamp(min=1e-6)
