"""The six configurations, and one training loop for them all."""

import copy
from collections.abc import Iterator

import torch

from .models import GNN, AdjacencyModel, Batch, ChoiceScorer

GNN_ALONE = "text and GNN"
WITH_VECTORS = ("plus random vectors", "plus the stored graph's vectors", "plus each subgraph's vectors")
CONFIGURATIONS = ("text only", "text and adjacency", GNN_ALONE, *WITH_VECTORS)
RATES = (0.001, 0.003)


def choose_rate(configuration: str, features: dict, epochs: int) -> float:
    """The one that does best on IHdev, with a seed that is not reported."""
    return max(
        RATES, key=lambda rate: accuracy(train(configuration, features, 1000, rate, epochs), features["dev"])
    )


def train(configuration: str, features: dict, seed: int, rate: float, epochs: int) -> ChoiceScorer:
    """The model of the epoch that did best on IHdev."""
    models = fit(build(configuration, features, seed), features["train"], rate, epochs)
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
def right_answers(model: ChoiceScorer, batches: list[Batch]) -> torch.Tensor:
    """`[num_questions]` of 0 and 1."""
    model.eval()
    return torch.cat([model(batch).argmax(1) == batch["answer"] for batch in batches]).float()


def accuracy(model: ChoiceScorer, batches: list[Batch]) -> float:
    return right_answers(model, batches).mean().item()


def build(configuration: str, features: dict, seed: int) -> ChoiceScorer:
    """`Fusion` draws no random number, so a seed's four GNNs share their start, batch order and dropout."""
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
            graph = GNN(names, edge_types, random)
        case "plus the stored graph's vectors":
            graph = GNN(names, edge_types, ours)
        case "plus each subgraph's vectors":
            graph = GNN(names, edge_types, subgraph_dim=features["train"][0]["subgraph_vectors"].shape[1])
    return ChoiceScorer(names.shape[1], graph)
